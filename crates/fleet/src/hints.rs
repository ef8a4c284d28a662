//! Hints: the annotations by which kweave tells Flux and Argo CD how to apply an object.
//!
//! They follow from the site's other objects and from its past, so they are no part of the data that a
//! person approves. One more annotation lists them, with the value that the object itself gives each.

use std::collections::BTreeMap;

use nephio::annotations::HINTS;
use sdk::{Resource, Result};

pub const FLUX_FORCE: &str = "kustomize.toolkit.fluxcd.io/force";
pub const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const ARGO_WAVE: &str = "argocd.argoproj.io/sync-wave";
pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
const KEYS: [&str; 4] = [FLUX_FORCE, ARGO_OPTIONS, ARGO_WAVE, ARGO_HOOK];

/// By the annotation's key.
pub type Hints = BTreeMap<&'static str, String>;

/// The keys of an object's hints, each with the object's own value if it has one.
fn listed(object: &Resource) -> BTreeMap<String, Option<String>> {
    let Ok(Some(text)) = object.annotation(HINTS) else { return BTreeMap::new() };
    let mut listed: BTreeMap<String, _> = serde_json::from_str(text).unwrap_or_default();
    listed.retain(|key, _| KEYS.contains(&key.as_str()));
    listed
}

pub fn has_any(object: &Resource) -> bool {
    matches!(object.annotation(HINTS), Ok(Some(_)))
}

/// The object as its deployment gave it.
pub fn without(object: &Resource) -> Resource {
    with(object, &Hints::new()).unwrap_or_else(|_| object.clone())
}

/// The object with these hints, and no others.
pub fn with(object: &Resource, hints: &Hints) -> Result<Resource> {
    if object.is_encrypted() || (hints.is_empty() && !has_any(object)) {
        return Ok(object.clone());
    }
    let (old, mut new, mut edits) = (listed(object), BTreeMap::new(), Vec::new());
    for key in KEYS {
        let present = object.root().at(&["metadata", "annotations", key])?;
        let own = match (old.get(key), present) {
            (Some(own), _) => own.as_deref(),
            // A value that is no text could not be put back as it was.
            (None, Some(present)) if present.text_if_string().is_none() => continue,
            (None, present) => present.and_then(yaml::Node::text),
        };
        let hint = hints.get(key).map(String::as_str).filter(|hint| Some(*hint) != own);
        if hint.is_some() {
            new.insert(key, own);
        }
        edits.push((key, hint.or(own)));
    }
    let list = if new.is_empty() { None } else { serde_json::to_string(&new).ok() };
    edits.push((HINTS, list.as_deref()));
    object.annotated(&edits)
}
