//! The preparer of `Namespace.workload.plugin.nephio.org`.

use nephio::Kinds;
use nephio::annotations::{APPLY, WAS_PLACEHOLDER};
use sdk::names::is_dns_label;
use sdk::{Context, Resource, Result, Scopes};
use serde::Deserialize;
use yaml::{Change, Node, Step};

const PLACEHOLDER: &str = "_";

#[derive(Default, Deserialize)]
struct NamespaceSpec {
    namespace: Option<String>,
}

/// With `keeps`, the placeholder is marked, so that a later run can name it again.
pub fn set(trigger: &Resource, resources: &mut [Resource], keeps: bool) -> Result<()> {
    let namespace = trigger.spec::<NamespaceSpec>()?.namespace;
    let namespace = namespace.ok_or_else(|| {
        trigger.error("it has no spec.namespace; set one in the template, or merge one in the Placement")
    })?;
    if !is_dns_label(&namespace) {
        let rule = "use at most 63 lower-case letters, digits and inner dashes";
        return Err(trigger
            .error(format!("{namespace:?} is not a valid namespace; {rule}"))
            .at("spec.namespace"));
    }
    let scopes = Scopes::of(resources);
    for resource in resources {
        let is_placeholder = resource.identity().is_namespace()
            && (resource.name() == PLACEHOLDER || resource.annotation(WAS_PLACEHOLDER)?.is_some());
        if is_placeholder && keeps {
            resource.annotate(&[(WAS_PLACEHOLDER, Some("true"))])?;
        }
        let identity = resource.identity();
        let is_for_cluster = identity.is_helm_chart()
            || !(identity.is_intent() || resource.is_local())
            || resource.get(&APPLY)?;
        let field = match () {
            () if !is_for_cluster => continue,
            () if is_placeholder => (identity.name != namespace).then_some("name"),
            () => (scopes.is_namespaced(identity) && identity.namespace != namespace).then_some("namespace"),
        };
        let own = field.map(|field| ("metadata".into(), Change::set(&namespace).at(&[field])));
        let subjects =
            subjects_change(resource, &namespace).on(resource)?.map(|change| ("subjects".into(), change));
        if let Some(change) = Change::any_entries(own.into_iter().chain(subjects).collect()) {
            *resource = resource.rewritten(&change)?;
        }
    }
    Ok(())
}

fn subjects_change<'a>(binding: &'a Resource, namespace: &'a str) -> yaml::Result<Option<Change<'a>>> {
    if binding.identity().group() != "rbac.authorization.k8s.io" {
        return Ok(None);
    }
    let Some(subjects) = binding.root().get("subjects")? else { return Ok(None) };
    Change::of_children(subjects, |_: Step, subject| {
        let must_move = subject.text_at(&["kind"])? == Some("ServiceAccount")
            && subject.get("namespace")?.and_then(Node::text_if_string) != Some(namespace);
        Ok(must_move.then(|| Change::set(namespace).at(&["namespace"])))
    })
}
