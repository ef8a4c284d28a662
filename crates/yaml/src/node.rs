//! Reading a document's data.

use std::fmt;

use foldhash::{HashMap, HashSet};

use super::scalar::Scalar;
use super::tree::{Children, Form, NodeId, Tree};
use super::{Error, Result};

/// A scalar, mapping or sequence. Never an alias: that shows as the node it refers to.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) tree: &'a Tree,
    pub(super) id: NodeId,
}

/// The same node, not merely the same data.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.id == other.id
    }
}

/// A key of a mapping, and its value.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The key's text.
    pub key: &'a str,
    /// The key itself, which knows its line.
    pub key_node: Node<'a>,
    /// The value.
    pub value: Node<'a>,
}

/// One step from a collection to a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step<'a> {
    /// To the value of a mapping's key.
    Key(&'a str),
    /// To the item of a list, counted from 0.
    Index(usize),
}

/// Shows steps as `spec.containers[0].image`.
pub struct FieldPath<'a>(pub &'a [Step<'a>]);

impl fmt::Display for FieldPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) if position == 0 => f.write_str(key),
            Step::Key(key) => write!(f, ".{key}"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

impl<'a> Node<'a> {
    /// The value of `key`, if this is a mapping that has it. A key written twice is an error.
    pub fn get(self, key: &str) -> Result<Option<Node<'a>>> {
        if !self.is_mapping() {
            return Ok(None);
        }
        let (tree, has_merge_key) = (self.tree, self.tree.has_merge_key(self.id));
        let mut found = None;
        for (name, value) in tree.pairs(self.id) {
            if tree.has_text(name, key)
                && let Some(first) = found.replace((name, value))
                && !tree.is_merge_key(name)
            {
                return Err(duplicate_key(Entry::new(tree, first.0, first.1), Entry::new(tree, name, value)));
            }
        }
        Ok(match has_merge_key {
            true => self.entries().find(|entry| entry.key == key).map(|entry| entry.value),
            false => found.map(|(_, value)| Node::new(tree, value)),
        })
    }

    /// The node that these keys lead to, one below the other.
    pub fn at(self, keys: &[&str]) -> Result<Option<Node<'a>>> {
        let Some((key, rest)) = keys.split_first() else { return Ok(Some(self)) };
        match self.get(key)? {
            Some(child) => child.at(rest).map_err(|error| error.under(Step::Key(key))),
            None => Ok(None),
        }
    }

    /// The [text](Node::text) of the scalar that these keys lead to.
    pub fn text_at(self, keys: &[&str]) -> Result<Option<&'a str>> {
        Ok(self.at(keys)?.and_then(Node::text))
    }

    /// The text as it was typed, of any scalar but null: `1.10` is `"1.10"`.
    #[inline]
    pub fn text(self) -> Option<&'a str> {
        let text = (!self.form().is_collection()).then(|| self.tree.scalar_text(self.id))?;
        let is_null = matches!(text, "" | "~" | "null" | "Null" | "NULL") && self.is_null();
        (!is_null).then_some(text)
    }

    /// A sequence's items; none for any other node.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let count = if self.is_sequence() { usize::MAX } else { 0 };
        self.tree.children(self.id).take(count).map(move |item| Node::new(self.tree, item))
    }

    /// A mapping's entries, those from merge keys included; none for any other node. A key that is
    /// written twice may show twice.
    #[inline]
    pub fn entries(self) -> Entries<'a> {
        Entries(match self.is_mapping() {
            true if !self.tree.has_merge_key(self.id) => {
                Listing::Written(self.tree, self.tree.children(self.id))
            }
            true => Listing::Merged(self.merged_entries().into_iter()),
            false => Listing::Merged(Vec::new().into_iter()),
        })
    }

    /// The value of `key` as a typed value, with errors that name the field.
    pub fn field<T: serde::Deserialize<'a>>(self, key: &str) -> Result<Option<T>> {
        self.get(key)?.map(super::deserialize).transpose().map_err(|error| error.under(Step::Key(key)))
    }

    /// Its data, without comments and style.
    pub fn to_json(self) -> serde_json::Value {
        match self.scalar() {
            Some(scalar) => scalar.to_json(),
            None if self.is_sequence() => self.items().map(Node::to_json).collect(),
            None => self.entries().map(|entry| (entry.key, entry.value.to_json())).collect(),
        }
    }

    /// Whether it has keys and values.
    #[inline]
    pub fn is_mapping(self) -> bool {
        self.form().is_mapping()
    }

    /// Whether it is a list.
    #[inline]
    pub fn is_sequence(self) -> bool {
        self.form().is_sequence()
    }

    /// Whether it is `null`, `~` or nothing at all.
    pub fn is_null(self) -> bool {
        self.scalar() == Some(Scalar::Null)
    }

    /// Its line in the input, counted from 1.
    pub fn line(self) -> usize {
        self.tree.text.line_number(self.tree.span(self.id).start)
    }

    /// An error that points at this node.
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(message).on_line(self.line())
    }
}

