//! `kweave-validate`: finds what the API server would refuse, with no cluster.
//!
//! It must never refuse what the server takes. Where a verdict depends on the cluster, on a feature
//! gate or on the release of Kubernetes, the resource passes.

mod built_in;
mod custom;
mod faults;
mod formats;
mod function;
mod names;
mod quantity;
mod read;
mod schemas;

use sdk::{Finding, Resource};

pub use crate::function::Validate;
pub use crate::schemas::Schemas;

/// Whether the object has every field that its kind requires. `None` for a kind without a schema.
pub fn is_whole(object: &Resource, schemas: &Schemas) -> Option<bool> {
    Some(!schemas.check(object)?.iter().any(|fault| fault.message().contains(faults::MISSING)))
}

/// The errors in objects that go to one cluster together. A kind without a schema is passed over.
pub fn check(objects: &[&Resource], schemas: &Schemas) -> Vec<Finding> {
    let mut names = names::Names::default();
    let mut findings = Vec::new();
    for &resource in objects {
        findings.extend(schemas.check(resource).unwrap_or_default());
        if let Some(first) = names.claim(resource.identity(), schemas, resource) {
            findings.push(names::repeated(names::place_of(first), resource.error(names::ONE_OF_A_NAME)));
        }
    }
    findings
}
