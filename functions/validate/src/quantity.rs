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

pub const BILLION: i128 = 1_000_000_000;

/// The exact amount; `None` if it is no quantity, or too large to count.
pub fn billionths(text: &str) -> Option<i128> {
    let amount = i128::try_from(sdk::quantity::parse(text.strip_prefix(['+', '-']).unwrap_or(text))?).ok()?;
    Some(if text.starts_with('-') { -amount } else { amount })
}

/// As the server writes it: `0.5` becomes `500m`, and `1024Mi` becomes `1Gi`.
pub fn canonical(text: &str) -> Option<String> {
    let text = text.trim();
    let mut amount = billionths(text)?;
    let is_binary = text.ends_with('i') && amount % BILLION == 0 && amount.abs() >= 1024 * BILLION;
    let has_exponent = text.trim_end_matches('E').contains(['e', 'E']) && !text.ends_with('i');
    let (base, suffixes): (_, &[_]) = match (is_binary, has_exponent) {
        (true, _) => (1024, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]),
        (_, true) => (1000, &["e-9", "e-6", "e-3", "", "e3", "e6", "e9", "e12", "e15", "e18"]),
        _ => (1000, &["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]),
    };
    if amount == 0 {
        return Some("0".into());
    }
    if is_binary {
        amount /= BILLION;
    }
    let mut power = 0;
    while amount % base == 0 && power + 1 < suffixes.len() {
        (amount, power) = (amount / base, power + 1);
    }
    Some(format!("{amount}{}", suffixes[power]))
}
