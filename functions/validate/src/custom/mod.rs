//! Custom resources, by their CRD.
//!
//! A general JSON Schema validator does not fit. The server first drops nulls and fills in
//! defaults, refuses fields that the schema does not name, and has keywords of its own.

mod check;
mod schema;

use std::sync::OnceLock;

use sdk::{Identity, Resource};
use yaml::Node;

use self::schema::Schema;
use crate::built_in;
use crate::faults::Faults;
use crate::read::Read;

pub struct Definition {
    pub group: String,
    pub is_cluster_scoped: bool,
    crd: Resource,
    versions: Vec<Version>,
}

struct Version {
    name: String,
    /// Its place in the CRD's `versions`.
    place: usize,
    /// Whether `status` is a subresource, which the server drops from what is applied.
    drops_status: bool,
    schema: OnceLock<Option<Schema>>,
}

impl Definition {
    /// `None` for a CRD of an API version that Kubernetes no longer serves.
    pub fn of(crd: &Resource) -> Option<Self> {
        let spec = crd.root().child("spec").filter(|_| crd.identity().api_version.ends_with("/v1"))?;
        let served = spec.list("versions").enumerate().filter(|(_, version)| version.is_true("served"));
        let versions = served.map(|(place, version)| Version {
            name: version.string("name").into(),
            place,
            drops_status: version.child("subresources").child("status").is_some(),
            schema: OnceLock::new(),
        });
        Some(Self {
            group: spec.string("group").into(),
            is_cluster_scoped: spec.string("scope") == "Cluster",
            crd: crd.clone(),
            versions: versions.collect(),
        })
    }

    pub fn check<'a>(&self, root: Node<'a>, identity: &Identity, faults: &mut Faults<'a>) {
        let name = identity.api_version.rsplit('/').next().unwrap_or_default();
        let Some(version) = self.versions.iter().find(|version| version.name == name) else {
            let served: Vec<_> = self.versions.iter().map(|version| version.name.as_str()).collect();
            let served = if served.is_empty() { "none".into() } else { served.join(", ") };
            let message = format!("the CRD {} does not serve {name}; it serves {served}", self.crd.name());
            return faults.add(root.child("apiVersion").unwrap_or(root), message);
        };
        built_in::check_metadata(root, identity, self.is_cluster_scoped, faults);
        let schema = version.schema.get_or_init(|| {
            let written = self.crd.root().child("spec").list("versions").nth(version.place);
            written.child("schema").child("openAPIV3Schema").map(Schema::of)
        });
        if let Some(schema) = schema {
            check::resource(root, schema, version.drops_status, faults);
        }
    }
}
