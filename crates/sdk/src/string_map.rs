//! Setting and removing keys in a mapping of strings, such as labels or annotations.

use std::fmt;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Deserializer, de};
use yaml::{Change, Node, Step};

use crate::krm::{Report, Resource};
use crate::select::Field;

/// Keys and values in the config's order.
#[derive(Debug, Default, schemars::JsonSchema)]
pub struct OrderedPairs(
    #[schemars(with = "std::collections::BTreeMap<String, String>")] pub Vec<(String, String)>,
);

impl<'de> Deserialize<'de> for OrderedPairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;
        impl<'de> de::Visitor<'de> for Entries {
            type Value = OrderedPairs;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a mapping")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<OrderedPairs, A::Error> {
                let mut pairs = Vec::new();
                while let Some(pair) = entries.next_entry()? {
                    pairs.push(pair);
                }
                Ok(OrderedPairs(pairs))
            }
        }
        deserializer.deserialize_map(Entries)
    }
}

#[derive(Clone)]
pub struct KeyEdit {
    pub key: String,
    /// `None` removes the key.
    pub value: Option<String>,
    /// Whether an existing value is replaced.
    pub overwrites: bool,
}

#[derive(Clone)]
pub struct KeyEdits {
    edits: Vec<KeyEdit>,
    keys: HashSet<String>,
}

impl KeyEdit {
    /// A config's own pairs and removals, and then its `arguments`: `KEY=VALUE`, or `KEY-` to remove.
    pub fn list(
        set: OrderedPairs,
        remove: Vec<String>,
        arguments: Vec<(String, String)>,
        overwrites: bool,
    ) -> Vec<Self> {
        let argument = |(key, value): (String, String)| match key.strip_suffix('-') {
            Some(removed) if value.is_empty() => (removed.to_owned(), None),
            _ => (key, Some(value)),
        };
        let set = set.0.into_iter().map(|(key, value)| (key, Some(value)));
        let all =
            set.chain(remove.into_iter().map(|key| (key, None))).chain(arguments.into_iter().map(argument));
        all.map(|(key, value)| Self { key, value, overwrites }).collect()
    }
}

impl KeyEdits {
    /// Of two edits to one key the later counts.
    pub fn new(mut edits: Vec<KeyEdit>) -> Self {
        let mut keys = HashSet::default();
        edits.reverse();
        edits.retain(|edit| keys.insert(edit.key.clone()));
        edits.reverse();
        Self { edits, keys }
    }

    pub fn iter(&self) -> impl Iterator<Item = &KeyEdit> {
        self.edits.iter()
    }

    pub fn touches(&self, key: &str) -> bool {
        if let [only] = &self.edits[..] { only.key == key } else { self.keys.contains(key) }
    }

    /// The change to the mapping at `field`. `objection` gets an edit and the key's present value,
    /// and may give a warning instead. A mapping that loses its last key goes too.
    pub fn change<'a>(
        &'a self,
        field: &Field,
        resource: &Resource,
        report: &mut Report,
        objection: impl Fn(&KeyEdit, Option<&str>) -> Option<String>,
    ) -> yaml::Result<Option<Change<'a>>> {
        let current = self.current_values(field)?;
        let mut changes = Vec::with_capacity(self.edits.len());
        for edit in &self.edits {
            let (old, new) = (current.get(&*edit.key).copied(), edit.value.as_deref());
            let old_text = old.and_then(Node::text);
            let is_done = match new {
                Some(_) => {
                    old.and_then(Node::text_if_string) == new || (old_text.is_some() && !edit.overwrites)
                }
                None => old.is_none(),
            };
            if is_done {
                continue;
            }
            // Quoting a value changes nothing that anyone could object to.
            let is_respelling = new.is_some() && old_text == new;
            if !is_respelling && let Some(warning) = objection(edit, old_text) {
                report.add(field.warning(warning, resource));
                continue;
            }
            report.edit(resource, field.path.iter().copied().chain([Step::Key(&edit.key)]), old_text, new);
            changes.push((edit.key.as_str().into(), new.map_or(Change::Remove, Change::set)));
        }
        let only_removes = !changes.is_empty() && changes.iter().all(|(_, change)| *change == Change::Remove);
        if only_removes && field.node.is_some_and(|mapping| mapping.entries().count() == changes.len()) {
            return Ok(Some(Change::Remove));
        }
        Ok(Change::any_entries(changes))
    }

    /// The values that the edited keys have now.
    fn current_values<'n>(&self, field: &Field<'_, 'n>) -> yaml::Result<HashMap<&'n str, Node<'n>>> {
        let mut values = HashMap::default();
        let Some(mapping) = field.node.filter(|mapping| !mapping.is_null()) else { return Ok(values) };
        if !mapping.is_mapping() {
            let name = if let Some(&Step::Key(key)) = field.path.last() { key } else { "these" };
            let found = mapping.describe();
            return Err(
                mapping.error(format!("{name} must be a mapping, not {found}; mend them, or deny this path"))
            );
        }
        for entry in mapping.entries().filter(|entry| self.touches(entry.key)) {
            if values.insert(entry.key, entry.value).is_some() {
                mapping.refuse_duplicate(entry.key)?;
            }
        }
        Ok(values)
    }
}
