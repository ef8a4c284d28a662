//! The fields in which two versions of some resources differ. Hand edits are told from changes of
//! a template by these, and become overrides.

mod pins;

use std::collections::BTreeMap;

use nephio::annotations::{Lists, MERGE, MERGE_LISTS, Strategy};
use sdk::{Resource, Result};
use yaml::{Change, Digest, Document, Node, Value};

pub use self::pins::without_pinned;
use crate::package::is_bookkeeping;

/// The lists whose items Kubernetes tells apart by name.
const NAMED_LISTS: [&str; 7] =
    ["containers", "initContainers", "ephemeralContainers", "env", "volumes", "imagePullSecrets", "webhooks"];
/// How many digits stand for a field where it is recorded.
const FIELD_DIGITS: usize = 8;

/// How one node becomes another.
enum Delta<'a> {
    Set(Node<'a>),
    Remove,
    Entries(Vec<(&'a str, Delta<'a>)>),
    /// The items that differ, in order.
    Items(Vec<Item<'a>>),
}

struct Item<'a> {
    name: &'a str,
    place: Place<'a>,
    delta: Delta<'a>,
}

/// In the old list.
#[derive(Clone, Copy)]
enum Place<'a> {
    At(usize),
    /// A new item that goes before all others.
    First,
    /// A new item, and the place and name of the one that it follows.
    After(usize, &'a str),
}

/// Is told the name of each field that differs, with its old value, and says whether that difference counts.
type Counts<'k> = &'k mut dyn FnMut(&str, Option<Node>) -> bool;

struct Comparison<'k> {
    lists: Lists,
    counts: Counts<'k>,
}

fn names_of(list: Node<'_>) -> Option<Vec<&str>> {
    let names: Vec<_> = list.items().map(|item| item.text_at(&["name"]).ok()?).collect::<Option<_>>()?;
    let is_unique = foldhash::HashSet::from_iter(&names).len() == names.len();
    (list.is_sequence() && is_unique).then_some(names)
}

impl Comparison<'_> {
    fn delta<'a>(&mut self, field: &str, old: Option<Node<'a>>, new: Option<Node<'a>>) -> Option<Delta<'a>> {
        if let Some((old, new)) = old.zip(new) {
            if old.is_mapping() && new.is_mapping() {
                return self.of_mappings(field, old, new);
            }
            if Digest::of(old) == Digest::of(new) {
                return None;
            }
            let is_named = NAMED_LISTS.contains(&field.rsplit(['.', ' ']).next().unwrap_or_default());
            if let Some((before, after)) = names_of(old).zip(names_of(new))
                && is_named
                && self.lists == Lists::ByKey
                && after.iter().filter_map(|name| before.iter().position(|old| old == name)).is_sorted()
            {
                return self.of_lists(
                    field,
                    before.into_iter().zip(old.items()).collect(),
                    after.into_iter().zip(new.items()).collect(),
                );
            }
        }
        (self.counts)(field, old).then(|| new.map_or(Delta::Remove, Delta::Set))
    }

    fn of_mappings<'a>(&mut self, field: &str, old: Node<'a>, new: Node<'a>) -> Option<Delta<'a>> {
        let mut before: foldhash::HashMap<_, _> =
            old.entries().map(|entry| (entry.key, entry.value)).collect();
        let mut pairs: Vec<_> =
            new.entries().map(|entry| (entry.key, before.remove(entry.key), Some(entry.value))).collect();
        pairs.extend(
            old.entries().filter_map(|entry| Some((entry.key, Some(before.remove(entry.key)?), None))),
        );
        let mut deltas = Vec::new();
        for (key, old, new) in pairs {
            deltas.extend(
                self.delta(
                    &if field.ends_with(' ') { format!("{field}{key}") } else { format!("{field}.{key}") },
                    old,
                    new,
                )
                .map(|delta| (key, delta)),
            );
        }
        (!deltas.is_empty()).then_some(Delta::Entries(deltas))
    }

    fn of_lists<'a>(
        &mut self,
        field: &str,
        old: Vec<(&'a str, Node<'a>)>,
        new: Vec<(&'a str, Node<'a>)>,
    ) -> Option<Delta<'a>> {
        let find = |list: &[(&str, Node<'a>)], name| {
            list.iter().find(|(found, _)| *found == name).map(|(_, item)| *item)
        };
        let mut places: Vec<_> =
            old.iter().enumerate().map(|(at, (name, _))| (Place::At(at), *name)).collect();
        let mut next = Place::First;
        for &(name, _) in &new {
            match old.iter().position(|(found, _)| *found == name) {
                Some(at) => next = Place::After(at, name),
                None => places.push((next, name)),
            }
        }
        places.sort_by_key(|(place, _)| match *place {
            Place::First => None,
            Place::At(at) | Place::After(at, _) => Some(at),
        });
        let mut items = Vec::new();
        for (place, name) in places {
            let delta = self.delta(&format!("{field}[{name}]"), find(&old, name), find(&new, name));
            items.extend(delta.map(|delta| Item { name, place, delta }));
        }
        (!items.is_empty()).then_some(Delta::Items(items))
    }
}

