//! Kubernetes' quantities, such as `500m` and `1.5Gi`. `k8s-openapi` holds them only as text.

const BINARY_SUFFIXES: [(&str, u32); 6] = [("Ki", 1), ("Mi", 2), ("Gi", 3), ("Ti", 4), ("Pi", 5), ("Ei", 6)];
const DECIMAL_SUFFIXES: [(&str, i32); 10] =
    [("n", -9), ("u", -6), ("m", -3), ("", 0), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];

/// A quantity without a sign, as it is written: `1.5Gi` is `1.5` times 1024 to the power of 3.
struct Parts<'t> {
    /// Digits and points. It may be empty.
    number: &'t str,
    power_of_1024: u32,
    power_of_10: i32,
}

impl<'t> Parts<'t> {
    fn of(text: &'t str) -> Option<Self> {
        let (number, suffix) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        if let Some(&(_, power_of_1024)) = BINARY_SUFFIXES.iter().find(|(name, _)| *name == suffix) {
            return Some(Self { number, power_of_1024, power_of_10: 0 });
        }
        let power_of_10 = match DECIMAL_SUFFIXES.iter().find(|(name, _)| *name == suffix) {
            Some(&(_, power)) => power,
            None => suffix.strip_prefix(['e', 'E'])?.parse().ok()?,
        };
        Some(Self { number, power_of_1024: 0, power_of_10 })
    }
}

/// The exact amount in billionths, the finest unit that Kubernetes has, rounded up. It is `None` for a
/// text that has a sign or no digits, and for an amount that is too large to count.
pub fn parse(text: &str) -> Option<u128> {
    let Parts { number, power_of_1024, power_of_10 } = Parts::of(text)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = [whole, fraction].concat().parse().ok()?;
    let scaled = digits.checked_mul(1024u128.pow(power_of_1024))?;
    match power_of_10.checked_add(9)?.checked_sub(i32::try_from(fraction.len()).ok()?)? {
        exponent @ 0.. => scaled.checked_mul(10u128.checked_pow(exponent.unsigned_abs())?),
        exponent => Some(scaled.div_ceil(10u128.checked_pow(exponent.unsigned_abs())?)),
    }
}

/// The amount, near enough to compare, of any text that the API server takes for a quantity. That may
/// have a sign, spaces around it or no digits: to the server, a bare `Gi` is zero.
pub fn approximate(text: &str) -> Option<f64> {
    let text = text.trim();
    if text.is_empty() {
        return None;
    }
    let parts = Parts::of(text.strip_prefix(['+', '-']).unwrap_or(text))?;
    let number: f64 = match parts.number {
        "" | "." => 0.0,
        digits => digits.parse().ok()?,
    };
    let amount = number * 1024_f64.powi(parts.power_of_1024 as i32) * 10_f64.powi(parts.power_of_10);
    Some(if text.starts_with('-') { -amount } else { amount })
}

#[cfg(test)]
mod tests {
    use super::{approximate, parse};

    #[test]
    fn equal_amounts_are_equal_however_they_are_written() {
        for (first, second) in
            [("500m", "0.5"), ("1.5Gi", "1536Mi"), ("1k", "1e3"), ("2Ki", "2048"), ("1n", "0.000000001")]
        {
            assert!(parse(first).is_some() && parse(first) == parse(second), "{first} and {second}");
        }
        for text in ["", "Gi", "1.2.3", "10Gbps", "intel", "1e999", "-1", "1e2147483647", "0.1e-2147483648"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn the_server_takes_signs_spaces_and_bare_suffixes() {
        for (text, amount) in [("-1.5Ki", -1536.0), (" +2k ", 2000.0), ("Gi", 0.0), ("1E3", 1000.0)] {
            assert_eq!(approximate(text), Some(amount), "{text}");
        }
        for text in ["", " ", "1.2.3", "10Gbps", "--1"] {
            assert_eq!(approximate(text), None, "{text}");
        }
    }
}
