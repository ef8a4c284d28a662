//! Gives a site, or some of its deployments, the output that an earlier commit of the branch had.
//!
//! This happens before the engine sees the site. The Freeze that asks for it then keeps the engine's hands off.

use std::collections::BTreeSet;

use fleet::freeze::{Freeze, FreezeSpec};
use fleet::objects::{SHARED, seal_of};
use fleet::site::{Outputs, Previous};
use fleet::{Fleet, SiteState};
use nephio::Area;
use nephio::annotations::DEPLOYMENT;
use sdk::{Finding, Report, Resource, Result, path};
use yaml::Digest;

use crate::commit::{Commit, is_id, short};
use crate::format::{Cause, Hex, SiteRecord};
use crate::stored::{Blobs, Stored, git_fault};

/// A site's files and record while they are restored.
pub struct Restoring<'a> {
    pub id: &'a str,
    pub blobs: Blobs,
    pub record: SiteRecord,
    /// The IDs of the deployments whose output has changed.
    pub changed: BTreeSet<String>,
}

/// Stands for what a Freeze asks to be restored. `None` if it is no rollback.
pub fn digest_of(spec: &FreezeSpec) -> Option<Hex> {
    let named = spec.deployments.iter().map(|(name, commit)| format!("{name} {commit}"));
    spec.is_rollback().then(|| {
        Hex(Digest::of_all(spec.rollback.iter().cloned().chain(named).map(|text| Digest::of_text(&text))))
    })
}

