//! What a deployment must wait for because of another: `after`, and an object that changes hands.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use sdk::{Resource, Result, path};

use super::members::{Leaving, Member, Site};
use crate::model::Fleet;
use crate::objects::{Key, Object, SHARED, is_object, key_of, seal_of};
use crate::site::Previous;

/// An object that a deployment would bring if it did not wait.
pub struct Promised<'a> {
    pub resource: &'a Resource,
    pub owner: &'a str,
}

/// `proposed` are the objects of all candidates, those of charts included.
pub fn promised<'a>(site: &Site<'a>, proposed: &'a [Object]) -> Result<Vec<Promised<'a>>> {
    let mut promised = Vec::new();
    for member in site.members.iter().filter(|member| !member.ships() && !member.package.state.is_removed) {
        let (owner, known) = (member.package.id.as_str(), promised.len());
        let made = proposed.iter().filter(|object| *object.owner == *owner);
        promised.extend(made.map(|object| Promised { resource: &object.resource, owner }));
        if promised.len() > known {
            continue;
        }
        for resource in &member.package.resources {
            if is_object(resource)? {
                promised.push(Promised { resource, owner });
            }
        }
    }
    Ok(promised)
}

/// The deployments that would ship before one that they come after, each with the reason.
pub fn premature(site: &Site) -> BTreeMap<String, String> {
    let mut reasons = BTreeMap::new();
    for member in site.members.iter().filter(|member| member.ships()) {
        let mut needs = member.package.state.after.iter().map(|name| path::join(site.id(), name));
        let Some(missing) = needs.find(|id| !has_output(id, site)) else { continue };
        let reason = match site.member(&missing) {
            Some(_) => format!("it comes after {missing}, which has no output yet"),
            None => format!("it comes after {missing}, which nothing places"),
        };
        reasons.insert(member.id().into(), reason);
    }
    reasons
}

fn has_output(id: &str, site: &Site) -> bool {
    site.member(id).is_some_and(|member| member.ships() || member.output.template.is_some())
        || site.previous.iter().any(|old| old.owners().any(|owner| owner == id))
}

/// The objects on the cluster that are not among `objects`, and that a waiting deployment is to take over,
/// each with that deployment's ID. Only a fleet with `sync` keeps them.
fn changing_hands<'s>(
    site: &'s Site,
    objects: &[Object],
    promised: &[Promised<'s>],
    fleet: &Fleet,
) -> Vec<(&'s Previous, &'s str)> {
    if fleet.settings.sync.is_none() || promised.is_empty() {
        return Vec::new();
    }
    let staying: HashSet<Key> = objects.iter().map(|object| key_of(object.resource.identity())).collect();
    let takers: HashMap<Key, _> =
        promised.iter().map(|promised| (key_of(promised.resource.identity()), promised.owner)).collect();
    let leaving = site.previous.iter().filter(|old| !staying.contains(&key_of(old.resource.identity())));
    leaving.filter_map(|old| Some((old, *takers.get(&key_of(old.resource.identity()))?))).collect()
}

/// The deployments that would drop an object before a waiting one has taken it over, each with the reason.
pub fn dropping(
    site: &Site,
    objects: &[Object],
    promised: &[Promised],
    fleet: &Fleet,
) -> BTreeMap<String, String> {
    let mut reasons = BTreeMap::new();
    for (old, taker) in changing_hands(site, objects, promised, fleet) {
        for owner in old.owners().filter(|owner| site.member(owner).is_some_and(Member::ships)) {
            reasons.entry(owner.into()).or_insert_with(|| hand_over(old, taker));
        }
    }
    reasons
}

fn hand_over(old: &Previous, taker: &str) -> String {
    format!("its {} would leave the cluster until {taker} is scheduled", old.resource.identity())
}

/// The deployments that are gone and whose output must stay. Adds that output to `objects`.
pub fn keep_needed(
    site: &Site,
    objects: &mut Vec<Object>,
    promised: &[Promised],
    fleet: &Fleet,
) -> BTreeMap<String, Leaving> {
    let is_gone = |id: &str| {
        site.member(id).is_none() && path::file_name(id) != SHARED && site.state.record_of(id).is_some()
    };
    let mut kept = BTreeMap::new();
    if !site.state.records().any(|(id, _)| is_gone(&id)) {
        return kept;
    }
    let needs_of = |names: &[String], user: &str| -> Vec<(String, String)> {
        names.iter().map(|name| (path::join(site.id(), name), format!("{user} comes after it"))).collect()
    };
    let mut due = Vec::new();
    for (old, taker) in changing_hands(site, objects, promised, fleet) {
        due.extend(old.owners().map(|owner| (owner.to_owned(), hand_over(old, taker))));
    }
    for member in &site.members {
        due.extend(needs_of(&member.package.state.after, member.id()));
        if !member.ships() {
            due.extend(needs_of(&member.output.after, member.id()));
        }
    }
    // An object that another deployment has taken over is that one's alone.
    let given: BTreeSet<Key> = objects.iter().map(|object| key_of(object.resource.identity())).collect();
    let mut staying = Vec::new();
    while let Some((id, cause)) = due.pop() {
        if !is_gone(&id) || kept.contains_key(&id) {
            continue;
        }
        let is_shared_alike = |old: &Previous| {
            objects.iter().any(|object| {
                object.digest == old.digest && old.owners().any(|owner| *object.owner == *owner)
            })
        };
        let own = site.previous.iter().filter(|old| old.owners().any(|owner| owner == id));
        let own: Vec<_> = own
            .filter(|old| !given.contains(&key_of(old.resource.identity())) || is_shared_alike(old))
            .collect();
        if own.is_empty() {
            continue;
        }
        let seal = seal_of(own.iter().map(|old| old.digest));
        staying.extend(own.into_iter().map(|old| old.kept_for(&id)));
        due.extend(
            site.state.record_of(&id).into_iter().flat_map(|record| needs_of(&record.output.after, &id)),
        );
        let reason = format!("nothing places it any more, but its output stays, because {cause}");
        kept.insert(id, Leaving { reason, seal });
    }
    objects.extend(staying);
    kept
}
