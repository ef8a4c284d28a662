//! `overrides/<site id>/<deployment name>/`: what one site needs differently.
//!
//! Overrides are applied last, to the objects as the cluster sees them, and so outlive upgrades.

use std::collections::BTreeMap;

use kweave_merge::Source;
use nephio::annotations::{APPLY, APPROVE, Approve, EXPAND};
use nephio::{Area, Kinds};
use sdk::{Finding, Identity, Resource, Result, path};

/// The resources in `overrides/`, by their file's path from there.
#[derive(Clone, Default)]
pub struct Overrides(BTreeMap<String, Vec<Resource>>);

/// What becomes of a patch that finds no object.
#[derive(Clone, Copy, PartialEq)]
pub enum WithoutTarget {
    Fails,
    /// For a caller that does not have all of the objects.
    IsPassedOver,
}

impl Overrides {
    /// `resources` lie below `directory`, in the order of their positions.
    pub fn new(directory: &str, resources: Vec<Resource>) -> Self {
        let mut files: BTreeMap<String, Vec<Resource>> = BTreeMap::new();
        for resource in resources.into_iter().filter(|resource| !resource.identity().is_kptfile()) {
            let file = path::below(directory, resource.file()).unwrap_or_default();
            files.entry(file.into()).or_default().push(resource);
        }
        Self(files)
    }

    /// Those of a deployment, or of all deployments of a site, with their paths from `overrides/`.
    pub fn files_of<'o>(
        &'o self,
        id: &str,
    ) -> impl Iterator<Item = (&'o String, &'o Vec<Resource>)> + use<'o> {
        // `0` is the character after `/`.
        self.0.range(format!("{id}/")..format!("{id}0"))
    }

    /// Those of a deployment, in the order in which they are applied.
    pub fn of<'o>(&'o self, id: &str) -> impl Iterator<Item = &'o Resource> + use<'o> {
        self.files_of(id).flat_map(|(_, resources)| resources)
    }

    pub fn has_any(&self, id: &str) -> bool {
        !self.0.is_empty() && self.of(id).next().is_some()
    }

    pub fn files(&self) -> impl Iterator<Item = (&String, &Vec<Resource>)> {
        self.0.iter()
    }
}

/// Whether the override takes its object off the cluster.
pub fn is_deletion(resource: &Resource) -> bool {
    resource.root().text_at(&["$patch"]) == Ok(Some("delete"))
}

/// Applies a deployment's `overrides`, which lie in `from`, to its `objects`, which lie in `to`.
pub fn apply<'o>(
    overrides: impl IntoIterator<Item = &'o Resource>,
    (from, to): (&str, &str),
    objects: &mut Vec<Resource>,
    without_target: WithoutTarget,
) -> Result<()> {
    let mut displaced = Vec::new();
    for written in overrides.into_iter().filter(|written| !written.is_local()) {
        check(written)?;
        let source = Source::standalone(written)?;
        let is_patch = source.is_patch() || is_deletion(written);
        match source.target_among(objects)? {
            Some(place) if is_deletion(written) => displaced.push((objects.remove(place), written)),
            Some(place) if written.is_encrypted() => {
                displaced.push((objects.remove(place), written));
                objects.push(written.copy()?);
            }
            Some(place) if objects[place].is_encrypted() => {
                return Err(written.error(
                    "its target is encrypted, and SOPS could not decrypt it after an edit; override it whole, with an encrypted file",
                ));
            }
            Some(place) => objects[place] = source.merged_into(&objects[place])?,
            None if !is_patch => objects.push(written.copy()?),
            None if without_target == WithoutTarget::IsPassedOver => {}
            None => return Err(no_target(written, source.identity(), objects)),
        }
    }
    // SOPS signs a file as a whole, so an encrypted one can neither lose an object nor gain one.
    for (gone, written) in displaced.iter().filter(|(gone, _)| gone.is_encrypted()) {
        if let Some(left) = objects.iter().find(|object| object.file() == gone.file()) {
            return Err(written.error(format!(
                "its target shares an encrypted file with {}, which SOPS could not decrypt without it; override both",
                left.identity()
            )));
        }
    }
    move_added((from, to), objects);
    Ok(())
}

/// Refuses what would be ignored in silence, since overrides come after preparation and approval's policy.
fn check(written: &Resource) -> Result<()> {
    let fault = if written.identity().is_intent() && !written.get(&APPLY)? {
        "an override speaks of objects as the cluster sees them, and this kind reaches no cluster; \
         `kweave show` prints the objects, and a Placement can merge this resource"
    } else if written.get(&EXPAND)? {
        "an override is for one site, and its expressions are not expanded; write the values themselves"
    } else if written.get(&APPROVE)? == Approve::Manual {
        "an override is approved as its deployment is; put `Manual` into the template, or into a Placement's merge"
    } else {
        return Ok(());
    };
    Err(written.error(fault))
}

/// Gives the objects that still lie in `from` a file of the same name in `to`. Where that would join an
/// encrypted file and another, it is in a subdirectory.
fn move_added((from, to): (&str, &str), objects: &mut [Resource]) {
    let (added, own): (Vec<_>, Vec<_>) =
        objects.iter_mut().partition(|object| path::below(from, object.file()).is_some());
    for object in added {
        let mut name = path::below(from, object.file()).unwrap_or_default().to_owned();
        let is_taken = |name: &str| {
            let file = path::join(to, name);
            own.iter().any(|other| other.file() == file && (other.is_encrypted() || object.is_encrypted()))
        };
        while is_taken(&name) {
            name = path::join(Area::Overrides.directory(), &name);
        }
        *object = object.clone().with_path(path::join(to, &name));
    }
}

/// The error for a patch that looks for `wanted` among `objects`, and does not find it.
pub fn no_target(patch: &Resource, wanted: &Identity, objects: &[Resource]) -> Finding {
    let distance = |found: &&Identity| {
        let names = strsim::osa_distance(&found.name, &wanted.name);
        (strsim::osa_distance(&found.kind, &wanted.kind), names, found.namespace != wanted.namespace)
    };
    let nearest =
        objects.iter().map(Resource::identity).filter(|found| !found.is_intent()).min_by_key(distance);
    let help = nearest.map(|nearest| format!("; the nearest is {nearest}")).unwrap_or_default();
    patch.error(format!(
        "this patch has no target, since the deployment has no {wanted}{help}. Correct it, or remove it"
    ))
}