impl<'a> Delta<'a> {
    fn into_change(self) -> Change<'a> {
        match self {
            Self::Set(node) => Change::set(node),
            Self::Remove => Change::Remove,
            Self::Entries(deltas) => {
                Change::entries(deltas.into_iter().map(|(key, delta)| (key, delta.into_change())))
            }
            Self::Items(items) => {
                let (mut changed, mut inserted) = (Vec::new(), Vec::new());
                for Item { place, delta, .. } in items {
                    match (place, delta) {
                        (Place::At(at), delta) => changed.push((at, delta.into_change())),
                        (Place::First, Self::Set(item)) => inserted.push((0, item.into())),
                        (Place::After(at, _), Self::Set(item)) => inserted.push((at + 1, item.into())),
                        _ => {}
                    }
                }
                Change::Items { changed, inserted }
            }
        }
    }

    fn into_patch(self, lists: Lists) -> Value<'a> {
        let directive = |word| ("$patch".into(), Value::from(word));
        match self {
            Self::Set(node) if lists == Lists::ByKey && node.items().any(Node::is_mapping) => {
                Value::sequence(
                    node.items().map(Value::from).chain([Value::Mapping(vec![directive("replace")])]),
                )
            }
            Self::Set(node) => node.into(),
            Self::Remove => serde_json::Value::Null.into(),
            Self::Entries(deltas) => {
                Value::mapping(deltas.into_iter().map(|(key, delta)| (key, delta.into_patch(lists))))
            }
            Self::Items(items) => {
                let named = |name: &'a str| ("name".into(), Value::from(name));
                let (mut patch, mut last) = (Vec::new(), None);
                for Item { name, place, delta } in items {
                    match place {
                        Place::At(at) => last = Some(at),
                        // A patch puts a new item first, unless it names the one before it.
                        Place::After(at, before) if last.replace(at) != Some(at) => {
                            patch.push(Value::Mapping(vec![named(before)]));
                        }
                        _ => {}
                    }
                    patch.push(match delta {
                        Self::Set(item) => item.into(),
                        Self::Remove => Value::Mapping(vec![named(name), directive("delete")]),
                        delta => match delta.into_patch(lists) {
                            Value::Mapping(fields) => {
                                Value::Mapping([named(name)].into_iter().chain(fields).collect())
                            }
                            other => other,
                        },
                    });
                }
                Value::sequence(patch)
            }
        }
    }

    fn has_items(&self) -> bool {
        matches!(self, Self::Items(..))
            || matches!(self, Self::Entries(deltas) if deltas.iter().any(|(_, delta)| delta.has_items()))
    }
}

/// Each resource of either version, with the one of its name in the other.
pub fn pairs<'r>(
    old: &'r [Resource],
    new: &'r [Resource],
) -> Vec<(Option<&'r Resource>, Option<&'r Resource>)> {
    let mut unpaired: Vec<_> = new.iter().collect();
    let mut pairs = Vec::new();
    for before in old {
        let place = unpaired.iter().position(|after| after.identity() == before.identity());
        pairs.push((Some(before), place.map(|place| unpaired.remove(place))));
    }
    pairs.extend(unpaired.into_iter().map(|after| (None, Some(after))));
    pairs
}

