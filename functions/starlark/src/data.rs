//! Between YAML nodes and Starlark values.

use std::collections::{HashMap, HashSet};

use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::float::StarlarkFloat;
use starlark::values::list::{AllocList, ListRef};
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, Value, ValueIdentity, ValueLike};
use yaml::limits::NESTING;
use yaml::{Document, Entry, Error, Node, Scalar, Step, Stream};

/// The first document of `text`; null if there is none.
pub fn parse(text: &str) -> yaml::Result<Document> {
    let stream = Stream::parse(text.into()).map_err(|mut errors| errors.remove(0))?;
    let first = stream.documents.into_iter().find(|document| !document.root().is_null());
    first.map_or_else(|| Document::new(&yaml::Value::Literal("null".into())), Ok)
}

/// The text of a bare `yes`, `off` or the like. Kubernetes reads these as booleans, but the
/// catalog's function shows them to a script as strings.
fn boolean_word(node: Node<'_>) -> Option<&str> {
    let is_word = |text: &&str| !text.eq_ignore_ascii_case("true") && !text.eq_ignore_ascii_case("false");
    node.text().filter(is_word).filter(|_| matches!(node.scalar(), Some(Scalar::Bool(_))))
}

/// Makes Starlark values of nodes.
pub struct Reader<'v, 'a> {
    heap: Heap<'v>,
    shows_words_as_strings: bool,
    /// The collections with a [`boolean_word`] in them, and their nodes.
    pub word_holders: Vec<(Value<'v>, Node<'a>)>,
}

impl<'v, 'a> Reader<'v, 'a> {
    pub fn of_resources(heap: Heap<'v>) -> Self {
        Self { heap, shows_words_as_strings: true, word_holders: Vec::new() }
    }

    pub fn of_yaml_1_1(heap: Heap<'v>) -> Self {
        Self { shows_words_as_strings: false, ..Self::of_resources(heap) }
    }

    pub fn value(&mut self, node: Node<'a>) -> yaml::Result<Value<'v>> {
        if let Some(word) = boolean_word(node).filter(|_| self.shows_words_as_strings) {
            return Ok(self.heap.alloc(word));
        }
        let value = match node.scalar() {
            Some(scalar) => return Ok(self.scalar(scalar)),
            None if node.is_sequence() => {
                let items = node.items().map(|item| self.value(item)).collect::<yaml::Result<Vec<_>>>()?;
                self.heap.alloc(AllocList(items))
            }
            None => {
                let mut entries = Vec::new();
                for entry in node.unique_entries()? {
                    let value = self.value(entry.value).map_err(|error| error.under(Step::Key(entry.key)))?;
                    entries.push((self.key(entry), value));
                }
                self.heap.alloc(AllocDict(entries))
            }
        };
        if node
            .items()
            .chain(node.entries().map(|entry| entry.value))
            .any(|child| boolean_word(child).is_some())
        {
            self.word_holders.push((value, node));
        }
        Ok(value)
    }

    /// A key such as `80` is a number, as long as that number gives the same key back.
    fn key(&self, entry: Entry) -> Value<'v> {
        match entry.key_node.scalar() {
            Some(number @ Scalar::Integer(value)) if value.to_string() == entry.key => self.scalar(number),
            _ => self.heap.alloc(entry.key),
        }
    }

    fn scalar(&self, scalar: Scalar) -> Value<'v> {
        match scalar {
            Scalar::Null => Value::new_none(),
            Scalar::Bool(value) => Value::new_bool(value),
            Scalar::Integer(value) => self.heap.alloc(num_bigint::BigInt::from(value)),
            Scalar::Float(value) => self.heap.alloc(value),
            Scalar::String(text) => self.heap.alloc(text),
        }
    }
}

