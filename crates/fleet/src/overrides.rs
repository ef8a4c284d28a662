//! `overrides/<site id>/<deployment name>/`: what one site needs differently.
//!
//! Overrides are applied last, to the objects as the cluster sees them, and so outlive upgrades.

use std::collections::BTreeMap;

use kweave_merge::Source;
use nephio::Kinds;
use nephio::annotations::APPLY;
use sdk::{Finding, Identity, Resource, Result, path};

/// The resources in `overrides/`, by their file's path from there.
#[derive(Default)]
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
    for written in overrides.into_iter().filter(|written| !written.is_local()) {
        if written.identity().is_intent() && !written.get(&APPLY)? {
            return Err(written.error(
                "an override speaks of objects as the cluster sees them, and this kind reaches no cluster; \
                 `kweave show` prints the objects, and a Placement can merge this resource",
            ));
        }
        let source = Source::standalone(written)?;
        let is_patch = source.is_patch() || is_deletion(written);
        let own_file = || path::join(to, path::below(from, written.file()).unwrap_or_default());
        match source.target_among(objects)? {
            Some(place) if is_deletion(written) => _ = objects.remove(place),
            Some(place) if objects[place].is_encrypted() && !written.is_encrypted() => {
                return Err(written.error(
                    "its target is encrypted, and SOPS could not decrypt it after an edit; override it whole, with an encrypted file",
                ));
            }
            // SOPS signs a file as a whole, so an encrypted object joins no other file.
            Some(place) if written.is_encrypted() => objects[place] = written.copy()?.with_path(own_file()),
            Some(place) => objects[place] = source.merged_into(&objects[place])?,
            None if !is_patch => objects.push(written.copy()?.with_path(own_file())),
            None if without_target == WithoutTarget::IsPassedOver => {}
            None => return Err(no_target(written, source.identity(), objects)),
        }
    }
    Ok(())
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
