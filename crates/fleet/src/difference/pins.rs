//! A patch that gives a field the value which it has anyway pins it against later changes of the template.

use sdk::{Resource, Result};
use yaml::{Change, Digest, Node};

use super::{NAMED_LISTS, names_of};

/// `object` without the fields that `patch` pins. A patch that is made from the result pins them again.
pub fn without_pinned(object: &Resource, patch: &Resource) -> Result<Resource> {
    match pinned("", object.root(), patch.root()) {
        Some(removal) => object.rewritten(&removal),
        None => Ok(object.clone()),
    }
}

/// The removal of what is pinned in `node`, which lies under `key`.
fn pinned<'a>(key: &str, node: Node<'a>, patch: Node<'a>) -> Option<Change<'a>> {
    let is_named = NAMED_LISTS.contains(&key);
    if node.is_mapping() && patch.is_mapping() {
        let identifying: &[_] = match key {
            "" => &["apiVersion", "kind"],
            "metadata" => &["name", "namespace"],
            _ if is_named => &["name"],
            _ => &[],
        };
        let fields = patch.entries().filter(|entry| !identifying.contains(&entry.key));
        let removal = |entry: yaml::Entry<'a>| {
            Some((entry.key, pinned(entry.key, node.get(entry.key).ok()??, entry.value)?))
        };
        let removals: Vec<_> = fields.filter_map(removal).collect();
        return (!removals.is_empty()).then(|| Change::entries(removals));
    }
    if let Some((names, patched)) = names_of(node).zip(names_of(patch)).filter(|_| is_named) {
        let removal = |(place, (name, item))| {
            let (_, patch) = patched.iter().zip(patch.items()).find(|(other, _)| **other == name)?;
            Some((place, pinned(key, item, patch)?))
        };
        let changed: Vec<_> = names.into_iter().zip(node.items()).enumerate().filter_map(removal).collect();
        return (!changed.is_empty()).then(|| Change::Items { changed, inserted: Vec::new() });
    }
    let is_same = if node.is_sequence() && patch.is_sequence() {
        let items = patch.items().filter(|item| item.text_at(&["$patch"]) != Ok(Some("replace")));
        items.map(Digest::of).eq(node.items().map(Digest::of))
    } else {
        Digest::of(node) == Digest::of(patch)
    };
    is_same.then_some(Change::Remove)
}
