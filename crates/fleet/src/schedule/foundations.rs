//! Namespaces and CRDs. Other objects cannot exist without them, and deleting one deletes those too.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use sdk::{Report, Resource, Result, path};

use super::members::Site;
use crate::objects::{Object, SHARED, is_object};

/// Every cluster has these.
const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Foundation<'a> {
    Namespace(&'a str),
    Kind { group: &'a str, kind: &'a str },
}

fn provided_by(resource: &Resource) -> Option<Foundation<'_>> {
    if resource.identity().is_namespace() {
        return Some(Foundation::Namespace(resource.name()));
    }
    if !resource.identity().is_crd() {
        return None;
    }
    let text = |keys: &[&str]| resource.root().text_at(keys).ok().flatten();
    Some(Foundation::Kind { group: text(&["spec", "group"])?, kind: text(&["spec", "names", "kind"])? })
}

fn needed_by(resource: &Resource) -> impl Iterator<Item = Foundation<'_>> {
    let identity = resource.identity();
    let mut target = None;
    if identity.is("helm.toolkit.fluxcd.io", "HelmRelease") {
        target = resource.root().text_at(&["spec", "targetNamespace"]).ok().flatten();
    }
    let kind = Foundation::Kind { group: identity.group(), kind: &identity.kind };
    [Foundation::Namespace(&identity.namespace), kind].into_iter().chain(target.map(Foundation::Namespace))
}

/// Whether `resource` is a Namespace or CRD that one of `objects` needs.
pub fn is_needed<'r>(resource: &Resource, objects: impl IntoIterator<Item = &'r Resource>) -> bool {
    provided_by(resource)
        .is_some_and(|provided| objects.into_iter().flat_map(needed_by).any(|need| need == provided))
}

/// The scheduled deployments that need what only a waiting one would bring, each with the reason.
pub fn unfounded(site: &Site, objects: &[Object]) -> Result<BTreeMap<String, String>> {
    let mut promised = HashMap::default();
    for member in &site.members {
        if member.ships() || member.package.state.is_removed {
            continue;
        }
        for resource in &member.package.resources {
            if let Some(foundation) = provided_by(resource)
                && is_object(resource)?
            {
                promised.entry(foundation).or_insert((resource, &member.package.id));
            }
        }
    }
    let mut reasons = BTreeMap::new();
    if promised.is_empty() {
        return Ok(reasons);
    }
    let present =
        objects.iter().map(|object| &object.resource).chain(site.previous.iter().map(|old| &old.resource));
    for foundation in present.filter_map(provided_by).chain(BUILT_IN_NAMESPACES.map(Foundation::Namespace)) {
        promised.remove(&foundation);
    }
    for object in objects.iter().filter(|object| !object.is_kept && site.member(&object.owner).is_some()) {
        if let Some((needed, provider)) = needed_by(&object.resource).find_map(|need| promised.get(&need)) {
            reasons.entry(object.owner.to_string()).or_insert_with(|| {
                format!(
                    "it needs {}, which is not on the cluster until {provider} is scheduled",
                    needed.identity()
                )
            });
        }
    }
    Ok(reasons)
}

/// The Namespaces and CRDs on the cluster that no deployment gives any more, and that `objects` need.
pub fn still_needed(site: &Site, objects: &[Object], report: &mut Report) -> Vec<Object> {
    let is_foundation =
        |resource: &&Resource| resource.identity().is_namespace() || resource.identity().is_crd();
    let given = objects.iter().map(|object| &object.resource).filter(is_foundation);
    let mut given: HashSet<_> = given.map(|resource| (&resource.identity().kind, resource.name())).collect();
    let mut users: Option<HashMap<Foundation, &Object>> = None;
    let mut kept = Vec::new();
    for old in &site.previous {
        let Some(foundation) = provided_by(&old.resource) else { continue };
        if !given.insert((&old.resource.identity().kind, old.resource.name())) {
            continue;
        }
        let users = users.get_or_insert_with(|| {
            let needs = objects
                .iter()
                .rev()
                .flat_map(|object| needed_by(&object.resource).map(move |need| (need, object)));
            needs.collect()
        });
        let Some(user) = users.get(&foundation) else { continue };
        let message = format!(
            "no deployment gives {} any more, but it stays in clusters/, because deleting it would delete objects of {}",
            old.resource.identity(),
            user.owner
        );
        let member = site.member(&user.owner);
        report.add(
            member
                .and_then(|member| member.package.deployment_resource())
                .unwrap_or(&old.resource)
                .warning(message),
        );
        kept.push(old.kept_for(&path::join(site.id(), SHARED)));
    }
    kept
}