#[doc(hidden)]
impl<'a> Node<'a> {
    #[inline]
    pub(super) fn new(tree: &'a Tree, id: NodeId) -> Self {
        Self { tree, id: tree.resolve(id) }
    }

    #[inline]
    pub(super) fn form(self) -> Form {
        self.tree.form(self.id)
    }

    /// Whether it is written in brackets or braces.
    pub fn is_in_flow_style(self) -> bool {
        self.form().is_collection() && !self.form().is_block_collection()
    }

    /// Whether it is a scalar that is written without quotes and is not a block.
    pub fn is_plain(self) -> bool {
        matches!(self.form(), Form::Plain | Form::Empty)
    }

    /// Whether it is a `|` scalar, whose lines are the file's lines after its own.
    pub fn is_literal_block(self) -> bool {
        self.form() == Form::BlockScalar && self.tree.source(self.id).starts_with('|')
    }

    /// Null, `{}` or `[]`.
    pub fn is_empty(self) -> bool {
        self.is_null() || (self.form().is_collection() && self.tree.after(self.id) == self.id + 1)
    }

    /// For messages: "a mapping", "a list", "null" or the quoted text.
    pub fn describe(self) -> String {
        match self.text() {
            Some(text) => format!("{text:?}"),
            None if self.is_mapping() => "a mapping".into(),
            None if self.is_sequence() => "a list".into(),
            None => "null".into(),
        }
    }

