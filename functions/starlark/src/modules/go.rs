//! Go's ways with numbers and patterns, where Rust's differ.

/// The shortest spelling, with an exponent from a million up and below 0.0001.
pub fn float(value: f64) -> String {
    let scientific = format!("{value:e}");
    let parts = scientific
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
    match parts {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => value.to_string(),
    }
}

pub fn yaml_float(value: f64) -> String {
    match value {
        f64::INFINITY => ".inf".into(),
        f64::NEG_INFINITY => "-.inf".into(),
        _ if value.is_nan() => ".nan".into(),
        _ => float(value),
    }
}

/// A Go pattern for the `regex` crate. In Go, `\d`, `\s`, `\w` and `\b` know only ASCII, a brace
/// that begins no repetition is text, and a class holds neither classes nor operators.
pub fn pattern(go: &str) -> String {
    let (mut out, mut rest, mut is_in_class) = (String::new(), go, false);
    while let Some(first) = rest.chars().next() {
        let (length, translation) = match first {
            '\\' => escape(rest),
            '[' if is_in_class => match rest.strip_prefix("[:").and_then(|name| name.find(":]")) {
                Some(end) => (end + 4, None),
                None => (1, Some(r"\[".into())),
            },
            '[' => {
                is_in_class = true;
                (
                    ["[^]", "[]", "["]
                        .iter()
                        .find(|start| rest.starts_with(**start))
                        .map_or(1, |start| start.len()),
                    None,
                )
            }
            ']' => {
                is_in_class = false;
                (1, None)
            }
            '&' | '~' if is_in_class => (1, Some(format!("\\{first}"))),
            '{' if !begins_repetition(rest) => (1, Some(r"\{".into())),
            _ => (first.len_utf8(), None),
        };
        out.push_str(translation.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    out
}

/// The length of the escape that `text` begins with, and its translation if it needs one.
fn escape(text: &str) -> (usize, Option<String>) {
    let Some(letter) = text[1..].chars().next() else { return (1, None) };
    let translation = match letter {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        's' => r"[\t\n\f\r ]",
        'S' => r"[^\t\n\f\r ]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        'b' => r"(?-u:\b)",
        'B' => r"(?-u:\B)",
        '<' => "<",
        '>' => ">",
        'Q' => {
            let (quoted, after) = text[2..].split_once(r"\E").unwrap_or((&text[2..], ""));
            return (text.len() - after.len(), Some(regex::escape(quoted)));
        }
        'p' | 'P' | 'x' if text[2..].starts_with('{') => {
            return (text.find('}').map_or(2, |end| end + 1), None);
        }
        _ => return (1 + letter.len_utf8(), None),
    };
    (2, Some(translation.into()))
}

fn begins_repetition(text: &str) -> bool {
    fn after_digits(text: &str) -> &str {
        text.trim_start_matches(|character: char| character.is_ascii_digit())
    }
    let rest = after_digits(&text[1..]);
    rest.len() + 1 < text.len() && rest.strip_prefix(',').map_or(rest, after_digits).starts_with('}')
}
