//! Which schema a resource has.

use std::sync::Arc;

use foldhash::HashMap;
use sdk::{Finding, Identity, Resource};

use crate::built_in;
use crate::custom::Definition;
use crate::faults::Faults;
use crate::read::Read;

/// Kubernetes' own kinds, and those of some CRDs. The default has only the former.
///
/// It is cheap to clone and to extend. A CRD's schema is read when a resource first needs it.
#[derive(Clone, Default)]
pub struct Schemas(Option<Arc<Layer>>);

struct Layer {
    /// By kind. Later ones win.
    definitions: HashMap<String, Vec<Definition>>,
    below: Schemas,
}

impl Schemas {
    /// These schemas and the CRDs among `resources`, which win over earlier ones of their kind.
    pub fn with<'a>(&self, resources: impl IntoIterator<Item = &'a Resource>) -> Self {
        let mut definitions: HashMap<_, Vec<_>> = HashMap::default();
        for crd in resources.into_iter().filter(|resource| resource.identity().is_crd()) {
            let kind = crd.root().child("spec").and_then(|spec| spec.child("names")).string("kind");
            definitions.entry(kind.to_owned()).or_default().extend(Definition::of(crd));
        }
        if definitions.is_empty() {
            return self.clone();
        }
        Self(Some(Arc::new(Layer { definitions, below: self.clone() })))
    }

    fn definition_of(&self, identity: &Identity) -> Option<&Definition> {
        let mut layers = std::iter::successors(self.0.as_deref(), |layer| layer.below.0.as_deref());
        layers.find_map(|layer| {
            let of_kind = layer.definitions.get(identity.kind.as_str())?;
            of_kind.iter().rev().find(|definition| definition.group == identity.group())
        })
    }

    pub(crate) fn is_cluster_scoped(&self, identity: &Identity) -> bool {
        identity.is_cluster_scoped()
            || self.definition_of(identity).is_some_and(|definition| definition.is_cluster_scoped)
    }

    /// The errors in one resource; `None` if its kind has no schema.
    pub(crate) fn check(&self, resource: &Resource) -> Option<Vec<Finding>> {
        // What the cluster gets is the decrypted resource, which only SOPS can show.
        if resource.is_encrypted() {
            return Some(Vec::new());
        }
        let (identity, root, mut faults) = (resource.identity(), resource.root(), Faults::of(resource));
        if let Some(kind) = built_in::kind_of(identity) {
            built_in::check(root, kind, identity, &mut faults);
        } else if let Some(definition) = self.definition_of(identity) {
            definition.check(root, identity, &mut faults);
        } else {
            let (field, message) = built_in::why_not_served(identity)?;
            faults.add(root.child(field).unwrap_or(root), message);
        }
        Some(faults.into_findings(resource))
    }
}
