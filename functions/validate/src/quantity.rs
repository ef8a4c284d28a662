//! Kubernetes' quantities, such as `500m` and `1.5Gi`.

use yaml::Node;

use crate::read;

/// Its value, near enough to compare; `None` if it is not a quantity.
pub fn of(node: Node) -> Option<f64> {
    node.text_if_string().map_or_else(|| read::number(node), parse)
}

/// Whether `first` is the greater by more than the server's rounding to thousandths.
pub fn exceeds(first: f64, second: f64) -> bool {
    first - second > (second.abs() * 1e-12).max(0.000_999)
}

fn parse(text: &str) -> Option<f64> {
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix =
        unsigned.trim_start_matches(|character: char| character.is_ascii_digit() || character == '.');
    let number = match &unsigned[..unsigned.len() - suffix.len()] {
        // The server takes a bare `Gi` for zero.
        "" | "." => 0.0,
        digits => digits.parse().ok()?,
    };
    let place =
        |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|place| place as i32);
    let factor = if let Some(place) = place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        1000_f64.powi(place - 3)
    } else if let Some(place) = place(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        1024_f64.powi(place + 1)
    } else {
        10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
    };
    Some(if text.starts_with('-') { -number * factor } else { number * factor })
}
