//! Finds the comments of JSON dialects, which YAML would refuse obscurely or take for data.

use super::text::{self, Text};
use super::tree::{Form, Table};
use super::{Error, Result};

/// `parsed` is what YAML makes of the text, unless it refuses it.
pub fn refuse(text: &Text, parsed: Option<&Table>) -> Result<()> {
    let source = text.as_str();
    if parsed.is_some_and(|table| table.rows[0].form().is_block_collection()) {
        return Ok(());
    }
    let start = source.trim_ascii_start();
    let opens_as_json = start.trim_start_matches(['{', '[', ' ', '\t', '\r', '\n']).starts_with(['"', '/']);
    if !opens_as_json || start.starts_with('"') {
        return Ok(());
    }
    // In JSON that parsed, a comment has become a part of some plain scalar.
    let may_hide_one = |table: &Table| {
        let mut plain = table.rows.iter().filter(|row| row.has_form(Form::Plain));
        plain.any(|row| source.as_bytes()[row.start as usize..row.end as usize].contains(&b'/'))
    };
    match parsed.is_none_or(may_hide_one).then(|| first_comment(source)).flatten() {
        Some(at) if source.contains(['{', '[']) => {
            Err(Error::new("JSON has no comments; remove this one").on_line(text.line_number(at)))
        }
        _ => Ok(()),
    }
}

fn first_comment(source: &str) -> Option<usize> {
    let (bytes, mut at, mut in_string) = (source.as_bytes(), 0, false);
    while at < bytes.len() {
        match bytes[at..] {
            [b'\\', ..] if in_string => at += 1,
            [b'"', ..] => in_string = !in_string,
            [b'#', ..] if !in_string => at = text::line_end(source, at),
            // After a colon it is a URL, and `/*` after a letter is a glob, in YAML's flow style.
            [b'/', b'/' | b'*', ..] if !in_string => {
                let before = at.checked_sub(1).map(|before| bytes[before]);
                if before.is_none_or(|byte| !byte.is_ascii_alphabetic() && !b":/'.".contains(&byte)) {
                    return Some(at);
                }
            }
            _ => {}
        }
        at += 1;
    }
    None
}
