//! Makes resources of the items that another program gave back.
//!
//! An item that was sent keeps its own text, with only what differs changed. Its file and its place
//! in that file are those that its annotations ask for.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::{HashMap, HashSet};
use sdk::annotations::{INDEX, LEGACY_INDEX, LEGACY_PATH, PATH};
use sdk::{Finding, Resource, ResourceList, Result, path};

/// What a path such as `/out/a.yaml` means.
#[derive(Clone, Copy)]
pub enum AbsolutePaths {
    Refused,
    /// As under kpt.
    StartAtPackage,
}

/// `blame` makes the error for something that the program did wrong.
pub fn reconcile(
    returned: &[Resource],
    sent: &[Resource],
    absolute_paths: AbsolutePaths,
    blame: impl Fn(&str) -> Finding,
) -> Result<Vec<Resource>> {
    if returned.is_empty() && !sent.is_empty() {
        return Err(blame("it returned no items, which would delete every resource"));
    }
    let by_place: HashMap<_, _> =
        sent.iter().enumerate().map(|(id, item)| ((item.path(), item.identity()), id)).collect();
    let sent_indexes = indexes_in_files(sent);
    let keeps_comments = returned.iter().any(|item| item.document().has_comments());
    let mut is_claimed = vec![false; sent.len()];
    let (mut items, mut indexes) = (Vec::new(), Vec::new());
    for item in returned {
        let refusal = |why: String| blame(&format!("it may not write {} there: {why}", item.identity()));
        let marked_paths = || ResourceList::paths_of(item);
        let ancestor = ResourceList::id_of(item).filter(|&id| id < sent.len()).or_else(|| {
            marked_paths().find_map(|file| by_place.get(&(Some(file), item.identity())).copied())
        });
        let asked =
            mark(item, [PATH, LEGACY_PATH], ancestor.and_then(|id| sent[id].path())).map_err(refusal)?;
        let asked = match absolute_paths {
            AbsolutePaths::Refused => asked,
            AbsolutePaths::StartAtPackage => asked.map(|file| file.trim_start_matches('/')),
        };
        let asked = asked.map(path::confined).transpose().map_err(refusal)?;
        let file = path::resource_file(&asked.clone().unwrap_or_else(|| default_file(item)));

        let is_in_place = |&id: &usize| asked.is_none() || sent[id].path() == asked.as_deref();
        let id =
            by_place.get(&(file.as_deref().ok(), item.identity())).copied().or(ancestor.filter(is_in_place));
        let copy = item.copy()?;
        items.push(match id.filter(|&id| !std::mem::replace(&mut is_claimed[id], true)) {
            Some(id) => updated(&sent[id], &copy, keeps_comments)?,
            None => match ancestor.filter(|&id| sent[id].identity() == item.identity()) {
                Some(moved) => updated(&sent[moved], &copy, keeps_comments)?.copy()?,
                None => copy,
            }
            .with_path(file.map_err(refusal)?),
        });
        let sent_index = ancestor.map(|id| sent_indexes[id].to_string());
        let index = mark(item, [INDEX, LEGACY_INDEX], sent_index.as_deref()).ok().flatten();
        indexes.push(index.and_then(|index| index.parse().ok()));
    }
    reorder(&mut items, &indexes)?;
    Ok(items)
}

/// A program may copy a secret into any field, as it is or in base64, and it stays a secret there.
pub fn with_secrets_marked(
    items: Vec<Resource>,
    sent: &[Resource],
    secrets: &[String],
) -> Result<Vec<Resource>> {
    if secrets.is_empty() {
        return Ok(items);
    }
    let encoded = secrets.iter().map(|secret| BASE64_STANDARD.encode(secret));
    let decoded =
        secrets.iter().filter_map(|secret| String::from_utf8(BASE64_STANDARD.decode(secret).ok()?).ok());
    let forms: Vec<_> = secrets.iter().cloned().chain(encoded).chain(decoded).collect();
    let originals: HashMap<_, _> = sent.iter().map(|item| ((item.path(), item.identity()), item)).collect();
    let marked = |item: &Resource| {
        sdk::secrets::mark_copies(item, originals.get(&(item.path(), item.identity())).copied(), &forms)
    };
    items.iter().map(marked).collect()
}

/// The index that [`ResourceList::request`] gives each item.
fn indexes_in_files(sent: &[Resource]) -> Vec<usize> {
    let mut counts: HashMap<_, usize> = HashMap::default();
    let mut indexes = Vec::with_capacity(sent.len());
    for item in sent {
        let count = counts.entry(item.path()).or_default();
        indexes.push(*count);
        *count += 1;
    }
    indexes
}

/// The value of an annotation that has an internal and a legacy key. If they differ, the one that
/// the program changed counts.
fn mark<'a>(
    item: &'a Resource,
    keys: [&str; 2],
    sent: Option<&str>,
) -> std::result::Result<Option<&'a str>, String> {
    match keys.map(|key| item.annotation(key).ok().flatten().filter(|value| !value.is_empty())) {
        [Some(internal), Some(legacy)] if Some(internal) == sent => Ok(Some(legacy)),
        [Some(internal), Some(legacy)] if internal != legacy && Some(legacy) != sent => {
            Err(format!("{} is {internal:?} but {} is {legacy:?}; set one, or both alike", keys[0], keys[1]))
        }
        [internal, legacy] => Ok(internal.or(legacy)),
    }
}

/// The file that kpt gives a new item which asks for none.
pub fn default_file(item: &Resource) -> String {
    let identity = item.identity();
    path::join(&identity.namespace, &format!("{}_{}.yaml", identity.kind.to_lowercase(), identity.name))
}

/// A missing comment was removed on purpose only if the program `keeps_comments` elsewhere.
pub fn updated(original: &Resource, returned: &Resource, keeps_comments: bool) -> Result<Resource> {
    let updated = original.with_data_of(returned)?;
    if !keeps_comments || updated.is_encrypted() {
        return Ok(updated);
    }
    updated.with_edited_document(updated.document().with_comments_of(returned.document())?)
}

/// Puts each file's items in the order of their `indexes`, unless two of them ask for one place.
fn reorder(items: &mut [Resource], indexes: &[Option<usize>]) -> Result<()> {
    let mut by_file: HashMap<String, Vec<usize>> = HashMap::default();
    for (place, item) in items.iter().enumerate() {
        by_file.entry(item.file().into()).or_default().push(place);
    }
    for places in by_file.values().filter(|places| places.len() > 1) {
        let mut seen = HashSet::default();
        if !places.iter().filter_map(|&place| indexes[place]).all(|index| seen.insert(index)) {
            continue;
        }
        let (mut slots, mut contents) = (places.clone(), places.clone());
        slots.sort_by_key(|&place| items[place].position());
        contents.sort_by_key(|&place| (indexes[place].unwrap_or(usize::MAX), items[place].position()));
        let mut ordered = Vec::with_capacity(places.len());
        for (slot, content) in slots.into_iter().zip(contents) {
            let is_in_place = slot == content;
            let (slot, content) = (&items[slot], &items[content]);
            ordered.push(if is_in_place { slot.clone() } else { slot.replaced_by(&content.copy()?)? });
        }
        for (&place, item) in places.iter().zip(ordered) {
            items[place] = item;
        }
    }
    Ok(())
}
