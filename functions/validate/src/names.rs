//! Finds two objects of one name.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use sdk::{Finding, Identity, Resource};

use crate::Schemas;

pub const ONE_OF_A_NAME: &str = "a cluster holds only one object of a kind and name, so rename or remove one";

/// By group, kind, namespace and name: who had that name first.
pub struct Names<'a, T>(HashMap<[&'a str; 4], T>);

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<'a, T: Copy> Names<'a, T> {
    /// The earlier holder of this name, if there is one.
    pub fn claim(&mut self, identity: &'a Identity, schemas: &Schemas, holder: T) -> Option<T> {
        if identity.name.is_empty() {
            return None;
        }
        let namespace = if schemas.is_cluster_scoped(identity) { "" } else { identity.namespace.as_str() };
        match self.0.entry([identity.group(), &identity.kind, namespace, &identity.name]) {
            Entry::Occupied(first) => Some(*first.get()),
            Entry::Vacant(free) => {
                free.insert(holder);
                None
            }
        }
    }
}

pub fn place_of(resource: &Resource) -> String {
    match (resource.path(), resource.line()) {
        (Some(file), _) => format!("in {file}"),
        (None, Some(line)) => format!("on line {line}"),
        (None, None) => "earlier".into(),
    }
}

pub fn repeated(first_place: String, second: Finding) -> Finding {
    second.during(format_args!("it is also defined {first_place}"))
}

/// An error for each object whose name an earlier one has.
pub fn repeats(objects: &[&Resource], schemas: &Schemas) -> Vec<Finding> {
    let mut names = Names::default();
    let repeats = objects.iter().filter_map(|&object| {
        let first = names.claim(object.identity(), schemas, object)?;
        Some(repeated(place_of(first), object.error(ONE_OF_A_NAME)))
    });
    repeats.collect()
}