/// The kinds of Starlark value that YAML and JSON can hold.
pub enum Data<'v> {
    Null,
    Bool(bool),
    /// In decimal, of any size.
    Integer(String),
    Float(f64),
    String(&'v str),
    List(Vec<Value<'v>>),
    Dict(Vec<(Value<'v>, Value<'v>)>),
}

impl<'v> Data<'v> {
    /// `depth` counts the collections around the value.
    pub fn of(value: Value<'v>, depth: usize) -> yaml::Result<Self> {
        if depth > NESTING.get() {
            return Err(Error::new(format!(
                "a value holds itself or is nested too deeply: {}",
                NESTING.exceeded()
            )));
        }
        Ok(if let Some(text) = value.unpack_str() {
            Self::String(text)
        } else if let Some(dict) = DictRef::from_value(value) {
            Self::Dict(dict.iter().collect())
        } else if let Some(list) = ListRef::from_value(value) {
            Self::List(list.content().to_vec())
        } else if let Some(tuple) = TupleRef::from_value(value) {
            Self::List(tuple.content().to_vec())
        } else if let Some(value) = value.unpack_bool() {
            Self::Bool(value)
        } else if let Some(float) = value.downcast_ref::<StarlarkFloat>() {
            Self::Float(float.0)
        } else if value.get_type() == "int" {
            Self::Integer(value.to_str())
        } else if value.is_none() {
            Self::Null
        } else {
            return Err(Error::new(format!(
                "a value of type {} cannot be written; use a dict, list, string, number, boolean or None",
                value.get_type()
            )));
        })
    }
}

/// Makes YAML values of what a script has left in the resources.
pub struct Writer<'v, 'a> {
    /// [`Reader::word_holders`], wherever the script has moved them.
    pub word_holders: HashMap<ValueIdentity<'v>, Node<'a>>,
    /// Roughly how much more YAML there may be.
    pub bytes_left: usize,
}

impl<'v, 'a> Writer<'v, 'a> {
    /// `old` is what stood in this place before the script.
    pub fn value(
        &mut self,
        value: Value<'v>,
        old: Option<Node<'a>>,
        depth: usize,
    ) -> yaml::Result<yaml::Value<'a>> {
        let old = self.word_holders.get(&value.identity()).copied().or(old);
        let literal = |text: String| yaml::Value::Literal(text.into());
        self.spend(2 + value.unpack_str().map_or(0, str::len))?;
        Ok(match Data::of(value, depth)? {
            Data::Null => literal("null".into()),
            Data::Bool(value) => literal(value.to_string()),
            Data::Integer(digits) => {
                self.spend(digits.len())?;
                literal(digits)
            }
            Data::Float(value) => literal(float_literal(value)),
            Data::String(text) if old.and_then(boolean_word) == Some(text) => literal(text.into()),
            Data::String(text) => text.to_owned().into(),
            Data::List(items) => self.list(items, old, depth)?,
            Data::Dict(entries) => self.dict(entries, old, depth)?,
        })
    }

    fn list(
        &mut self,
        items: Vec<Value<'v>>,
        old: Option<Node<'a>>,
        depth: usize,
    ) -> yaml::Result<yaml::Value<'a>> {
        let old: Vec<_> = old.into_iter().flat_map(Node::items).collect();
        let words: HashMap<_, _> = old.iter().filter_map(|&item| Some((boolean_word(item)?, item))).collect();
        let mut values = Vec::new();
        for (place, item) in items.into_iter().enumerate() {
            let in_place = old.get(place).copied();
            let before = match item.unpack_str() {
                Some(text) if in_place.and_then(Node::text) != Some(text) => words.get(text).copied(),
                _ => in_place,
            };
            values.push(
                self.value(item, before, depth + 1)
                    .map_err(|error| under(error, Step::Index(place), depth))?,
            );
        }
        Ok(yaml::Value::Sequence(values))
    }

    fn dict(
        &mut self,
        entries: Vec<(Value<'v>, Value<'v>)>,
        old: Option<Node<'a>>,
        depth: usize,
    ) -> yaml::Result<yaml::Value<'a>> {
        let old: HashMap<_, _> =
            old.into_iter().flat_map(Node::entries).map(|entry| (entry.key, entry.value)).collect();
        let (mut values, mut keys) = (Vec::new(), HashSet::new());
        for (key, value) in entries {
            let key = match Data::of(key, depth) {
                Ok(Data::String(text)) => text.to_owned(),
                Ok(Data::Integer(digits)) => digits,
                Ok(Data::Bool(value)) => value.to_string(),
                _ => {
                    return Err(Error::new(format!(
                        "a key of type {} cannot be written; use a string",
                        key.get_type()
                    )));
                }
            };
            self.spend(key.len())?;
            if !keys.insert(key.clone()) {
                return Err(Error::new(format!(
                    "the key {key:?} is there twice, once as a string and once not"
                )));
            }
            let value = self.value(value, old.get(&*key).copied(), depth + 1);
            let value = value.map_err(|error| under(error, Step::Key(&key), depth))?;
            values.push((key.into(), value));
        }
        Ok(yaml::Value::Mapping(values))
    }

    fn spend(&mut self, bytes: usize) -> yaml::Result<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(|| {
            Error::new(format!("the script adds too much: {}", crate::limits::ADDED_BYTES.exceeded()))
        })?;
        Ok(())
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
