//! Spells an object so that every reader takes it for the same one.
//!
//! kubectl and Argo CD read YAML 1.1, and Flux reads YAML 1.2 through kustomize. They disagree on a bare
//! `yes`, on a bare date, and on a key such as `80`. And kustomize takes two cluster-scoped objects for
//! different ones if they name different namespaces, which the server ignores.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use kweave_validate::Schemas;
use sdk::{Context, Resource, Result};
use yaml::{Change, Node, Scalar, Value};

use super::definitions::Definitions;
use crate::objects::Object;
use crate::site::Previous;
use crate::validation::SchemaCache;

/// An object that its cluster has already keeps its spelling, since another may change what that cluster reads.
pub fn unify(objects: &mut [Object], previous: &[Previous], cache: &SchemaCache) -> Result<()> {
    let old = || previous.iter().map(|old| &old.resource);
    let all = objects.iter().map(|object| &object.resource).chain(old());
    let crds: Vec<_> = all.filter(|resource| resource.identity().is_crd()).cloned().collect();
    let schemas = LazyCell::new(|| cache.with(crds.iter().rev().collect()));
    let present: HashSet<_> = previous.iter().map(|old| old.digest).collect();
    let strays = stray_namespaces(objects, previous, &Definitions::of(&crds));
    for (place, object) in objects.iter_mut().enumerate() {
        if object.resource.is_encrypted() {
            continue;
        }
        if strays.contains(&place) {
            object.respell(object.resource.edited(&Change::Remove.at(&["metadata", "namespace"]))?);
        }
        if !present.contains(&object.digest) && has_doubt(object.resource.root()) {
            object.respell(respelt(&object.resource, &schemas)?);
        }
    }
    Ok(())
}

/// The places of the cluster-scoped objects that name a namespace, and that the site also has under another or none.
fn stray_namespaces(objects: &[Object], previous: &[Previous], definitions: &Definitions) -> HashSet<usize> {
    let mut suspects: HashMap<_, Vec<usize>> = HashMap::default();
    for (place, identity) in objects.iter().map(|object| object.resource.identity()).enumerate() {
        if !identity.namespace.is_empty() && definitions.is_cluster_scoped(identity) {
            suspects.entry((identity.group(), &identity.kind, &identity.name)).or_default().push(place);
        }
    }
    let mut strays = HashSet::default();
    if suspects.is_empty() {
        return strays;
    }
    let all = objects.iter().map(|object| &object.resource).chain(previous.iter().map(|old| &old.resource));
    for twin in all.map(Resource::identity) {
        let Some(places) = suspects.get(&(twin.group(), &twin.kind, &twin.name)) else { continue };
        if places.iter().any(|&place| objects[place].resource.identity().namespace != twin.namespace) {
            strays.extend(places);
        }
    }
    strays
}

/// The value of a word that only YAML 1.1 takes for a boolean.
fn old_boolean(node: Node) -> Option<bool> {
    match node.scalar()? {
        // `true` and `false` are longer than `yes`, `no`, `on`, `off`, `y` and `n`.
        Scalar::Bool(value) if node.text()?.len() <= 3 => Some(value),
        _ => None,
    }
}

fn is_bare_date(node: Node) -> bool {
    let starts_like_one = |text: &str| match text.as_bytes() {
        [year @ .., b'-', month] => year.len() == 4 && year.iter().chain([month]).all(u8::is_ascii_digit),
        _ => false,
    };
    let is_date = |text: &str| text.get(..6).is_some_and(starts_like_one) && yaml::is_ambiguous(text);
    node.is_plain() && node.text_if_string().is_some_and(is_date)
}

fn has_doubtful_key(node: Node) -> bool {
    node.entries().any(|entry| entry.key_node.text_if_string().is_none() || is_bare_date(entry.key_node))
}

fn has_doubt(node: Node) -> bool {
    if node.is_mapping() {
        has_doubtful_key(node) || node.entries().any(|entry| has_doubt(entry.value))
    } else if node.is_sequence() {
        node.items().any(has_doubt)
    } else {
        old_boolean(node).is_some() || is_bare_date(node)
    }
}

/// A word such as `yes` becomes a boolean, as kubectl reads it, unless its field's schema wants text.
fn respelt(object: &Resource, schemas: &Schemas) -> Result<Resource> {
    let mut object = object.clone();
    if let Some(change) = quoting_keys(object.root()).on(&object)? {
        object = object.edited(&change)?;
    }
    let faults = |candidate: &Resource| kweave_validate::check(&[candidate], schemas).len();
    let (mut best, count) = with_words_as_text(&object, &[])?;
    let (mut least, mut as_text) = (faults(&best), Vec::new());
    for word in 0..count {
        if least == 0 {
            break;
        }
        as_text.push(word);
        let (candidate, _) = with_words_as_text(&object, &as_text)?;
        match faults(&candidate) {
            fewer if fewer < least => (best, least) = (candidate, fewer),
            _ => _ = as_text.pop(),
        }
    }
    Ok(best)
}

/// Quotes the dates, and the words whose numbers are in `as_text`; the other words become `true` or
/// `false`. Also gives how many words there are.
fn with_words_as_text(object: &Resource, as_text: &[usize]) -> Result<(Resource, usize)> {
    fn visit<'a>(node: Node<'a>, as_text: &[usize], count: &mut usize) -> yaml::Result<Option<Change<'a>>> {
        let quoted = || node.text().map(Change::set);
        let Some(value) = old_boolean(node) else {
            return match is_bare_date(node) {
                true => Ok(quoted()),
                false => Change::of_children(node, |_, child| visit(child, as_text, count)),
            };
        };
        let is_text = as_text.contains(count);
        *count += 1;
        Ok(if is_text { quoted() } else { Some(Change::set(serde_json::Value::Bool(value))) })
    }
    let mut count = 0;
    let change = visit(object.root(), as_text, &mut count).on(object)?;
    Ok((change.map_or(Ok(object.clone()), |change| object.edited(&change))?, count))
}

fn quoting_keys(node: Node<'_>) -> yaml::Result<Option<Change<'_>>> {
    fn with_keys_as_text(node: Node<'_>) -> Value<'_> {
        if node.is_mapping() {
            Value::mapping(node.entries().map(|entry| (entry.key, with_keys_as_text(entry.value))))
        } else if node.is_sequence() {
            Value::sequence(node.items().map(with_keys_as_text))
        } else {
            node.into()
        }
    }
    if has_doubtful_key(node) {
        return Ok(Some(Change::Set(with_keys_as_text(node))));
    }
    Change::of_children(node, |_, child| quoting_keys(child))
}
