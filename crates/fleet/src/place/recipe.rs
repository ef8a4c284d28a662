//! A deployment that a Placement wants, and what it is made from.

use std::sync::Arc;

use kweave_merge::{Source, merge_all};
use kweave_validate::Schemas;
use sdk::{Report, Resource, Result};
use yaml::{Digest, Digester};

use super::order::Need;
use crate::catalog::Entry;
use crate::objects::is_object;
use crate::overrides::no_target;
use crate::topology::is_topology_resource;

/// One deployment that a Placement wants.
#[derive(Clone)]
pub struct Child {
    pub id: String,
    pub site: Option<Arc<Entry>>,
    pub recipe: Arc<Recipe>,
    /// Those of each entry that names this site, in order.
    pub merges: Vec<Arc<Merges>>,
    /// What those entries come after. It is no input: the order changes nothing in a deployment's data.
    pub after: Vec<Need>,
}

/// What the children of one Placement and one template share.
pub struct Recipe {
    pub placement: Resource,
    /// The Placement, as its children record it.
    pub owner: String,
    pub parent_id: String,
    pub template: Arc<Entry>,
    /// As the Template spells it.
    pub template_id: String,
    /// The Template resource's name.
    pub template_name: String,
    /// The place in the Template's `rollout` of the wave that gives this template.
    pub wave: Option<usize>,
    /// The IDs of the templates from the top of the nesting down to this one.
    pub lineage: Arc<[String]>,
    pub(super) digest: Digest,
    /// Whether the template holds Placements of its own.
    pub(super) is_parent: bool,
}

pub struct Merges {
    pub sources: Vec<Source>,
    /// Their kinds and names.
    pub names: Vec<String>,
    digest: Digest,
}

impl Child {
    /// Its template's resources in `directory`, with the merges made.
    pub fn resources(&self, directory: &str, report: &mut Report) -> Result<Vec<Resource>> {
        let mut resources = self.recipe.template.instantiate(directory)?;
        let from_template = resources.len();
        merge_all(self.sources(), &mut resources, |_| true, directory, report);
        let (targets, added) = resources.split_at(from_template);
        for object in added {
            let first = self.sources().find(|source| source.identity() == object.identity());
            if let Some(patch) = first.filter(|source| source.is_patch())
                && is_object(object)?
                && !may_stand_alone(object, targets)
            {
                return Err(no_target(patch.original(), object.identity(), targets));
            }
        }
        Ok(resources)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.merges.iter().flat_map(|merges| &merges.sources)
    }

    pub fn merge_names(&self) -> impl Iterator<Item = &str> {
        self.merges.iter().flat_map(|merges| &merges.names).map(String::as_str)
    }

    /// Whether it will have topology resources, as far as can be told before it is prepared.
    pub fn is_parent(&self) -> bool {
        self.recipe.is_parent || self.sources().any(|source| is_topology_resource(source.original()))
    }

    /// The digest of everything that the child is made from.
    pub fn inputs_digest(&self) -> Digest {
        let mut digester = Digester::default();
        digester.digest(self.recipe.digest);
        if let Some(site) = &self.site {
            digester.digest(site.digest());
        }
        for merges in &self.merges {
            digester.digest(merges.digest);
        }
        digester.finish()
    }
}

/// Whether a patch that found no target is a whole object. Where no schema says, it is taken for one
/// unless the template has its kind under another name, as it does after a rename.
fn may_stand_alone(object: &Resource, template: &[Resource]) -> bool {
    let has_kind = || template.iter().any(|own| own.is(object.identity().group(), &object.identity().kind));
    kweave_validate::is_whole(object, &Schemas::default().with(template)).unwrap_or_else(|| !has_kind())
}

impl Merges {
    pub(super) fn new(sources: Vec<Source>, names: Vec<String>) -> Self {
        let mut digester = Digester::default();
        for source in &sources {
            digester.digest(source.digest(Default::default()));
        }
        Self { digest: digester.finish(), sources, names }
    }
}
