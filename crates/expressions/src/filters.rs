//! The filters that kweave adds to Jinja's, for text and data.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, State, Value};
use regex_lite::{Captures, Regex, RegexBuilder};
use yaml::{Document, Stream};

use super::bounds::{bounded, require_defined, too_large};
use super::engine::refusal;
use super::scope::to_json;
use crate::limits;

/// In bytes, once compiled. A search takes time in proportion to this and to the text.
const LARGEST_PATTERN: usize = 1 << 16;
/// One search may read all the rest of the text, so each costs a step for so many bytes of it.
const SEARCHED_BYTES_PER_STEP: usize = 4096;

pub fn register(environment: &mut Environment) {
    environment.add_filter("bool", to_bool);
    environment.add_filter("b64encode", b64encode);
    environment.add_filter("b64decode", b64decode);
    environment.add_filter("toyaml", to_yaml);
    environment.add_filter("regex_replace", regex_replace);
}

/// A scalar as it prints. `filter` is for the message.
pub fn text_of(value: &Value, filter: &str) -> Result<String, Error> {
    match value.kind() {
        ValueKind::String | ValueKind::Number => Ok(value.to_string()),
        ValueKind::Bool => Ok(value.is_true().to_string()),
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        kind => Err(refusal(format!("{filter} takes text, and was given a value of the type {kind}"))),
    }
}

fn to_bool(state: &State, value: &Value) -> Result<bool, Error> {
    let Some(text) = value.as_str() else { return minijinja::filters::bool(state, value) };
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" | "" => Ok(false),
        _ => Err(refusal(format!(
            "bool cannot read {:?}; write true, yes, on or 1, or else false, no, off or 0",
            format!("{text:.60}")
        ))),
    }
}

fn b64encode(value: &Value) -> Result<String, Error> {
    Ok(BASE64_STANDARD.encode(text_of(value, "b64encode")?))
}

/// No message shows the text, which is often a secret.
fn b64decode(value: &Value) -> Result<String, Error> {
    let unwrapped: String = text_of(value, "b64decode")?.split_ascii_whitespace().collect();
    let bytes = BASE64_STANDARD
        .decode(unwrapped)
        .map_err(|_| refusal("b64decode was given text that is not base64"))?;
    String::from_utf8(bytes)
        .map_err(|_| refusal("b64decode gives bytes that are not UTF-8 text; use the value as it is encoded"))
}

/// Without a final line break, so that it fits into a line, unless that break belongs to the data.
fn to_yaml(value: Value) -> Result<String, Error> {
    let value = bounded(value)?;
    require_defined(&value)?;
    let data = to_json(&value).map_err(refusal)?;
    let document = Document::new(&data.clone().into()).map_err(|error| refusal(error.to_string()))?;
    let trimmed = document.text().trim_end_matches('\n');
    let is_same = Stream::parse(trimmed.into())
        .is_ok_and(|stream| stream.documents.first().is_some_and(|first| first.root().to_json() == data));
    Ok(if is_same { trimmed } else { document.text() }.into())
}

fn regex_replace(state: &State, text: &Value, pattern: &Value, replacement: &Value) -> Result<String, Error> {
    let argument = |value| text_of(value, "regex_replace");
    let (text, pattern, replacement) = (argument(text)?, argument(pattern)?, argument(replacement)?);
    let regex = RegexBuilder::new(&pattern)
        .size_limit(LARGEST_PATTERN)
        .build()
        .map_err(|error| refusal(format!("{pattern:?} is not a regular expression: {error}")))?;
    let pieces = pieces_of(&replacement, &regex)?;

    let (mut replaced, mut copied) = (String::new(), 0);
    for captures in regex.captures_iter(&text) {
        let Some(found) = captures.get(0) else { continue };
        state.consume_fuel(((text.len() - copied + replacement.len()) / SEARCHED_BYTES_PER_STEP) as u64)?;
        replaced += &text[copied..found.start()];
        copied = found.end();
        for piece in &pieces {
            replaced += piece.text(&captures);
            if replaced.len() > limits::EXPRESSION_BYTES.get() {
                return Err(too_large());
            }
        }
    }
    Ok(replaced + &text[copied..])
}

/// A part of a replacement.
enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

impl Piece<'_> {
    fn text<'a>(&'a self, captures: &Captures<'a>) -> &'a str {
        match *self {
            Self::Text(text) => text,
            Self::Group(number) => captures.get(number).map_or("", |group| group.as_str()),
        }
    }
}

/// A group is named as in Ansible, `\1` and `\g<name>`, or as in Helm, `$1` and `${name}`. The
/// library knows only the second, and takes a group that does not exist for empty text.
fn pieces_of<'a>(replacement: &'a str, regex: &Regex) -> Result<Vec<Piece<'a>>, Error> {
    if replacement.contains(|c| ('\x01'..='\x08').contains(&c)) {
        return Err(refusal(r"Jinja reads '\1' as a control character; write '\\1' or '$1' for a group"));
    }
    let special = Regex::new(r"[\\$](\d+)|\\g<(\w+)>|\$\{(\w+)\}|\\\\|\$\$")
        .map_err(|error| refusal(error.to_string()))?;
    let (mut pieces, mut copied) = (Vec::new(), 0);
    for captures in special.captures_iter(replacement) {
        let mut parts = captures.iter().flatten();
        let Some(whole) = parts.next() else { continue };
        pieces.push(Piece::Text(&replacement[copied..whole.start()]));
        copied = whole.end();
        let Some(name) = parts.next().map(|name| name.as_str()) else {
            pieces.push(Piece::Text(&whole.as_str()[1..]));
            continue;
        };
        let number =
            name.parse().ok().or_else(|| regex.capture_names().position(|known| known == Some(name)));
        let number = number.filter(|&number| number < regex.captures_len()).ok_or_else(|| {
            refusal(format!("the pattern has no group {name}; add one, or write $$ for a dollar sign"))
        })?;
        pieces.push(Piece::Group(number));
    }
    pieces.push(Piece::Text(&replacement[copied..]));
    Ok(pieces)
}
