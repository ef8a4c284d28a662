//! Edits and new values, described as data. They know nothing of text.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{Document, Entry, Node, Step};

/// A value to be written. Strings, a [`Node`] and a `serde_json::Value` convert into one.
#[derive(Clone, PartialEq)]
pub enum Value<'a> {
    /// A text. It gets quotes if it would read as anything else.
    String(Cow<'a, str>),
    /// A number, boolean or null, in JSON's spelling.
    Literal(Cow<'a, str>),
    /// A node of any document, with its comments and style.
    Copy(Node<'a>),
    /// Keys and values, in their order.
    Mapping(Vec<(Key<'a>, Value<'a>)>),
    /// A list.
    Sequence(Vec<Value<'a>>),
}

/// A key to be written. Any string converts into one.
#[derive(Clone, PartialEq)]
pub struct Key<'a> {
    pub(super) text: Cow<'a, str>,
    /// The key that this one copies. A new entry takes its spelling and the comments around it.
    pub(super) source: Option<Node<'a>>,
}

/// What to do to one place in the data. It reaches that place alone, whatever aliases share it.
#[derive(Clone, PartialEq)]
pub enum Change<'a> {
    /// Replaces the value, or creates it.
    Set(Value<'a>),
    /// Takes the entry or the item out.
    Remove,
    /// Changes to a mapping, one for a key. A missing or null mapping is created; new keys go last.
    Entries(Vec<(Key<'a>, Change<'a>)>),
    /// Changes to a sequence's items, and new items each before the old one of that index. Both
    /// are in ascending order.
    Items {
        /// By the index of an old item.
        changed: Vec<(usize, Change<'a>)>,
        /// By the index of the old item that each goes before, or the old length to go last.
        inserted: Vec<(usize, Value<'a>)>,
    },
    /// The new items of a sequence that [`Document::members`] took apart.
    #[doc(hidden)]
    Members(&'a [Document]),
}

impl<'a> Value<'a> {
    /// A mapping of these keys and values, in this order.
    pub fn mapping<K: Into<Key<'a>>, V: Into<Self>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::Mapping(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }

    /// A list of these items.
    pub fn sequence<V: Into<Self>>(items: impl IntoIterator<Item = V>) -> Self {
        Self::Sequence(items.into_iter().map(Into::into).collect())
    }
}

#[doc(hidden)]
impl<'a> Value<'a> {
    /// A mapping of those entries that have a value.
    pub fn present(entries: impl IntoIterator<Item = (&'a str, Option<Self>)>) -> Self {
        Self::mapping(entries.into_iter().filter_map(|(key, value)| Some((key, value?))))
    }

    /// `None` for a new mapping or sequence that has nothing in it.
    pub fn unless_empty(self) -> Option<Self> {
        match &self {
            Self::Mapping(entries) if entries.is_empty() => None,
            Self::Sequence(items) if items.is_empty() => None,
            _ => Some(self),
        }
    }

    pub(super) fn copies_anything(&self) -> bool {
        match self {
            Self::String(_) | Self::Literal(_) => false,
            Self::Copy(_) => true,
            Self::Mapping(entries) => entries.iter().any(|(_, value)| value.copies_anything()),
            Self::Sequence(items) => items.iter().any(Self::copies_anything),
        }
    }

    /// The levels of collections, those inside copies aside.
    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Mapping(entries) => 1 + entries.iter().map(|(_, value)| value.depth()).max().unwrap_or(0),
            Self::Sequence(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            _ => 0,
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.into())
    }
}

impl<'a> From<&'a String> for Value<'a> {
    fn from(text: &'a String) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<usize> for Value<'_> {
    fn from(number: usize) -> Self {
        Self::Literal(number.to_string().into())
    }
}

impl<'a> From<Node<'a>> for Value<'a> {
    fn from(node: Node<'a>) -> Self {
        Self::Copy(node)
    }
}

impl From<serde_json::Value> for Value<'_> {
    fn from(json: serde_json::Value) -> Self {
        match json {
            serde_json::Value::String(text) => text.into(),
            serde_json::Value::Array(items) => Self::sequence(items),
            serde_json::Value::Object(entries) => Self::mapping(entries),
            literal => Self::Literal(literal.to_string().into()),
        }
    }
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(text: &'a str) -> Self {
        Self { text: text.into(), source: None }
    }
}

impl<'a> From<&'a String> for Key<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Key<'_> {
    fn from(text: String) -> Self {
        Self { text: text.into(), source: None }
    }
}

impl<'a> From<Entry<'a>> for Key<'a> {
    fn from(entry: Entry<'a>) -> Self {
        Self { text: entry.key.into(), source: Some(entry.key_node) }
    }
}

impl<'a> Change<'a> {
    /// Puts a value in the place, or creates it.
    pub fn set(value: impl Into<Value<'a>>) -> Self {
        Self::Set(value.into())
    }

    /// Changes the values of these keys.
    pub fn entries<K: Into<Key<'a>>>(changes: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Entries(changes.into_iter().map(|(key, change)| (key.into(), change)).collect())
    }

    /// This change, made to the field that these keys lead to.
    pub fn at(self, keys: &[&'a str]) -> Self {
        keys.iter().rev().fold(self, |change, &key| Self::Entries(vec![(key.into(), change)]))
    }
}

#[doc(hidden)]
impl<'a> Change<'a> {
    /// `None` if there is nothing to change.
    #[inline]
    pub fn any_entries(changes: Vec<(Key<'a>, Self)>) -> Option<Self> {
        (!changes.is_empty()).then_some(Self::Entries(changes))
    }

    /// `None` if there is nothing to change.
    #[inline]
    pub fn any_items(changed: Vec<(usize, Self)>) -> Option<Self> {
        (!changed.is_empty()).then_some(Self::Items { changed, inserted: Vec::new() })
    }

    /// The changes that `visit` gives for a collection's children, as one.
    #[inline]
    pub fn of_children<E>(
        node: Node<'a>,
        mut visit: impl FnMut(Step<'a>, Node<'a>) -> Result<Option<Self>, E>,
    ) -> Result<Option<Self>, E> {
        // Most often one child changes, and a vector that starts with it is quicker made than one that grows.
        fn add<T>(all: &mut Vec<T>, one: T) {
            if all.is_empty() { *all = vec![one] } else { all.push(one) }
        }
        if node.is_mapping() {
            let mut changes = Vec::new();
            for entry in node.entries() {
                if let Some(change) = visit(Step::Key(entry.key), entry.value)? {
                    add(&mut changes, (entry.key.into(), change));
                }
            }
            return Ok(Self::any_entries(changes));
        }
        let mut changed = Vec::new();
        for (index, item) in node.items().enumerate() {
            if let Some(change) = visit(Step::Index(index), item)? {
                add(&mut changed, (index, change));
            }
        }
        Ok(Self::any_items(changed))
    }

    /// This change, made to the place that `path` leads to.
    pub fn along(self, path: &[Step<'a>]) -> Self {
        path.iter().rev().fold(self, |change, step| match *step {
            Step::Key(key) => change.at(&[key]),
            Step::Index(index) => Self::Items { changed: vec![(index, change)], inserted: Vec::new() },
        })
    }

    /// How many levels it goes down, if all that it writes are strings, and mappings of them.
    pub(super) fn depth_of_strings(&self) -> Option<usize> {
        let deeper = |depth: usize, change: &Self| Some(depth.max(1 + change.depth_of_strings()?));
        match self {
            Self::Remove | Self::Set(Value::String(_)) => Some(0),
            Self::Entries(changes) => changes.iter().map(|(_, change)| change).try_fold(1, deeper),
            Self::Items { changed, inserted } if inserted.is_empty() => {
                changed.iter().map(|(_, change)| change).try_fold(1, deeper)
            }
            Self::Items { .. } | Self::Set(_) | Self::Members(_) => None,
        }
    }

    /// Whether it may alter the value that `keys` lead to.
    #[inline(always)]
    pub fn reaches(&self, keys: &[&str]) -> bool {
        let mut change = self;
        for key in keys {
            let Self::Entries(changes) = change else { return true };
            let Some((_, below)) = changes.iter().find(|(changed, _)| changed.text == *key) else {
                return false;
            };
            change = below;
        }
        true
    }

    /// What this change makes of a place that holds nothing.
    pub(super) fn created(&self) -> Option<Cow<'_, Value<'a>>> {
        let value = match self {
            Self::Set(value) => return Some(Cow::Borrowed(value)),
            Self::Remove => return None,
            Self::Entries(changes) => {
                let created =
                    |(key, change): &(Key<'a>, Self)| Some((key.clone(), change.created()?.into_owned()));
                let entries: Vec<_> = changes.iter().filter_map(created).collect();
                (!entries.is_empty()).then_some(Value::Mapping(entries))?
            }
            Self::Items { inserted, .. } => Value::sequence(inserted.iter().map(|(_, item)| item.clone())),
            Self::Members(members) => Value::sequence(members.iter().map(Document::root)),
        };
        Some(Cow::Owned(value))
    }

    /// Whether the result must be parsed at once, because it might pass a limit.
    pub(super) fn needs_checking(&self, levels_left: usize) -> bool {
        let Some(below) = levels_left.checked_sub(1) else { return true };
        let is_risky = |value: &Value| value.copies_anything() || value.depth() >= below;
        match self {
            Self::Remove | Self::Members(_) => false,
            Self::Set(value) => is_risky(value),
            Self::Entries(changes) => changes.iter().any(|(_, change)| change.needs_checking(below)),
            Self::Items { changed, inserted } => {
                changed.iter().any(|(_, change)| change.needs_checking(below))
                    || inserted.iter().any(|(_, value)| is_risky(value))
            }
        }
    }
}

/// Finds the change for a key in constant time, without allocating for the usual few.
pub(super) struct ChangesByKey<'c, 'a> {
    changes: &'c [(Key<'a>, Change<'a>)],
    places: Option<HashMap<&'c str, usize>>,
}

impl<'c, 'a> ChangesByKey<'c, 'a> {
    pub fn new(changes: &'c [(Key<'a>, Change<'a>)]) -> Self {
        let places = || changes.iter().enumerate().map(|(place, (key, _))| (&*key.text, place)).collect();
        Self { changes, places: (changes.len() > 8).then(places) }
    }

    #[inline]
    pub fn place(&self, key: &str) -> Option<usize> {
        match &self.places {
            Some(places) => places.get(key).copied(),
            None => self.changes.iter().position(|(candidate, _)| candidate.text == key),
        }
    }

    pub fn get(&self, key: &str) -> Option<&'c Change<'a>> {
        self.place(key).map(|place| &self.changes[place].1)
    }
}