impl Restoring<'_> {
    pub fn carry_out(&mut self, freeze: &Freeze, stored: &Stored, fleet: &Fleet) -> Result<()> {
        let before = self.state(stored, fleet)?;
        let whole = freeze.spec.rollback.iter().map(|commit| (None, commit));
        for (name, commit) in
            whole.chain(freeze.spec.deployments.iter().map(|(name, commit)| (Some(name.as_str()), commit)))
        {
            let then = earlier(commit, stored).and_then(|then| self.restore(name, &then, stored, fleet));
            then.map_err(|error| error.on(&freeze.resource))?;
        }

        let mut after = self.state(stored, fleet)?;
        let (old, new) = (before.outputs(fleet)?, after.outputs(fleet)?);
        let (old, new) = (old.seals(), new.seals());
        for (name, deployment) in &mut self.record.deployments {
            let id = path::join(self.id, name);
            if old.get(id.as_str()) == new.get(id.as_str()) {
                continue;
            }
            after.note_change(&id, new.get(id.as_str()).copied().unwrap_or_else(|| seal_of([])));
            deployment.revision = Some(Hex(after.revision_of(&id)));
            let restored_from = freeze.spec.deployments.get(name).or(freeze.spec.rollback.as_ref()).cloned();
            deployment.last_change =
                Cause { reason: freeze.spec.reason.clone(), restored_from, ..Cause::default() };
        }
        self.changed = after.ready;
        Ok(())
    }

    fn state(&self, stored: &Stored, fleet: &Fleet) -> Result<SiteState> {
        stored.state_of(self.id, Some(&self.record), self.blobs.parse(stored.branch)?.1, fleet)
    }

    /// Restores the deployment with this name, or with `None` all that kweave wrote for the site.
    fn restore(&mut self, name: Option<&str>, then: &Stored, stored: &Stored, fleet: &Fleet) -> Result<()> {
        let (old_blobs, old_record) =
            (then.cluster_files(self.id)?, then.site_record(self.id)?.unwrap_or_default());
        let old = then
            .state_of(self.id, Some(&old_record), old_blobs.parse(then.branch)?.1, fleet)?
            .outputs(fleet)?;
        let present = self.state(stored, fleet)?.outputs(fleet)?;
        if let Some(name) =
            name.filter(|name| old_record.deployments.get(*name).is_none_or(|found| found.output.is_none()))
        {
            return Err(format!("{}/{name} had no output at {}", self.id, then.commit.short()).into());
        }

        let own_directory = name.map(|name| fleet.directory_of(Area::Clusters, &path::join(self.id, name)));
        let files_of = |outputs: &Outputs| -> Vec<String> {
            let files = outputs.ours.iter().map(|object| object.resource.file());
            files
                .filter(|file| own_directory.as_ref().is_none_or(|own| path::below(own, file).is_some()))
                .map(Into::into)
                .collect()
        };
        files_of(&present).iter().for_each(|file| _ = self.blobs.read.remove(file));
        self.blobs
            .read
            .extend(files_of(&old).into_iter().map(|file| (file.clone(), old_blobs.read[&file].clone())));

        for restored in
            Vec::from_iter(self.record.deployments.keys().chain(old_record.deployments.keys()).cloned())
        {
            if name.is_none_or(|name| name == restored) {
                let output = old_record.deployments.get(&restored).and_then(|found| found.output.clone());
                self.record.deployments.entry(restored).or_default().output = output;
            }
        }
        name.map_or(Ok(()), |name| self.restore_shared(&path::join(self.id, name), &old, stored, fleet))
    }

    /// Has the deployment own the objects in `00-shared` that it owned then. What others own stays as it is.
    fn restore_shared(
        &mut self,
        deployment: &str,
        old: &Outputs,
        stored: &Stored,
        fleet: &Fleet,
    ) -> Result<()> {
        let (files, objects) = self.blobs.parse(stored.branch)?;
        let Outputs { ours, foreign: mut objects } =
            stored.state_of(self.id, Some(&self.record), objects, fleet)?.outputs(fleet)?;
        let (leftover, mut wanted) = (path::join(self.id, SHARED), Vec::from_iter(old.of(deployment)));
        for object in &ours {
            let mut owners: BTreeSet<_> =
                object.owners().filter(|owner| *owner != deployment && *owner != leftover).collect();
            let then = wanted.iter().position(|then| then.resource.identity() == object.resource.identity());
            let then = then.map(|place| wanted.remove(place));
            let is_in_own_directory =
                object.file.is_some() && object.owners().all(|owner| owner == deployment);
            let resource = match then {
                Some(then) if is_in_own_directory && then.file.is_some() => object.resource.clone(),
                // It has become shared since, or another's, and the restored file has it too.
                Some(then) if then.file.is_some() && owners.is_empty() => continue,
                Some(then)
                    if !owners.is_empty()
                        && (then.digest != object.digest || then.file.is_some() || object.file.is_some()) =>
                {
                    return Err(inseparable(deployment, object));
                }
                Some(then) => {
                    owners.insert(deployment);
                    owned_by(object.resource.replaced_by(&then.resource.copy()?)?, &owners)?
                }
                None if !object.owners().any(|owner| owner == deployment) => object.resource.clone(),
                // The engine drops a Namespace or CRD with this owner, unless other objects need it.
                None if owners.is_empty() => owned_by(object.resource.clone(), &[leftover.as_str()].into())?,
                None => owned_by(object.resource.clone(), &owners)?,
            };
            objects.push(resource);
        }
        for then in wanted {
            objects.push(owned_by(then.resource.copy()?, &[deployment].into())?);
        }
        let mut found = Report::default();
        for change in files.changes(&objects, &|_| Ok(()), &mut found) {
            match change.new {
                Some(bytes) => self.blobs.read.insert(change.path, bytes),
                None => self.blobs.read.remove(&change.path),
            };
        }
        found.errors().next().cloned().map_or(Ok(()), Err)
    }
}

fn owned_by(object: Resource, owners: &BTreeSet<&str>) -> Result<Resource> {
    object.annotated(&[(DEPLOYMENT, Some(&Vec::from_iter(owners.iter().copied()).join(",")))])
}

fn inseparable(deployment: &str, object: &Previous) -> Finding {
    Finding::error(format!(
        "{deployment} cannot go back alone, because its {} is now also that of {}; roll back the whole site",
        object.resource.identity(),
        object.owners
    ))
}

/// Only what the branch has had may come back. Any other commit would ship without approval.
fn earlier<'b>(commit: &str, stored: &Stored<'b>) -> Result<Stored<'b>> {
    let branch = stored.branch;
    if !is_id(commit) || !branch.git.is_ancestor(commit, &stored.commit.id).map_err(git_fault)? {
        let advice =
            if branch.is_shallow { "; this clone is shallow, so run `git fetch --unshallow`" } else { "" };
        return Err(format!(
            "{} is not an earlier commit of the branch {}{advice}",
            short(commit),
            branch.name
        )
        .into());
    }
    Stored::without_index(branch, Commit::read(&branch.git, commit).map_err(|error| format!("{error:#}"))?)
}
