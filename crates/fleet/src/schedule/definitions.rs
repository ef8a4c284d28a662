//! What a site's CRDs say of their kinds.

use foldhash::HashMap;
use sdk::{Identity, Resource};
use yaml::{Node, Scalar};

/// The groups of Flux's own kinds, all of which have a namespace.
const FLUX_GROUPS: &str = ".toolkit.fluxcd.io";

/// By group and kind.
pub struct Definitions<'r>(HashMap<(&'r str, &'r str), &'r Resource>);

impl<'r> Definitions<'r> {
    /// Of the CRDs among `resources`. The first for a kind counts.
    pub fn of(resources: impl IntoIterator<Item = &'r Resource>) -> Self {
        let mut crds = HashMap::default();
        for crd in resources {
            if let Some(kind) = kind_of(crd) {
                crds.entry(kind).or_insert(crd);
            }
        }
        Self(crds)
    }

    pub fn crd_of(&self, identity: &Identity) -> Option<&'r Resource> {
        self.0.get(&(identity.group(), identity.kind.as_str())).copied()
    }

    /// Whether a cluster has the kind once it has these CRDs, and Flux.
    pub fn knows(&self, identity: &Identity) -> bool {
        identity.is_built_in() || identity.group().ends_with(FLUX_GROUPS) || self.crd_of(identity).is_some()
    }

    /// `false` for a kind that is not known.
    pub fn is_cluster_scoped(&self, identity: &Identity) -> bool {
        match self.crd_of(identity) {
            Some(crd) => crd.root().text_at(&["spec", "scope"]) == Ok(Some("Cluster")),
            None => identity.is_cluster_scoped(),
        }
    }
}

/// The group and kind that a CRD defines. `None` for any other resource.
pub fn kind_of(crd: &Resource) -> Option<(&str, &str)> {
    if !crd.identity().is_crd() {
        return None;
    }
    let text = |keys: &[&str]| crd.root().text_at(keys).ok().flatten();
    text(&["spec", "group"]).zip(text(&["spec", "names", "kind"]))
}

/// Whether the CRD serves the version that `identity` has. One that lists no versions is not judged.
pub fn serves(crd: &Resource, identity: &Identity) -> bool {
    let wanted = identity.api_version.rsplit('/').next();
    let is_wanted = |version: Node| {
        let served = version.get("served").ok().flatten().and_then(Node::scalar);
        version.text_at(&["name"]) == Ok(wanted) && served != Some(Scalar::Bool(false))
    };
    let versions = crd.root().at(&["spec", "versions"]).ok().flatten();
    versions.is_none_or(|versions| versions.is_empty() || versions.items().any(is_wanted))
}