    pub fn scalar(self) -> Option<Scalar<'a>> {
        if self.form().is_collection() {
            return None;
        }
        let is_typed = match self.tree.tag(self.id) {
            Some("!!int" | "!!float" | "!!bool" | "!!null") => true,
            Some(_) => false,
            None => matches!(self.form(), Form::Plain | Form::Empty),
        };
        let text = self.tree.scalar_text(self.id);
        Some(if is_typed { Scalar::of_plain(text) } else { Scalar::String(text) })
    }

    /// Like [`Node::text`], for a place where only strings can be meant: `null` is `"null"`.
    pub fn text_even_if_null(self) -> Option<&'a str> {
        (!self.form().is_collection()).then(|| self.tree.scalar_text(self.id))
    }

    /// The text of a scalar that Kubernetes takes for a string.
    pub fn text_if_string(self) -> Option<&'a str> {
        match self.scalar() {
            Some(Scalar::String(text)) => Some(text),
            _ => None,
        }
    }

    /// Like [`Node::entries`], for a reader of every key: refuses a key that is written twice.
    pub fn unique_entries(self) -> Result<Entries<'a>> {
        let mut seen = HashSet::default();
        match self.written_entries().find(|entry| !seen.insert(entry.key)) {
            Some(repeated) => self.refuse_duplicate(repeated.key).map(|()| self.entries()),
            None => Ok(self.entries()),
        }
    }

    /// An error if this is a mapping in which `key` is written twice.
    pub fn refuse_duplicate(self, key: &str) -> Result<()> {
        self.get(key).map(drop)
    }

    /// The node that `path` leads to.
    pub fn follow(self, path: &[Step]) -> Option<Node<'a>> {
        path.iter().try_fold(self, |node, step| match *step {
            Step::Key(key) => node.get(key).ok()?,
            Step::Index(index) => node.items().nth(index),
        })
    }

    /// Like [`Node::get`] for each of `keys`, in one pass.
    #[inline(always)]
    pub fn get_each<const N: usize>(self, keys: [&str; N]) -> Result<[Option<Node<'a>>; N]> {
        let (tree, mut values) = (self.tree, [None; N]);
        if !self.is_mapping() {
            return Ok(values);
        }
        let mut is_plain = !tree.has_merge_key(self.id);
        for (name, value) in tree.pairs(self.id) {
            let name = tree.bytes_of_scalar(name);
            if let Some(place) = keys.iter().position(|key| name == Some(key.as_bytes())) {
                is_plain &= values[place].replace(Node::new(tree, value)).is_none();
            }
        }
        if !is_plain {
            for (key, value) in keys.into_iter().zip(&mut values) {
                *value = self.get(key)?;
            }
        }
        Ok(values)
    }

    #[inline]
    fn written_entries(self) -> impl Iterator<Item = Entry<'a>> {
        let count = if self.is_mapping() { usize::MAX } else { 0 };
        let has_merge_key = self.tree.has_merge_key(self.id);
        let pairs = self.tree.pairs(self.id).take(count);
        pairs
            .filter(move |&(key, _)| !(has_merge_key && self.tree.is_merge_key(key)))
            .map(move |(key, value)| Entry::new(self.tree, key, value))
    }

    /// Kubernetes applies `<<` where it stands, so it wins over the keys before it and loses to
    /// those after it. Within `<<: [*a, *b]` the first wins.
    fn merged_entries(self) -> Vec<Entry<'a>> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut places = HashMap::default();
        let mut put = |entry: Entry<'a>| match *places.entry(entry.key).or_insert(entries.len()) {
            place if place < entries.len() => entries[place] = entry,
            _ => entries.push(entry),
        };
        for (key, value) in self.tree.pairs(self.id) {
            if self.tree.is_merge_key(key) {
                let value = Node::new(self.tree, value);
                let bases: Vec<_> = std::iter::once(value).chain(value.items()).collect();
                bases.into_iter().rev().flat_map(Node::entries).for_each(&mut put);
            } else {
                put(Entry::new(self.tree, key, value));
            }
        }
        entries
    }
}

pub(super) fn duplicate_key(first: Entry, second: Entry) -> Error {
    let (key, lines) = (first.key, (first.key_node.line(), second.key_node.line()));
    let advice = match key {
        "apiVersion" | "kind" => "remove one of them, or put --- between two resources",
        _ => "remove one of them",
    };
    second
        .key_node
        .error(format!("duplicate key {key:?}, on line {} and on line {}; {advice}", lines.0, lines.1))
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub(super) fn new(tree: &'a Tree, key: NodeId, value: NodeId) -> Self {
        if let Some(span) = tree.table.rows[key].literal_span() {
            return Self {
                key: tree.text.get(span),
                key_node: Node { tree, id: key },
                value: Node::new(tree, value),
            };
        }
        let key_node = Node::new(tree, key);
        let key = match key_node.form().is_collection() {
            true => tree.source(key_node.id),
            false => tree.scalar_text(key_node.id),
        };
        Self { key, key_node, value: Node::new(tree, value) }
    }
}

#[doc(hidden)]
pub struct Entries<'a>(Listing<'a>);

enum Listing<'a> {
    Written(&'a Tree, Children<'a>),
    Merged(std::vec::IntoIter<Entry<'a>>),
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        match &mut self.0 {
            Listing::Written(tree, children) => Some(Entry::new(tree, children.next()?, children.next()?)),
            Listing::Merged(entries) => entries.next(),
        }
    }
}
