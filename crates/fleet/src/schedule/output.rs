//! `clusters/<site id>/`: which objects stay, and which file each object goes in.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use nephio::annotations::DEPLOYMENT;
use sdk::{Finding, Identity, Resource, Result, path};
use yaml::Digest;

use super::members::{Member, Site};
use crate::objects::{self, Object, SHARED, seal_of};
use crate::site::Previous;

/// What makes two objects the same one on a cluster. Those without a name are all different.
type Key<'a> = (objects::Key<'a>, Option<Digest>);

fn key_of(identity: &Identity, digest: Digest) -> Key<'_> {
    (objects::key_of(identity), identity.name.is_empty().then_some(digest))
}

fn key(object: &Object) -> Key<'_> {
    key_of(object.resource.identity(), object.digest)
}

/// The last output of the deployments that do not ship. What a schedule plugin added stays too, unless
/// the run `admits_additions`. Even then, what it no longer adds stays while a deployment waits, since
/// it may have been for that one.
pub fn kept_objects(
    site: &Site,
    new: &[Object],
    is_plugin: &dyn Fn(&str) -> bool,
    admits_additions: bool,
) -> Vec<Object> {
    let all_ship = site.members.iter().all(Member::ships);
    if all_ship && admits_additions {
        return Vec::new();
    }
    let renewed: HashSet<_> = new.iter().map(key).collect();
    let mut kept = Vec::new();
    for old in &site.previous {
        let stays = |owner: &&str| match site.member(owner) {
            Some(member) => !member.ships(),
            None if !admits_additions => is_plugin(owner),
            None => {
                !all_ship
                    && is_plugin(owner)
                    && !renewed.contains(&key_of(old.resource.identity(), old.digest))
            }
        };
        kept.extend(old.owners().filter(stays).map(|owner| old.kept_for(owner)));
    }
    kept
}

pub fn clash(first: &Object, second: &Object) -> Finding {
    let (other, file) = (&second.owner, second.resource.file());
    first.resource.error(format!(
        "{} and {other} ({file}) give this object to one site with different data; make them equal, or keep it in one of them",
        first.owner
    ))
}

/// A new object and a kept one that contradict each other. Two new ones that do are an error.
pub fn conflict(objects: &[Object]) -> Result<Option<(&Object, &Object)>> {
    let mut first_seen = HashMap::default();
    for object in objects {
        let first = *first_seen.entry(key(object)).or_insert(object);
        match (first.digest == object.digest, first.is_kept, object.is_kept) {
            (true, ..) | (_, true, _) => {}
            (false, false, true) => return Ok(Some((first, object))),
            (false, false, false) => return Err(clash(first, object)),
        }
    }
    Ok(None)
}

pub struct Written {
    pub resource: Resource,
    /// Joined by commas.
    pub owners: String,
    pub digest: Digest,
}

/// The site's resources in `directory`. An object that is there already, as it should be, is untouched.
pub fn lay_out(objects: &[Object], previous: &[Previous], directory: &str) -> Result<Vec<Written>> {
    let (mut groups, mut places): (Vec<Vec<&Object>>, _) = (Vec::new(), HashMap::default());
    for object in objects {
        match *places.entry(key(object)).or_insert(groups.len()) {
            place if place < groups.len() => groups[place].push(object),
            _ => groups.push(vec![object]),
        }
    }
    let mut earlier: HashMap<_, Vec<&Previous>> = HashMap::default();
    previous
        .iter()
        .for_each(|old| earlier.entry(key_of(old.resource.identity(), old.digest)).or_default().push(old));
    let mut written = Vec::with_capacity(groups.len());
    for group in groups {
        let mut owners: Vec<_> = group.iter().map(|object| &*object.owner).collect();
        owners.sort_unstable();
        owners.dedup();
        let earlier = earlier.get(&key(group[0])).map_or(&[][..], Vec::as_slice);
        // What is only kept stays as Git left it, even twice over or in an unusual file.
        let is_as_left = |old: &&Previous| old.owners().all(|owner| owners.contains(&owner));
        if group.iter().all(|object| object.is_kept) && earlier.iter().all(is_as_left) {
            written.extend(earlier.iter().map(|old| Written {
                resource: old.resource.clone(),
                owners: old.owners.clone(),
                digest: old.digest,
            }));
        } else {
            written.push(write(group[0], &owners, earlier, directory)?);
        }
    }
    Ok(written)
}

fn write(object: &Object, owners: &[&str], earlier: &[&Previous], directory: &str) -> Result<Written> {
    let identity = object.resource.identity();
    let (place, name) = match (&object.file, owners) {
        (Some(file), [owner, ..]) if object.resource.is_encrypted() => {
            (path::file_name(owner), file.as_str())
        }
        _ if identity.is_namespace() => (SHARED, "0-namespaces.yaml"),
        _ if identity.is_crd() => (SHARED, "1-crds.yaml"),
        (Some(file), [owner]) => (path::file_name(owner), file.as_str()),
        _ => (SHARED, "2-objects.yaml"),
    };
    let (file, owners) = ([directory, place, name].join("/"), owners.join(","));
    let resource = match earlier.iter().find(|old| old.resource.path() == Some(&file)) {
        Some(old)
            if object.resource.is_encrypted()
                && (object.is_kept || old.resource.digest() == object.resource.digest()) =>
        {
            old.resource.clone()
        }
        // An encrypted file is signed as a whole, so it is written anew in its source's order.
        _ if object.resource.is_encrypted() => object.for_cluster(None)?.with_path(file),
        Some(old) if old.digest == object.digest && old.resource.annotation(DEPLOYMENT)? == Some(&owners) => {
            old.resource.clone()
        }
        Some(old) => old.resource.replaced_by(&object.for_cluster(Some(&owners))?)?,
        None => object.for_cluster(Some(&owners))?.with_path(file),
    };
    Ok(Written { resource, owners, digest: object.digest })
}

/// The owners whose objects differ between two times, each with the digest of those that it has after.
pub fn changed_owners(before: &[Previous], after: &[Written]) -> BTreeMap<String, Digest> {
    let mut digests: BTreeMap<&str, [Vec<Digest>; 2]> = BTreeMap::new();
    let before = before.iter().map(|object| (0, &object.owners, object.digest));
    for (time, owners, digest) in before.chain(after.iter().map(|object| (1, &object.owners, object.digest)))
    {
        owners.split(',').for_each(|owner| digests.entry(owner).or_default()[time].push(digest));
    }
    let seals = digests.into_iter().map(|(owner, digests)| (owner, digests.map(seal_of)));
    seals
        .filter(|(_, [before, after])| before != after)
        .map(|(owner, [_, after])| (owner.into(), after))
        .collect()
}
