//! Compares fields that hold quantities, such as `500m` and `1.5Gi`, as the API server does.

use yaml::Node;

use crate::read;

/// Its value, near enough to compare; `None` if it is not a quantity.
pub fn of(node: Node) -> Option<f64> {
    node.text_if_string().map_or_else(|| read::number(node), sdk::quantity::approximate)
}

/// Whether `first` is the greater by more than the server's rounding to thousandths.
pub fn exceeds(first: f64, second: f64) -> bool {
    first - second > (second.abs() * 1e-12).max(0.000_999)
}
