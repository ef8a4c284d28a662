//! Kubernetes quantities, as exact numbers. `k8s-openapi` holds them only as text.

/// In billionths, the finest unit that Kubernetes has.
pub fn parse(text: &str) -> Option<u128> {
    let (number, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = [whole, fraction].concat().parse().ok()?;
    let power_of = |names: &[&str]| names.iter().position(|name| *name == suffix).map(|place| place as i32);
    let (binary, decimal) = match (
        power_of(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]),
        power_of(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]),
    ) {
        (Some(power), _) => (power + 1, 9),
        (_, Some(power)) => (0, 3 * power),
        _ => (0, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?) + 9),
    };
    let scaled = digits.checked_mul(1024u128.pow(binary as u32))?;
    match decimal - i32::try_from(fraction.len()).ok()? {
        exponent @ 0.. => scaled.checked_mul(10u128.checked_pow(exponent as u32)?),
        exponent => Some(scaled.div_ceil(10u128.checked_pow(exponent.unsigned_abs())?)),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn equal_amounts_are_equal_however_they_are_written() {
        for (first, second) in
            [("500m", "0.5"), ("1.5Gi", "1536Mi"), ("1k", "1e3"), ("2Ki", "2048"), ("1n", "0.000000001")]
        {
            assert!(parse(first).is_some() && parse(first) == parse(second), "{first} and {second}");
        }
        for text in ["", "Gi", "1.2.3", "10Gbps", "intel", "1e999", "-1"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
