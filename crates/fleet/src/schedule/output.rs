//! `clusters/<site id>/`: who owns what is there, and which file each object goes in.

use foldhash::{HashMap, HashSet};
use nephio::Settings;
use nephio::annotations::DEPLOYMENT;
use sdk::{Finding, Identity, Resource, Result, path};
use yaml::Digest;

use super::Site;
use super::objects::Object;

/// Sorts first, so `kubectl apply -R` creates it first.
pub const SHARED: &str = "00-shared";

pub enum Found {
    Ours(Previous),
    Foreign(Resource),
}

/// An object that an earlier run wrote.
pub struct Previous {
    pub resource: Resource,
    owners: String,
    /// From its owner's directory; `None` in `00-shared`.
    file: Option<String>,
    pub digest: Digest,
}

impl Found {
    /// An object is ours if it has `owners`, and lies where we would put it for them.
    pub fn of(resource: Resource, owners: &str, clusters: &str) -> Result<Self> {
        let file = resource.file();
        let (first, file) =
            (owners.split(',').next().unwrap_or_default(), path::below(clusters, file).unwrap_or_default());
        let is_shared =
            path::below(path::directory(first), file).is_some_and(|file| path::directory(file) == SHARED);
        let file = path::below(first, file).map(str::to_owned);
        if first.is_empty() || (file.is_none() && !is_shared) {
            return Ok(Self::Foreign(resource));
        }
        let (owners, digest) = (owners.to_owned(), resource.digest_without(|key| key == DEPLOYMENT));
        Ok(Self::Ours(Previous { resource, owners, file, digest }))
    }
}

impl Previous {
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.owners.split(',')
    }

    /// The same object, kept for `owner`.
    pub fn kept_for(&self, owner: &str) -> Object {
        let (file, resource) = (self.file.clone(), self.resource.clone());
        Object { owner: owner.into(), file, resource, digest: self.digest, is_kept: true }
    }

    pub fn site(&self) -> &str {
        path::directory(self.owners.split(',').next().unwrap_or_default())
    }
}

/// What makes two objects the same one on a cluster. Those without a name are all different.
type Key<'a> = (&'a str, &'a str, &'a str, &'a str, Option<Digest>);

fn key_of(identity: &Identity, digest: Digest) -> Key<'_> {
    (
        identity.group(),
        &identity.kind,
        &identity.namespace,
        &identity.name,
        identity.name.is_empty().then_some(digest),
    )
}

impl Object {
    fn key(&self) -> Key<'_> {
        key_of(self.resource.identity(), self.digest)
    }
}

/// The last output of the deployments that wait. While any does, what a schedule plugin added and
/// no longer adds stays too, since it may have been for that one.
pub fn kept_objects(site: &Site, new: &[Object], settings: &Settings) -> Vec<Object> {
    if site.members.iter().all(|member| member.standing.is_scheduled()) {
        return Vec::new();
    }
    let is_scheduled: HashMap<_, _> =
        site.members.iter().map(|member| (&*member.package.id, member.standing.is_scheduled())).collect();
    let renewed: HashSet<_> = new.iter().map(Object::key).collect();
    let mut kept = Vec::new();
    for old in &site.previous {
        let waits = |owner: &&str| match is_scheduled.get(owner) {
            Some(is_scheduled) => !is_scheduled,
            None => {
                settings.plugins.iter().any(|plugin| plugin.name == path::file_name(owner))
                    && !renewed.contains(&key_of(old.resource.identity(), old.digest))
            }
        };
        kept.extend(old.owners().filter(waits).map(|owner| old.kept_for(owner)));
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
        let first = *first_seen.entry(object.key()).or_insert(object);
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
}

/// The site's resources in `directory`. An object that is there already, as it should be, is untouched.
pub fn lay_out(objects: &[Object], previous: &[Previous], directory: &str) -> Result<Vec<Written>> {
    let (mut groups, mut places): (Vec<Vec<&Object>>, _) = (Vec::new(), HashMap::default());
    for object in objects {
        match *places.entry(object.key()).or_insert(groups.len()) {
            place if place < groups.len() => groups[place].push(object),
            _ => groups.push(vec![object]),
        }
    }
    let previous: HashMap<_, _> =
        previous.iter().map(|old| (key_of(old.resource.identity(), old.digest), old)).collect();
    let write = |group: Vec<&Object>| {
        let mut owners: Vec<_> = group.iter().map(|object| &*object.owner).collect();
        owners.sort_unstable();
        owners.dedup();
        let (object, identity) = (group[0], group[0].resource.identity());
        let (place, name) = match (&object.file, &owners[..]) {
            (Some(file), [owner, ..]) if object.resource.is_encrypted() => {
                (path::file_name(owner), file.as_str())
            }
            _ if identity.is_namespace() => (SHARED, "0-namespaces.yaml"),
            _ if identity.is_crd() => (SHARED, "1-crds.yaml"),
            (Some(file), [owner]) => (path::file_name(owner), file.as_str()),
            _ => (SHARED, "2-objects.yaml"),
        };
        let (file, owners) = ([directory, place, name].join("/"), owners.join(","));
        let old = previous.get(&object.key()).filter(|old| old.resource.path() == Some(&file));
        let written = match old {
            // An encrypted file is signed as a whole, so it is written anew in its source's order.
            // Version 1 annotated it, which broke the signature.
            _ if object.resource.is_encrypted() => match old {
                Some(old) if object.is_kept || old.resource.digest() == object.resource.digest() => {
                    Ok(old.resource.clone())
                }
                _ => Ok(object.for_cluster(None)?.with_path(file)),
            },
            Some(old) if old.digest == object.digest && old.owners == owners => Ok(old.resource.clone()),
            Some(old) => old.resource.replaced_by(&object.for_cluster(Some(&owners))?),
            None => Ok(object.for_cluster(Some(&owners))?.with_path(file)),
        };
        written.map(|resource| Written { resource, owners })
    };
    groups.into_iter().map(write).collect()
}
