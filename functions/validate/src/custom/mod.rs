//! Custom resources, by their CRD or by a file of JSON Schema that was made of it.
//!
//! A general JSON Schema validator does not fit. The server first drops nulls and fills in
//! defaults, refuses fields that the schema does not name, and has keywords of its own.

mod check;
mod files;
mod rules;
mod schema;
mod stored;

use std::sync::OnceLock;

use sdk::{Identity, Resource};
use yaml::Node;

pub use self::files::SchemaFiles;
use self::schema::Schema;
use crate::cel::Datum;
use crate::faults::Faults;
use crate::read::Read;
use crate::{Options, built_in};

pub struct Definition {
    pub group: String,
    pub plural: String,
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
    schema: OnceLock<Schema>,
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
            plural: spec.child("names").string("plural").into(),
            is_cluster_scoped: spec.string("scope") == "Cluster",
            crd: crd.clone(),
            versions: versions.collect(),
        })
    }

    pub fn file(&self) -> &str {
        self.crd.file()
    }

    pub fn serves(&self, version: &str) -> bool {
        self.versions.iter().any(|served| served.name == version)
    }

    /// The schema of the version that `identity` has, or why the CRD does not serve it.
    pub fn form_of(&self, identity: &Identity) -> Result<Form<'_>, String> {
        let name = sdk::path::file_name(&identity.api_version);
        let Some(version) = self.versions.iter().find(|version| version.name == name) else {
            let served: Vec<_> = self.versions.iter().map(|version| version.name.as_str()).collect();
            let served = if served.is_empty() { "none".into() } else { served.join(", ") };
            return Err(format!("the CRD {} does not serve {name}; it serves {served}", self.crd.name()));
        };
        let schema = version.schema.get_or_init(|| {
            let written = self.crd.root().child("spec").list("versions").nth(version.place);
            written.child("schema").child("openAPIV3Schema").map_or_else(Schema::any, Schema::of_crd)
        });
        Ok(Form { schema, drops_status: version.drops_status, is_cluster_scoped: self.is_cluster_scoped })
    }
}

/// What is known of one version of a kind.
#[derive(Clone, Copy)]
pub struct Form<'s> {
    schema: &'s Schema,
    drops_status: bool,
    is_cluster_scoped: bool,
}

impl Form<'_> {
    pub fn check<'a>(self, root: Node<'a>, identity: &Identity, faults: &mut Faults<'a>) {
        built_in::check_metadata(root, identity, self.is_cluster_scoped, faults);
        let before = faults.count();
        check::resource(root, self.schema, self.drops_status, faults);
        // Rules count on the types and fields that the schema promises.
        if self.schema.has_rules_within && faults.count() == before {
            rules::check(root, &self.stored(root.to_json(), faults.options, false), self.schema, faults);
        }
    }

    /// The resource as the server holds it when CEL looks at it.
    pub fn stored(self, json: serde_json::Value, options: Options, is_for_policy: bool) -> Datum {
        stored::resource(json, self, options, is_for_policy)
    }
}
