//! Data as they would be after a change, without the work of making it.

use super::change::ChangesByKey;
use super::{Change, Digester, Node, Value};

#[derive(Clone, Copy)]
pub enum Preview<'a> {
    Node(Node<'a>),
    Value(&'a Value<'a>),
    /// A collection, or a place that holds nothing yet, with changes to its children.
    Changed(Option<Node<'a>>, &'a Change<'a>),
}

impl<'a> Preview<'a> {
    /// `None` if the place holds nothing afterwards.
    pub fn of(node: Option<Node<'a>>, change: Option<&'a Change<'a>>) -> Option<Self> {
        match change {
            None => node.map(Self::Node),
            Some(Change::Remove) => None,
            Some(Change::Set(Value::Copy(copied))) => Some(Self::Node(*copied)),
            Some(Change::Set(value)) => Some(Self::Value(value)),
            Some(change) => {
                (node.is_some() || change.created().is_some()).then_some(Self::Changed(node, change))
            }
        }
    }

    /// A mapping's keys and values; none for anything else.
    pub fn entries(self) -> Vec<(&'a str, Self)> {
        match self {
            Self::Node(node) | Self::Value(&Value::Copy(node)) => {
                node.entries().map(|entry| (entry.key, Self::Node(entry.value))).collect()
            }
            Self::Value(Value::Mapping(entries)) => {
                entries.iter().map(|(key, value)| (&*key.text, Self::Value(value))).collect()
            }
            Self::Changed(node, Change::Entries(changes)) => {
                let (by_key, mut old_values) = (ChangesByKey::new(changes), vec![None; changes.len()]);
                let mut entries = Vec::new();
                for entry in node.into_iter().flat_map(Node::entries) {
                    match by_key.place(entry.key) {
                        Some(place) => old_values[place] = Some(entry.value),
                        None => entries.push((entry.key, Self::Node(entry.value))),
                    }
                }
                for ((key, change), old) in changes.iter().zip(old_values) {
                    entries.extend(Self::of(old, Some(change)).map(|value| (&*key.text, value)));
                }
                entries
            }
            _ => Vec::new(),
        }
    }

    /// `None` if it is not a list that a change makes or alters.
    fn new_items(self) -> Option<Vec<Self>> {
        match self {
            Self::Value(Value::Sequence(items)) => Some(items.iter().map(Self::Value).collect()),
            Self::Changed(_, Change::Members(members)) => {
                Some(members.iter().map(|member| Self::Node(member.root())).collect())
            }
            Self::Changed(node, Change::Items { changed, inserted }) => {
                let (mut changed, mut inserted) = (changed.iter().peekable(), inserted.iter().peekable());
                let mut items = Vec::new();
                for (index, item) in node.into_iter().flat_map(Node::items).enumerate() {
                    while let Some((_, new)) = inserted.next_if(|(before, _)| *before <= index) {
                        items.push(Self::Value(new));
                    }
                    let change = changed.next_if(|(place, _)| *place == index).map(|(_, change)| change);
                    items.extend(Self::of(Some(item), change));
                }
                items.extend(inserted.map(|(_, new)| Self::Value(new)));
                Some(items)
            }
            _ => None,
        }
    }
}

impl Digester {
    /// Adds what [`Digester::node`] would add once the change was made.
    pub fn preview(&mut self, preview: Preview) -> &mut Self {
        match preview {
            Preview::Node(node) | Preview::Value(&Value::Copy(node)) => self.node(node),
            Preview::Value(Value::String(text)) => self.text(text),
            Preview::Value(Value::Literal(text)) => self.plain(text),
            _ => match preview.new_items() {
                Some(items) => self.sequence_of(items, Self::preview),
                None => self.mapping_of(preview.entries(), Self::preview),
            },
        }
    }
}
