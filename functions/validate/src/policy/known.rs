//! The resources that make up admission, and which of several of one name is meant.

use std::sync::OnceLock;

use sdk::Resource;

use crate::cel::{Failure, Field};
use crate::read::Read;
use crate::{Schemas, nearness, stored};

pub struct Known<T = ()> {
    pub resource: Resource,
    /// Whether it wins over others of its name, wherever they are.
    pub is_preferred: bool,
    /// What has been read from it.
    pub read: T,
    stored: OnceLock<Field>,
}

impl<T> Known<T> {
    pub fn new(resource: &Resource, is_preferred: bool, read: T) -> Self {
        Self { resource: resource.clone(), is_preferred, read, stored: OnceLock::new() }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        label_of(&self.resource, key)
    }

    pub fn stored(&self, schemas: &Schemas) -> Field {
        let namespace =
            Some(self.resource.identity().namespace.as_str()).filter(|namespace| !namespace.is_empty());
        self.stored.get_or_init(|| as_stored(&self.resource, namespace, schemas, true)).clone()
    }
}

pub fn label_of<'r>(resource: &'r Resource, key: &str) -> Option<&'r str> {
    if key == stored::NAME_LABEL && resource.identity().is_namespace() {
        return Some(resource.name());
    }
    let value = resource.root().child("metadata").child("labels")?.get(key).ok()??;
    Some(value.text().unwrap_or_default())
}

/// A resource as a policy sees it. Only a valid one can be given its defaults.
pub fn as_stored(
    resource: &Resource,
    namespace: Option<&str>,
    schemas: &Schemas,
    needs_check: bool,
) -> Field {
    if needs_check && !schemas.check(resource).faults.is_empty() {
        return Err(Failure::unknown(format!("it reads {}, which is not valid", resource.identity())));
    }
    let mut json = resource.root().to_json();
    if resource.is_encrypted() {
        stored::hide_ciphertext(&mut json);
    }
    stored::complete_metadata(&mut json, namespace);
    schemas.stored(resource, json)
}

/// Those whose files are nearest to that of `subject`, without copies.
pub fn nearest<'k, T>(candidates: &'k [Known<T>], subject: &Resource) -> Vec<&'k Known<T>> {
    if let [only] = candidates {
        return vec![only];
    }
    let rank = |known: &Known<T>| (known.is_preferred, nearness(known.resource.file(), subject.file()));
    let (best, mut seen) = (candidates.iter().map(rank).max(), foldhash::HashSet::default());
    candidates
        .iter()
        .filter(|known| Some(rank(known)) == best && seen.insert(known.resource.digest()))
        .collect()
}

pub fn only_nearest<'k>(candidates: &'k [Known], subject: &Resource) -> Result<&'k Known, Failure> {
    match nearest(candidates, subject)[..] {
        [only] => Ok(only),
        _ => Err(Failure::unknown(format!(
            "there are several versions of {}",
            candidates[0].resource.identity()
        ))),
    }
}
