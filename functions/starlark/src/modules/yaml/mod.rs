//! `encoding/yaml.star`.
//!
//! What `dumps` gives ends up as a string in a resource, so it must be the very text that the
//! catalog's function gives. That is go-yaml 2's, as `kustomize build` also writes it.

mod strings;

use anyhow::{Result, anyhow, bail};
use starlark::environment::GlobalsBuilder;
use starlark::starlark_module;
use starlark::values::{Heap, UnpackValue, Value};

use super::go;
use crate::data::{self, Data, Reader};

/// A longer key is written after a `?`.
const LONGEST_SIMPLE_KEY: usize = 128;

#[starlark_module]
pub fn members(builder: &mut GlobalsBuilder) {
    fn loads<'v>(source: &str, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        let value = data::parse(source).and_then(|document| Reader::of_yaml_1_1(heap).value(document.root()));
        value.map_err(|error| anyhow!("this is not YAML: {error}"))
    }

    fn dumps<'v>(source: Value<'v>) -> anyhow::Result<String> {
        let mut text = Text::default();
        text.value(source, Place::Root, 0, 0)?;
        text.end_line();
        Ok(text.written)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    /// After `key:`.
    Value,
    /// After `-`, or the `?` or `:` of a long key. A collection begins on the same line.
    Item,
    /// A key on one line.
    Key,
}

#[derive(Default)]
struct Text {
    written: String,
    column: usize,
}

impl Text {
    fn push(&mut self, character: char) {
        self.written.push(character);
        self.column = if character == '\n' { 0 } else { self.column + 1 };
    }

    fn push_str(&mut self, text: &str) {
        text.chars().for_each(|character| self.push(character));
    }

    fn end_line(&mut self) {
        if self.column > 0 {
            self.push('\n');
        }
    }

    fn new_line(&mut self, indent: usize) {
        self.end_line();
        self.push_str(&" ".repeat(indent));
    }

    /// `indent` is that of the collection around the value.
    fn value(&mut self, value: Value, place: Place, indent: usize, depth: usize) -> Result<()> {
        let data = Data::of(value, depth)?;
        let inner = match (&data, place) {
            (_, Place::Root) | (Data::List(_), Place::Value) => indent,
            _ => indent + 2,
        };
        let begin_child = |text: &mut Self, number: usize| match (number, place) {
            (0, Place::Item) => text.push(' '),
            _ => text.new_line(inner),
        };
        match data {
            Data::List(items) if !items.is_empty() => {
                for (number, item) in items.into_iter().enumerate() {
                    begin_child(self, number);
                    self.push('-');
                    self.value(item, Place::Item, inner, depth + 1)?;
                }
            }
            Data::Dict(mut entries) if !entries.is_empty() => {
                entries.sort_by_cached_key(|(key, _)| SortKey::of(*key));
                for (number, (key, value)) in entries.into_iter().enumerate() {
                    begin_child(self, number);
                    self.entry(key, value, inner, depth + 1)?;
                }
            }
            scalar => self.scalar(scalar, place, indent + 2),
        }
        Ok(())
    }

    fn entry(&mut self, key: Value, value: Value, indent: usize, depth: usize) -> Result<()> {
        if key.get_type() == "tuple" {
            bail!("a key of type tuple cannot be written; use a string");
        }
        if key.unpack_str().is_some_and(|key| key.len() > LONGEST_SIMPLE_KEY || key.contains(['\n', '\r'])) {
            self.push('?');
            self.value(key, Place::Item, indent, depth)?;
            self.new_line(indent);
            self.push(':');
            return self.value(value, Place::Item, indent, depth);
        }
        self.value(key, Place::Key, indent, depth)?;
        self.push(':');
        self.value(value, Place::Value, indent, depth)
    }

    fn scalar(&mut self, scalar: Data, place: Place, indent: usize) {
        if matches!(place, Place::Value | Place::Item) {
            self.push(' ');
        }
        match scalar {
            Data::Null => self.push_str("null"),
            Data::Bool(value) => self.push_str(&value.to_string()),
            Data::Integer(digits) => self.push_str(&digits),
            Data::Float(value) => self.push_str(&go::yaml_float(value)),
            Data::String(string) => self.string(string, indent, place != Place::Key),
            Data::List(_) => self.push_str("[]"),
            Data::Dict(_) => self.push_str("{}"),
        }
    }
}

/// Numbers go first. In strings, digits count as numbers, and letters go after all else.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortKey {
    Number(i64),
    Text(Vec<Run>),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Run {
    Symbol(char),
    Digits { value: u128, count: usize },
    Letter(char),
}

impl SortKey {
    fn of(key: Value) -> Self {
        if let Ok(Some(number)) = i64::unpack_value(key) {
            return Self::Number(number);
        }
        let mut runs = Vec::new();
        for character in key.to_str().chars() {
            match (runs.last_mut(), character.to_digit(10)) {
                (Some(Run::Digits { value, count }), Some(digit)) => {
                    *value = value.saturating_mul(10).saturating_add(digit.into());
                    *count += 1;
                }
                (_, Some(digit)) => runs.push(Run::Digits { value: digit.into(), count: 1 }),
                _ if character.is_alphabetic() => runs.push(Run::Letter(character)),
                _ => runs.push(Run::Symbol(character)),
            }
        }
        Self::Text(runs)
    }
}
