//! A deployment that a Placement wants, and what it is made from.

use std::sync::{Arc, OnceLock};

use kweave_merge::{Source, merge_all};
use sdk::{Report, Resource, Result};
use yaml::{Digest, DigestVersion, Digester};

use crate::catalog::Entry;

/// One deployment that a Placement wants.
pub struct Child<'f> {
    pub id: String,
    pub site: Option<&'f Entry>,
    pub recipe: Arc<Recipe<'f>>,
    /// Those of each entry that names this site, in order.
    pub merges: Vec<Arc<Merges>>,
}

/// What the children of one Placement and one template share.
pub struct Recipe<'f> {
    pub placement: Resource,
    /// The Placement, as its children record it.
    pub owner: String,
    pub parent_id: String,
    pub template: &'f Entry,
    /// As the Template spells it.
    pub template_id: String,
    /// The Template resource's name.
    pub template_name: String,
    /// The place in the Template's `rollout` of the wave that gives this template.
    pub wave: Option<usize>,
    /// The IDs of the templates from the top of the nesting down to this one.
    pub lineage: Arc<[String]>,
    /// By version.
    pub(super) digests: [Digest; 2],
}

pub struct Merges {
    pub sources: Vec<Source>,
    /// Their kinds and names.
    pub names: Vec<String>,
    /// By version.
    digests: [OnceLock<Digest>; 2],
}

impl Child<'_> {
    /// Its template's resources in `directory`, with the merges made.
    pub fn resources(&self, directory: &str, report: &mut Report) -> Result<Vec<Resource>> {
        let mut resources = self.recipe.template.instantiate(directory)?;
        let sources = self.merges.iter().flat_map(|merges| &merges.sources);
        merge_all(sources, &mut resources, |_| true, directory, report);
        Ok(resources)
    }

    pub fn merge_names(&self) -> impl Iterator<Item = &str> {
        self.merges.iter().flat_map(|merges| &merges.names).map(String::as_str)
    }

    /// Of everything that the child is made from.
    pub fn inputs_digest(&self, version: DigestVersion) -> Digest {
        let mut digester = Digester::default();
        digester.digest(self.recipe.digests[version as usize]);
        if let Some(site) = self.site {
            digester.digest(site.digest(version));
        }
        for merges in &self.merges {
            digester.digest(merges.digest(version));
        }
        digester.finish()
    }
}

impl Merges {
    pub(super) fn new(sources: Vec<Source>, names: Vec<String>) -> Self {
        Self { sources, names, digests: Default::default() }
    }

    fn digest(&self, version: DigestVersion) -> Digest {
        *self.digests[version as usize].get_or_init(|| {
            let mut digester = Digester::default();
            for source in &self.sources {
                digester.digest(source.digest(version));
            }
            digester.finish()
        })
    }
}
