//! The preparer of `Namespace.workload.plugin.nephio.org`: `kweave-namespace`, on what a cluster gets.

use kweave_namespace::{PLACEHOLDER, Relocation, fault_of_name, rules};
use nephio::Kinds;
use nephio::annotations::{APPLY, WAS_PLACEHOLDER};
use sdk::{Report, Resource, Result, Scopes};
use serde::Deserialize;

#[derive(Default, Deserialize)]
struct NamespaceSpec {
    namespace: Option<String>,
}

/// With `keeps`, the placeholder is marked, so that a later run can name it again.
pub fn set(trigger: &Resource, resources: &mut [Resource], keeps: bool) -> Result<()> {
    let to = trigger.spec::<NamespaceSpec>()?.namespace.ok_or_else(|| {
        trigger.error("it has no spec.namespace; set one in the template, or merge one in the Placement")
    })?;
    if let Some(fault) = fault_of_name(&to) {
        return Err(trigger.error(fault).at("spec.namespace"));
    }
    let scopes = Scopes::of(resources);
    // A template cannot know its namespace, so a reference that gives none means this one.
    let mut placeholders = vec![String::new()];
    let mut for_cluster = Vec::new();
    for resource in resources {
        let is_placeholder = resource.identity().is_namespace()
            && (resource.name() == PLACEHOLDER || resource.annotation(WAS_PLACEHOLDER)?.is_some());
        if is_placeholder {
            placeholders.push(resource.name().to_owned());
            if keeps {
                resource.annotate(&[(WAS_PLACEHOLDER, Some("true"))])?;
            }
        }
        let identity = resource.identity();
        if identity.is_helm_chart()
            || !(identity.is_intent() || resource.is_local())
            || resource.get(&APPLY)?
        {
            for_cluster.push(resource);
        }
    }
    let relocation = Relocation { to, from: Vec::new(), placeholders, rules: &rules::KWEAVE };
    let mut report = Report::default();
    relocation.apply(for_cluster, &scopes, &mut report)?;
    report.findings.into_iter().next().map_or(Ok(()), Err)
}
