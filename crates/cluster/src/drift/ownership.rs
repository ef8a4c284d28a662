//! What an object's `metadata.managedFields` tell of its lists. They follow the server's own schema, so this
//! holds for custom resources too.
//!
//! In such a set of fields, `f:NAME` is a field, `k:{"name":"web"}` an item by its keys, and `v:VALUE` an item
//! that is its own key.

use serde_json::{Map, Value as Json};
use yaml::Step;

use crate::json::Fields;

pub enum List {
    /// Each item has its own owner, and is known by these fields, or by its whole value if there are none.
    Keyed(Vec<String>),
    /// One owner sets all of it, or all of the field that it lies in.
    Atomic,
    /// No client has set it, so it is a default or the work of a webhook.
    Unowned,
}

pub fn list_at(object: &Json, path: &[Step]) -> List {
    let mut sets: Vec<_> =
        object.items("/metadata/managedFields").iter().map(|entry| &entry["fieldsV1"]).collect();
    let mut is_in_atom = false;
    for step in path {
        is_in_atom |= !sets.is_empty() && sets.iter().all(|set| set.entries("").next().is_none());
        sets = match step {
            Step::Key(key) => sets.iter().filter_map(|set| set.get(format!("f:{key}"))).collect(),
            Step::Index(_) => {
                let entries = sets.iter().flat_map(|set| set.entries(""));
                entries.filter(|(name, _)| name.starts_with("k:")).map(|(_, item)| item).collect()
            }
        };
    }
    for (name, _) in sets.iter().flat_map(|set| set.entries("")) {
        if name.starts_with("v:") {
            return List::Keyed(Vec::new());
        }
        if let Some(Ok(keys)) = name.strip_prefix("k:").map(serde_json::from_str::<Map<String, Json>>) {
            return List::Keyed(keys.into_iter().map(|(key, _)| key).collect());
        }
    }
    if sets.is_empty() && !is_in_atom { List::Unowned } else { List::Atomic }
}

/// The clients that have set `spec.replicas`.
pub fn managers_of_replicas(object: &Json) -> impl Iterator<Item = &str> {
    let entries = object.items("/metadata/managedFields").iter();
    entries
        .filter(|entry| !entry.at("/fieldsV1/f:spec/f:replicas").is_null())
        .map(|entry| entry.text("/manager"))
}