/// `base`, with the differences to `other` that `is_taken` accepts. It is given each field's name,
/// such as `Deployment.apps web: spec.replicas`. A resource that only one side has is one field.
pub fn taking(base: &[Resource], other: &[Resource], is_taken: Counts) -> Result<Vec<Resource>> {
    let mut result = Vec::new();
    for (old, new) in pairs(base, other) {
        let name = old.or(new).map(|resource| resource.identity().to_string()).unwrap_or_default();
        match old.zip(new) {
            Some((old, new)) if !old.is_encrypted() && !new.is_encrypted() => {
                let (plain_old, plain_new) = (data_of(old)?, data_of(new)?);
                let mut comparison = Comparison { lists: Lists::ByKey, counts: is_taken };
                let delta =
                    comparison.delta(&format!("{name}: "), Some(plain_old.root()), Some(plain_new.root()));
                let Some(delta) = delta else {
                    result.push(old.clone());
                    continue;
                };
                let own = old.annotations()?.filter(|entry| is_bookkeeping(entry.key));
                let own: Vec<_> = own.map(|entry| (entry.key, entry.value.text())).collect();
                result.push(plain_old.rewritten(&delta.into_change())?.annotated(&own)?);
            }
            Some((old, new)) if old.digest() == new.digest() => result.push(old.clone()),
            _ => result.extend(if is_taken(&name, old.map(Resource::root)) { new } else { old }.cloned()),
        }
    }
    Ok(result)
}

fn data_of(resource: &Resource) -> Result<Resource> {
    resource.without_annotations(is_bookkeeping)?.copy()
}

/// The names of the fields that differ.
pub fn fields(old: &[Resource], new: &[Resource]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    taking(old, new, &mut |field, _| {
        found.push(field.to_owned());
        false
    })?;
    Ok(found)
}

/// The fields that differ, each with a short digest of the value that it has in `old`.
pub fn old_values(old: &[Resource], new: &[Resource]) -> Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    taking(old, new, &mut |field, value| {
        found.insert(
            field.to_owned(),
            value.map_or("none".into(), |value| Digest::of(value).short(FIELD_DIGITS)),
        );
        false
    })?;
    Ok(found)
}

/// What stands for a field's name where it is recorded.
pub fn field_digest(field: &str) -> String {
    Digest::of_text(field).short(FIELD_DIGITS)
}

/// An `Override` that makes `new` of `old`, as far as a patch can: it cannot set a null, for one.
pub fn patch(old: &Resource, new: &Resource, lists: Lists) -> Result<Option<Resource>> {
    let (old, new) = (data_of(old)?, data_of(new)?);
    let mut comparison = Comparison { lists, counts: &mut |_, _| true };
    let Some(delta) = comparison.delta("", Some(old.root()), Some(new.root())) else { return Ok(None) };
    let lists = if delta.has_items() { Lists::ByKey } else { Lists::Replace };
    let identity = new.identity();
    let namespace = (!identity.namespace.is_empty()).then(|| identity.namespace.as_str().into());
    let mut metadata =
        Value::present([("name", Some(identity.name.as_str().into())), ("namespace", namespace)]);
    let mut rest = Vec::new();
    if let (Value::Mapping(fields), Value::Mapping(metadata)) = (delta.into_patch(lists), &mut metadata) {
        for (key, value) in fields {
            match value {
                Value::Mapping(own) if key == "metadata".into() => metadata.extend(own),
                value => rest.push((key, value)),
            }
        }
    }
    let head = [
        ("apiVersion", identity.api_version.as_str().into()),
        ("kind", identity.kind.as_str().into()),
        ("metadata", metadata),
    ];
    let fields = head.into_iter().map(|(key, value)| (key.into(), value)).chain(rest);
    let patch = Resource::new(Document::new(&Value::Mapping(fields.collect()))?)?;
    let by_key = (MERGE_LISTS.key, (lists == Lists::ByKey).then_some("ByKey"));
    patch.annotated(&[MERGE.is(Strategy::Override), by_key]).map(Some)
}
