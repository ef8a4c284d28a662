//! Typed configs from nodes, through serde.
//!
//! Unlike a general YAML deserializer, this one gives a string field the text that was typed
//! (`1.10`, `no`), refuses every unknown field with the nearest known one, and points at the line.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Visitor};

use super::{Error, Node, Result, Scalar, Step};

pub fn deserialize<'a, T: de::Deserialize<'a>>(node: Node<'a>) -> Result<T> {
    read(node, OtherFields::Refused)
}

/// As [`deserialize`], for a type that names only some of the fields.
pub fn deserialize_part<'a, T: de::Deserialize<'a>>(node: Node<'a>) -> Result<T> {
    read(node, OtherFields::Ignored)
}

fn read<'a, T: de::Deserialize<'a>>(node: Node<'a>, others: OtherFields) -> Result<T> {
    T::deserialize(Reader(node, others)).map_err(|error| error.on_line(node.line()))
}

/// What becomes of a field that the type does not have.
#[derive(Clone, Copy, PartialEq)]
enum OtherFields {
    Refused,
    Ignored,
}

/// "unknown `what` …", with the nearest of the `known` names or else all of them.
pub fn unknown_name(what: &str, name: &str, known: &[&str]) -> String {
    let distance = |known: &str| strsim::osa_distance(&name.to_lowercase(), &known.to_lowercase());
    let nearest = known.iter().min_by_key(|known| distance(known));
    match nearest.filter(|nearest| distance(nearest) <= (nearest.len() / 3).max(2)) {
        Some(nearest) => format!("unknown {what} {name:?}; did you mean {nearest:?}?"),
        None if known.is_empty() => format!("unknown {what} {name:?}; there are none"),
        None => format!("unknown {what} {name:?}; use one of {}", known.join(", ")),
    }
}

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("the field {field:?} is missing; add it"))
    }
}

struct Reader<'a>(Node<'a>, OtherFields);

impl<'a> Reader<'a> {
    fn expected(&self, what: &str) -> Error {
        self.0.error(format!("expected {what}, found {}", self.0.describe()))
    }

    fn text(&self, what: &str) -> Result<&'a str> {
        self.0.text().ok_or_else(|| self.expected(what))
    }
}

impl<'a> de::Deserializer<'a> for Reader<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.0.scalar() {
            None if self.0.is_sequence() => self.deserialize_seq(visitor),
            None => self.deserialize_map(visitor),
            Some(Scalar::String(text)) => visitor.visit_borrowed_str(text),
            Some(other) => other.to_json().deserialize_any(visitor).map_err(de::Error::custom),
        }
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.text("a string")?)
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match Scalar::of_plain(&self.text("true or false")?.to_ascii_lowercase()) {
            Scalar::Bool(value) => visitor.visit_bool(value),
            _ => Err(self.expected("true or false")),
        }
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let number = self.0.text().and_then(|text| text.parse().ok());
        visitor.visit_u64(number.ok_or_else(|| self.expected("a whole number"))?)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if !self.0.is_sequence() && !self.0.is_null() {
            return Err(self.expected("a list"));
        }
        visitor.visit_seq(Items(self.0.items().enumerate(), self.1))
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if !self.0.is_mapping() && !self.0.is_null() {
            return Err(self.expected("a mapping"));
        }
        visitor.visit_map(Fields { entries: self.0.unique_entries()?, current: None, others: self.1 })
    }

    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, fields: &[&str], visitor: V) -> Result<V::Value> {
        match self.0.entries().find(|entry| self.1 == OtherFields::Refused && !fields.contains(&entry.key)) {
            Some(unknown) => Err(unknown.key_node.error(unknown_name("field", unknown.key, fields))),
            None => self.deserialize_map(visitor),
        }
    }

    /// Only unit variants, named in any letter case.
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let text = self.0.text().unwrap_or_default();
        match variants.iter().find(|variant| variant.eq_ignore_ascii_case(text)) {
            Some(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            None => Err(self.expected(&format!("one of {}", variants.join(", ")))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        i8 i16 i32 i64 u8 u16 u32 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

fn read_child<'a, S: DeserializeSeed<'a>>(seed: S, step: Step, child: Reader<'a>) -> Result<S::Value> {
    let node = child.0;
    seed.deserialize(child).map_err(|error| error.on_line(node.line()).under(step))
}

struct Items<I>(I, OtherFields);

impl<'a, I: Iterator<Item = (usize, Node<'a>)>> de::SeqAccess<'a> for Items<I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0
            .next()
            .map(|(index, item)| read_child(seed, Step::Index(index), Reader(item, self.1)))
            .transpose()
    }
}

struct Fields<'a> {
    entries: super::node::Entries<'a>,
    current: Option<super::Entry<'a>>,
    others: OtherFields,
}

impl<'a> de::MapAccess<'a> for Fields<'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.current = self.entries.next();
        self.current.map(|entry| seed.deserialize(BorrowedStrDeserializer::new(entry.key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        let entry = self.current.ok_or_else(|| Error::new("a value was read before its key"))?;
        read_child(seed, Step::Key(entry.key), Reader(entry.value, self.others))
    }
}
