//! Makes Starlark values of YAML nodes, and tells which of them are data.

use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::float::StarlarkFloat;
use starlark::values::list::{AllocList, ListRef};
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, Value, ValueLike};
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
pub fn boolean_word(node: Node<'_>) -> Option<&str> {
    let is_word = |text: &&str| !text.eq_ignore_ascii_case("true") && !text.eq_ignore_ascii_case("false");
    node.text().filter(is_word).filter(|_| matches!(node.scalar(), Some(Scalar::Bool(_))))
}

/// Makes Starlark values of nodes.
pub struct Reader<'v, 'a> {
    heap: Heap<'v>,
    shows_words_as_strings: bool,
    /// Each list and dict that was made, and its node.
    pub collections: Vec<(Value<'v>, Node<'a>)>,
}

impl<'v, 'a> Reader<'v, 'a> {
    pub fn of_resources(heap: Heap<'v>) -> Self {
        Self { heap, shows_words_as_strings: true, collections: Vec::new() }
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
        self.collections.push((value, node));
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
