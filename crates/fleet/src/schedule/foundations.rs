//! Namespaces and CRDs. Other objects cannot exist without them, and deleting one deletes those too.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use sdk::{Report, Resource, path};

use super::definitions::{Definitions, kind_of, serves};
use super::members::Site;
use super::waiting::Promised;
use crate::objects::{Object, SHARED};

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
    kind_of(resource).map(|(group, kind)| Foundation::Kind { group, kind })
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

/// The scheduled deployments that would leave an object without its Namespace, or without its kind in its
/// version, each with the reason. `objects` are the new and the kept ones.
pub fn unfounded(site: &Site, objects: &[Object], promised: &[Promised]) -> BTreeMap<String, String> {
    let old = || site.previous.iter().map(|old| &old.resource);
    let present = || objects.iter().map(|object| &object.resource).chain(old());
    let (before, after) = (Definitions::of(old()), Definitions::of(present()));
    let is_new = |object: &&Object| !object.is_kept && site.member(&object.owner).is_some();
    let is_unserved = |object: &&Object| {
        let identity = object.resource.identity();
        after.crd_of(identity).is_some_and(|crd| !serves(crd, identity))
    };

    let mut reasons = BTreeMap::new();
    for user in objects.iter().filter(is_unserved) {
        let identity = user.resource.identity();
        if !before.crd_of(identity).is_some_and(|crd| serves(crd, identity)) {
            continue;
        }
        let defines_it = |crd: &&Object| kind_of(&crd.resource) == Some((identity.group(), &identity.kind));
        for crd in objects.iter().filter(is_new).filter(defines_it) {
            let (name, version) = (crd.resource.name(), &identity.api_version);
            let reason = format!(
                "its CRD {name} would stop serving {version}, which {} has for {identity}",
                user.owner
            );
            reasons.entry(crd.owner.to_string()).or_insert(reason);
        }
    }
    // With those held, the versions stay.
    if !reasons.is_empty() {
        return reasons;
    }

    let mut awaited = HashMap::default();
    for promise in promised {
        if let Some(foundation) = provided_by(promise.resource) {
            awaited.entry(foundation).or_insert(promise);
        }
    }
    if !awaited.is_empty() {
        let built_in = BUILT_IN_NAMESPACES.map(Foundation::Namespace);
        present()
            .filter_map(provided_by)
            .chain(built_in)
            .for_each(|foundation| _ = awaited.remove(&foundation));
    }
    for object in objects.iter().filter(is_new) {
        let identity = object.resource.identity();
        let reason = if let Some(promise) = needed_by(&object.resource).find_map(|need| awaited.get(&need)) {
            let (needed, provider) = (promise.resource.identity(), promise.owner);
            format!("it needs {needed}, which is not on the cluster until {provider} is scheduled")
        } else if is_unserved(&object) {
            let brings_it = |promise: &&Promised| {
                kind_of(promise.resource) == Some((identity.group(), &identity.kind))
                    && serves(promise.resource, identity)
            };
            let until = promised
                .iter()
                .find(brings_it)
                .map(|promise| format!(" until {} is scheduled", promise.owner));
            let (version, until) = (&identity.api_version, until.unwrap_or_default());
            format!("its {identity} is of {version}, which the site's CRD does not serve{until}")
        } else {
            continue;
        };
        reasons.entry(object.owner.to_string()).or_insert(reason);
    }
    reasons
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
