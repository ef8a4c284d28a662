//! `encoding/json.star`.

use anyhow::{Context, Result, anyhow, bail};
use num_bigint::BigInt;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::dict::AllocDict;
use starlark::values::{Heap, Value};

use super::go;
use crate::data::Data;

#[starlark_module]
pub fn members(builder: &mut GlobalsBuilder) {
    fn encode<'v>(#[starlark(require = pos)] x: Value<'v>, heap: Heap<'v>) -> anyhow::Result<String> {
        let mut json = String::new();
        write(x, heap, 0, &mut json)?;
        Ok(json)
    }

    fn decode<'v>(
        #[starlark(require = pos)] x: &str,
        default: Option<Value<'v>>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        match serde_json::from_str::<Json>(x) {
            Ok(json) => read(&json, heap),
            Err(error) => default.ok_or_else(|| not_json(error)),
        }
    }

    fn indent(
        #[starlark(require = pos)] json: &str,
        #[starlark(require = named, default = "")] prefix: &str,
        #[starlark(require = named, default = "\t")] indent: &str,
    ) -> anyhow::Result<String> {
        serde_json::from_str::<IgnoredAny>(json).map_err(not_json)?;
        Ok(indented(json, prefix, indent))
    }
}

fn not_json(error: serde_json::Error) -> anyhow::Error {
    anyhow!("this is not JSON: {error}")
}

/// The crate's own conversion rounds large integers.
fn read<'v>(json: &Json, heap: Heap<'v>) -> Result<Value<'v>> {
    Ok(match json {
        Json::Number(number) => match number.to_string().parse::<BigInt>() {
            Ok(integer) => heap.alloc(integer),
            Err(_) => {
                heap.alloc(number.as_f64().with_context(|| format!("the number {number} is too large"))?)
            }
        },
        Json::Array(items) => {
            heap.alloc(items.iter().map(|item| read(item, heap)).collect::<Result<Vec<_>>>()?)
        }
        Json::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((key.as_str(), read(value, heap)?)));
            heap.alloc(AllocDict(entries.collect::<Result<Vec<_>>>()?))
        }
        _ => heap.alloc(json),
    })
}

fn write<'v>(value: Value<'v>, heap: Heap<'v>, depth: usize, json: &mut String) -> Result<()> {
    let data = match value.get_type() {
        "set" | "range" => Data::List(value.iterate(heap).map_err(starlark::Error::into_anyhow)?.collect()),
        _ => Data::of(value, depth)?,
    };
    match data {
        Data::Null => json.push_str("null"),
        Data::Bool(value) => json.push_str(&value.to_string()),
        Data::Integer(digits) => json.push_str(&digits),
        Data::Float(value) if !value.is_finite() => bail!("JSON cannot hold the number {value}"),
        Data::Float(value) => {
            let digits = go::float(value);
            json.push_str(&digits);
            json.push_str(if digits.contains(['.', 'e']) { "" } else { ".0" });
        }
        Data::String(text) => json.push_str(&quoted(text)),
        Data::List(items) => {
            json.push('[');
            for (place, item) in items.into_iter().enumerate() {
                json.push_str(if place == 0 { "" } else { "," });
                write(item, heap, depth + 1, json)?;
            }
            json.push(']');
        }
        Data::Dict(mut entries) => {
            entries.sort_by_key(|(key, _)| key.unpack_str());
            json.push('{');
            for (place, (key, value)) in entries.into_iter().enumerate() {
                json.push_str(if place == 0 { "" } else { "," });
                json.push_str(&quoted(
                    key.unpack_str().with_context(|| format!("the key {key} is not a string"))?,
                ));
                json.push(':');
                write(value, heap, depth + 1, json)?;
            }
            json.push('}');
        }
    }
    Ok(())
}

/// starlark-go escapes HTML, but only in a string that is not printable ASCII.
fn quoted(text: &str) -> String {
    let mut json = Json::from(text).to_string();
    if text.bytes().any(|byte| !(0x20..0x80).contains(&byte)) {
        for special in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
            json = json.replace(special, &format!("\\u{:04x}", u32::from(special)));
        }
    }
    json
}

/// Valid JSON with other white space. Numbers and strings keep their spelling.
fn indented(json: &str, prefix: &str, indent: &str) -> String {
    let new_line = |depth: usize| format!("\n{prefix}{}", indent.repeat(depth));
    let (mut out, mut depth, mut previous) = (String::new(), 0, ' ');
    let mut characters = json.chars();
    while let Some(character) = characters.find(|character| !character.is_ascii_whitespace()) {
        match (matches!(previous, '[' | '{'), matches!(character, ']' | '}')) {
            (true, false) => {
                depth += 1;
                out.push_str(&new_line(depth));
            }
            (false, true) => {
                depth -= 1;
                out.push_str(&new_line(depth));
            }
            _ => {}
        }
        out.push(character);
        match character {
            ',' => out.push_str(&new_line(depth)),
            ':' => out.push(' '),
            '"' => {
                while let Some(inner) = characters.next() {
                    out.push(inner);
                    match inner {
                        '\\' => out.extend(characters.next()),
                        '"' => break,
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        previous = character;
    }
    out + &json[json.trim_end().len()..]
}
