//! Finds the source that an ObjectReference names.

use foldhash::HashMap;
use nephio::annotations::MERGE;
use sdk::{Finding, Identity, Reference, Resource, Result};

use super::{is_annotated, is_under, source};

/// Resolves ObjectReferences among some resources.
pub struct References<'r> {
    resources: &'r [Resource],
    /// By kind, name and namespace; under no namespace, those of all.
    by_name: HashMap<(&'r str, &'r str, Option<&'r str>), Vec<usize>>,
}

impl<'r> References<'r> {
    pub fn of(resources: &'r [Resource]) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
        for (place, resource) in resources.iter().enumerate() {
            let Identity { kind, name, namespace, .. } = resource.identity();
            for namespace in [None, Some(namespace.as_str())] {
                by_name.entry((kind.as_str(), name.as_str(), namespace)).or_default().push(place);
            }
        }
        Self { resources, by_name }
    }

    /// A source often shares its name with its target. It is then the one that looks like a
    /// source: annotated for merging, not a kustomize patch, local, or outside `into`.
    pub fn find(&self, reference: &Reference, into: &str) -> Result<usize> {
        let key = (&*reference.kind, &*reference.name, reference.namespace.as_deref());
        let named = self.by_name.get(&key).into_iter().flatten().copied();
        let mut found: Vec<_> =
            named.filter(|&place| reference.matches(self.resources[place].identity())).collect();
        let signs: [&dyn Fn(&Resource) -> bool; 4] =
            [&is_annotated, &|resource| !resource.is_patch(), &Resource::is_local, &|resource| {
                !is_under(into, resource)
            }];
        for sign in signs {
            if found.iter().any(|&place| sign(&self.resources[place])) {
                found.retain(|&place| sign(&self.resources[place]));
            }
        }
        match found[..] {
            [place] => Ok(place),
            [] => Err(Finding::error(format!(
                "the merge source {reference} is not in the package; add it, or correct the reference"
            ))),
            _ => Err(Finding::error(format!(
                "the reference to {reference} fits several resources: {}; annotate the source with {}, or name its namespace",
                source::list(found.iter().map(|&place| &self.resources[place])),
                MERGE.key
            ))),
        }
    }
}
