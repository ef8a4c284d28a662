//! Makes YAML values of what a script has left in the resources.
//!
//! A Starlark value has no spelling, so whatever still has its old value is copied from the old
//! node. That is how `0644`, `1.10`, `yes` and a tag survive.

use std::collections::{HashMap, HashSet};

use starlark::values::{Value, ValueIdentity};
use yaml::{Error, Key, Node, Scalar, Step};

use crate::data::{Data, boolean_word};

pub struct Writer<'v, 'a> {
    /// The node of each list and dict that the script was given, wherever it has moved them.
    pub collections: HashMap<ValueIdentity<'v>, Node<'a>>,
    /// Roughly how much more YAML there may be.
    pub bytes_left: usize,
}

/// A scalar as a script sees it.
#[derive(PartialEq, Eq, Hash)]
enum Seen<'s> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(u64),
    String(&'s str),
}

impl<'s> Seen<'s> {
    fn of_node(node: Node<'s>) -> Option<Self> {
        Some(match node.scalar()? {
            _ if let Some(word) = boolean_word(node) => Self::String(word),
            Scalar::Null => Self::Null,
            Scalar::Bool(value) => Self::Bool(value),
            Scalar::Integer(value) => Self::Integer(value),
            Scalar::Float(value) => Self::Float(value.to_bits()),
            Scalar::String(text) => Self::String(text),
        })
    }

    fn of_data(data: &Data<'s>) -> Option<Self> {
        Some(match data {
            Data::Null => Self::Null,
            Data::Bool(value) => Self::Bool(*value),
            Data::Integer(digits) => Self::Integer(digits.parse().ok()?),
            Data::Float(value) => Self::Float(value.to_bits()),
            Data::String(text) => Self::String(text),
            Data::List(_) | Data::Dict(_) => return None,
        })
    }

    fn is_value_of(&self, node: Node<'s>) -> bool {
        Self::of_node(node).as_ref() == Some(self)
    }
}

impl<'v, 'a> Writer<'v, 'a> {
    /// `old` is what stood in this place before the script.
    pub fn value(
        &mut self,
        value: Value<'v>,
        old: Option<Node<'a>>,
        depth: usize,
    ) -> yaml::Result<yaml::Value<'a>> {
        let old = self.collections.get(&value.identity()).copied().or(old);
        let literal = |text: String| yaml::Value::Literal(text.into());
        self.spend(2 + value.unpack_str().map_or(0, str::len))?;
        let data = Data::of(value, depth)?;
        if let Some(old) = old.filter(|&old| Seen::of_data(&data).is_some_and(|seen| seen.is_value_of(old))) {
            return Ok(old.into());
        }
        Ok(match data {
            Data::Null => literal("null".into()),
            Data::Bool(value) => literal(value.to_string()),
            Data::Integer(digits) => {
                self.spend(digits.len())?;
                literal(digits)
            }
            Data::Float(value) => literal(float_literal(value)),
            Data::String(text) => text.to_owned().into(),
            Data::List(items) => self.list(items, old.filter(|old| old.is_sequence()), depth)?,
            Data::Dict(entries) => self.dict(entries, old.filter(|old| old.is_mapping()), depth)?,
        })
    }

    fn list(
        &mut self,
        items: Vec<Value<'v>>,
        old: Option<Node<'a>>,
        depth: usize,
    ) -> yaml::Result<yaml::Value<'a>> {
        let old_items: Vec<_> = old.into_iter().flat_map(Node::items).collect();
        let scalars: HashMap<_, _> =
            old_items.iter().filter_map(|&item| Some((Seen::of_node(item)?, item))).collect();
        let mut values = Vec::new();
        for (place, item) in items.into_iter().enumerate() {
            let in_place = old_items.get(place).copied();
            let before = match Data::of(item, depth).ok().and_then(|data| Seen::of_data(&data)) {
                Some(seen) if !in_place.is_some_and(|node| seen.is_value_of(node)) => {
                    scalars.get(&seen).copied()
                }
                _ => in_place,
            };
            let value = self.value(item, before, depth + 1);
            values.push(value.map_err(|error| under(error, Step::Index(place), depth))?);
        }
        let is_same = values.iter().map(copied_node).eq(old_items.into_iter().map(Some));
        Ok(old.filter(|_| is_same).map_or(yaml::Value::Sequence(values), Into::into))
    }

    fn dict(
        &mut self,
        entries: Vec<(Value<'v>, Value<'v>)>,
        old: Option<Node<'a>>,
        depth: usize,
    ) -> yaml::Result<yaml::Value<'a>> {
        let old_entries: HashMap<_, _> =
            old.into_iter().flat_map(Node::entries).map(|entry| (entry.key, entry)).collect();
        let mut is_same = entries.len() == old_entries.len();
        let (mut values, mut keys) = (Vec::new(), HashSet::new());
        for (key, value) in entries {
            let key = text_of_key(key)?;
            self.spend(key.len())?;
            if !keys.insert(key.clone()) {
                return Err(Error::new(format!(
                    "the key {key:?} is there twice, once as a string and once not"
                )));
            }
            let before = old_entries.get(&*key).copied();
            let value = self.value(value, before.map(|entry| entry.value), depth + 1);
            let value = value.map_err(|error| under(error, Step::Key(&key), depth))?;
            is_same &= before.is_some_and(|entry| copied_node(&value) == Some(entry.value));
            values.push((before.map_or(Key::from(key), Key::from), value));
        }
        Ok(old.filter(|_| is_same).map_or(yaml::Value::Mapping(values), Into::into))
    }

    fn spend(&mut self, bytes: usize) -> yaml::Result<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(|| {
            Error::new(format!("the script adds too much: {}", crate::limits::ADDED_BYTES.exceeded()))
        })?;
        Ok(())
    }
}

fn copied_node<'a>(value: &yaml::Value<'a>) -> Option<Node<'a>> {
    match value {
        yaml::Value::Copy(node) => Some(*node),
        _ => None,
    }
}

fn text_of_key(key: Value) -> yaml::Result<String> {
    match Data::of(key, 0) {
        Ok(Data::String(text)) => Ok(text.into()),
        Ok(Data::Integer(digits)) => Ok(digits),
        Ok(Data::Bool(value)) => Ok(value.to_string()),
        _ => Err(Error::new(format!("a key of type {} cannot be written; use a string", key.get_type()))),
    }
}

/// The path to a value that holds itself is endless, so only its beginning is shown.
fn under(error: Error, step: Step, depth: usize) -> Error {
    if depth < 12 { error.under(step) } else { error }
}

/// A whole number has no fraction, so that `6 / 2` can be a count of replicas.
fn float_literal(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e18 {
        (value as i64).to_string()
    } else {
        crate::modules::go::yaml_float(value)
    }
}
