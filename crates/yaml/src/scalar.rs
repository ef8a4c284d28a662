//! What a plain scalar means, and how to write a string so that it stays one.

use std::fmt::Write;

/// A scalar as Kubernetes reads it: by YAML 1.1, without its dates and base-60 numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    String(&'a str),
}

impl<'a> Scalar<'a> {
    pub fn of_plain(text: &'a str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
                Self::Bool(false)
            }
            _ if matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => {
                number(text).unwrap_or(Self::String(text))
            }
            _ => Self::String(text),
        }
    }

    /// Infinities and NaN, which JSON lacks, become null.
    pub fn to_json(self) -> serde_json::Value {
        match self {
            Self::Null => serde_json::Value::Null,
            Self::Bool(value) => value.into(),
            Self::Integer(value) => {
                serde_json::Number::from_i128(value).map_or_else(|| (value as f64).into(), Into::into)
            }
            Self::Float(value) => value.into(),
            Self::String(value) => value.into(),
        }
    }
}

fn number(text: &str) -> Option<Scalar<'static>> {
    if text.contains('_') {
        return number(&text.replace('_', ""));
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let (radix, digits) = match unsigned.as_bytes() {
        b".inf" | b".Inf" | b".INF" => return Some(Scalar::Float(f64::from(sign) * f64::INFINITY)),
        b".nan" | b".NaN" | b".NAN" => return Some(Scalar::Float(f64::NAN)),
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        [b'1'..=b'9' | b'.', ..] => (10, unsigned),
        _ => return None,
    };
    match u64::from_str_radix(digits, radix) {
        Ok(value) if !digits.starts_with('+') => Some(Scalar::Integer(i128::from(sign) * i128::from(value))),
        _ => text.parse().ok().map(Scalar::Float),
    }
}

/// Whether any YAML 1.1 or 1.2 reader could take this text, unquoted, for something else.
pub fn is_ambiguous(text: &str) -> bool {
    const WORDS: [&str; 13] =
        ["", "y", "n", "yes", "no", "on", "off", "true", "false", "null", "~", "=", "<<"];
    if text.len() <= 5 && WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return true;
    }
    let unsigned = text.trim_start_matches(['+', '-']);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return false;
    }
    let lower = unsigned.to_ascii_lowercase();
    let consists_of =
        |text: &str, others: &str| text.chars().all(|c| c.is_ascii_digit() || others.contains(c));
    number(&lower).is_some()
        || (lower.contains(':') && consists_of(&lower, ":._"))
        || ["0x", "0o", "0b"]
            .iter()
            .any(|radix| lower.strip_prefix(radix).is_some_and(|rest| consists_of(rest, "abcdef_")))
        || is_date(&lower)
}

fn is_date(text: &str) -> bool {
    let date = text.split(['t', ' ']).next().unwrap_or(text);
    let lengths = date.split('-').map(|part| part.bytes().all(|b| b.is_ascii_digit()).then_some(part.len()));
    matches!(lengths.collect::<Option<Vec<_>>>().as_deref(), Some([4, 1 | 2, 1 | 2]))
}

/// Whether a character can stand in a scalar without an escape.
pub fn is_printable(character: char) -> bool {
    matches!(character, ' '..='~' | '\u{a0}'..)
        && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether this text would end a plain scalar early inside a flow collection.
fn breaks_flow(text: &str) -> bool {
    text.contains([',', '[', ']', '{', '}', '?']) || text.starts_with(':') || text.ends_with([':', '-'])
}

pub fn can_be_plain(text: &str, in_flow: bool) -> bool {
    stays_plain(text, in_flow) && !is_ambiguous(text)
}

/// Whether this text is one plain scalar wherever it stands, as a key or as a value.
pub fn stays_plain(text: &str, in_flow: bool) -> bool {
    // Names, versions and images are of this kind.
    let is_tame = |byte: &u8| matches!(byte, b'a'..=b'z' | b'-'..=b':' | b'@'..=b'Z' | b'_');
    let bytes = text.as_bytes();
    if [bytes.first(), bytes.last()].iter().all(|end| end.is_some_and(u8::is_ascii_alphanumeric))
        && bytes.iter().all(is_tame)
    {
        return true;
    }
    let starts_well = match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [first, ..] => !b"?:,[]{}#&*!|>'\"%@` ".contains(first),
    };
    let ends_early = |pair: &[u8]| matches!(pair, b": " | b" #");
    starts_well
        && !text.ends_with([':', ' '])
        && text.chars().all(is_printable)
        && !text.as_bytes().windows(2).any(ends_early)
        && !(in_flow && breaks_flow(text))
}

/// Uses only the escapes that JSON has too.
pub fn push_double_quoted(out: &mut String, text: &str) {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\')) {
        out.push('"');
        out.push_str(text);
        return out.push('"');
    }
    out.push('"');
    for character in text.chars() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            printable if is_printable(printable) => out.push(printable),
            other => _ = write!(out, "\\u{:04x}", u32::from(other)),
        }
    }
    out.push('"');
}
