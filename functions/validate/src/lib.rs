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

/// The errors in resources that go to one cluster together. Their own CRDs count besides `schemas`.
/// Kptfiles and local resources are passed over, and so is a kind without a schema.
pub fn check(resources: &[Resource], schemas: &Schemas) -> Vec<Finding> {
    let schemas = schemas.with(resources);
    let applied =
        resources.iter().filter(|resource| !resource.is_local() && !resource.identity().is_kptfile());
    let mut names = names::Names::default();
    let mut findings = Vec::new();
    for resource in applied {
        findings.extend(schemas.check(resource).unwrap_or_default());
        if let Some(first) = names.claim(resource.identity(), &schemas, resource) {
            findings.push(names::repeated(names::place_of(first), resource.error(names::ONE_OF_A_NAME)));
        }
    }
    findings
}
