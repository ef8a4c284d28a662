//! Conflicts in `deployments/`: tells what two branches generated from what a person edited.

use foldhash::HashSet;
use nephio::annotations::INPUTS_DIGEST;
use sdk::{Report, Resource, Result, path};

use super::{ByDirectory, Conflict, Recovery, as_new};
use crate::fleet::{Package, approval};

/// A deployment that has conflicts, or whose data are not what was prepared.
struct Suspect<'c> {
    /// With every conflict resolved for that side.
    ours: Package,
    theirs: Package,
    conflicts: Vec<&'c Conflict>,
}

/// A deployment in the revisions of a merge.
#[derive(Default)]
struct Versions {
    ours: Option<Package>,
    theirs: Option<Package>,
    result: Option<Package>,
}

impl Recovery<'_> {
    pub(super) fn settle_deployments(
        &self,
        area: &str,
        conflicts: Vec<&Conflict>,
        resources: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let suspects = suspects(area, conflicts, resources);
        let mut versions = self.versions(area, &suspects);
        let mut settled = ByDirectory::new();
        for (directory, suspect) in suspects {
            let versions = versions.remove(&directory).unwrap_or_default();
            let mut approved = approval::approved_subjects(&suspect.theirs).unwrap_or_default();
            let mut package = if let Some(side) = versions.generated_side(&suspect) {
                for side in versions.theirs.iter().chain(&versions.ours) {
                    approved.extend(approval::approved_subjects(side)?);
                }
                Package::new(side.id.clone(), directory.clone(), as_new(&side.resources)?)
            } else if suspect.conflicts.is_empty() {
                continue;
            } else if suspect.is_safe_to_take_ours() || (self.is_reset)(&suspect.ours.id) {
                suspect.ours
            } else {
                suspect.refuse(report);
                continue;
            };
            approval::remember(&mut package, &approved)?;
            settled.insert(directory, package);
        }
        resources.retain(|resource| {
            !path::ancestors(resource.file()).any(|directory| settled.contains_key(directory))
        });
        resources.extend(settled.into_values().flat_map(|package| package.resources));
        Ok(())
    }

    fn versions(&self, area: &str, suspects: &ByDirectory<Suspect>) -> ByDirectory<Versions> {
        let mut versions = ByDirectory::<Versions>::new();
        if suspects.is_empty() {
            return versions;
        }
        let Some(merge) = self.history.merge() else { return versions };
        let is_wanted = |file: &str| path::ancestors(file).any(|directory| suspects.contains_key(directory));
        let [mut ours, mut theirs, result] = [merge.ours, merge.theirs, merge.result]
            .map(|revision| packages(area, &self.history.read(&revision, &[area], &is_wanted), []));
        for (directory, result) in result {
            let (ours, theirs) = (ours.remove(&directory), theirs.remove(&directory));
            versions.insert(directory, Versions { ours, theirs, result: Some(result) });
        }
        versions
    }
}

fn is_as_generated(package: &Package) -> bool {
    package.is_placed() == Ok(true) && package.differs_from_prepared() == Ok(false)
}

impl Versions {
    /// One side whole, if neither has a hand edit and nobody has made one since Git merged them.
    fn generated_side(&self, suspect: &Suspect) -> Option<&Package> {
        let is_untouched = self.result.as_ref()?.data_digest() == suspect.ours.data_digest();
        // Git leaves the name of an earlier operation's revision behind, so check that this is the one.
        let inputs = [&suspect.ours, &suspect.theirs].map(|side| side.recorded(INPUTS_DIGEST));
        let is_this_merge = inputs[0] == inputs[1]
            || self.theirs.as_ref().is_some_and(|side| side.recorded(INPUTS_DIGEST) == inputs[1]);
        let are_generated = self.ours.iter().chain(&self.theirs).all(is_as_generated);
        self.ours.as_ref().or(self.theirs.as_ref()).filter(|_| is_untouched && is_this_merge && are_generated)
    }
}

impl Suspect<'_> {
    fn is_safe_to_take_ours(&self) -> bool {
        let is_readable = |conflict: &&Conflict| conflict.ours.is_some() && conflict.theirs.is_some();
        self.conflicts.iter().all(|conflict| conflict.is_in_records_alone())
            || (self.conflicts.iter().all(is_readable)
                && is_as_generated(&self.ours)
                && is_as_generated(&self.theirs))
    }

    fn refuse(&self, report: &mut Report) {
        let advice = if self.ours.is_placed() == Ok(true) && self.theirs.is_placed() == Ok(true) {
            format!(
                "the deployment was edited by hand, so resolve it, or give up the edit with `kweave reset {}`",
                self.ours.id
            )
        } else {
            "resolve it, since this deployment is written by hand or detached".into()
        };
        for conflict in self.conflicts.iter().filter(|conflict| !conflict.is_in_records_alone()) {
            report.add(conflict.error(&advice));
        }
    }
}

fn suspects<'c>(
    area: &str,
    conflicts: Vec<&'c Conflict>,
    resources: &[Resource],
) -> ByDirectory<Suspect<'c>> {
    let all = packages(area, resources, conflicts.iter().map(|conflict| conflict.file.as_str()));
    let mut suspects: ByDirectory<_> = all
        .into_iter()
        .map(|(directory, ours)| (directory, Suspect { theirs: ours.clone(), ours, conflicts: Vec::new() }))
        .collect();
    for conflict in conflicts {
        let directory = path::ancestors(&conflict.file).find(|directory| suspects.contains_key(*directory));
        if let Some(suspect) = directory.and_then(|directory| suspects.get_mut(directory)) {
            suspect.theirs.resources.retain(|resource| resource.file() != conflict.file);
            suspect.theirs.resources.extend(conflict.theirs.iter().flatten().cloned());
            suspect.conflicts.push(conflict);
        }
    }
    suspects.retain(|_, suspect| {
        !suspect.conflicts.is_empty() || suspect.ours.differs_from_prepared() == Ok(true)
    });
    suspects
}

/// The packages in `area`. A directory with one of `more_files` is one too, even if it has no resource.
fn packages<'a>(
    area: &str,
    resources: &'a [Resource],
    more_files: impl IntoIterator<Item = &'a str> + Clone,
) -> ByDirectory<Package> {
    let inside = || resources.iter().filter(|resource| path::below(area, resource.file()).is_some());
    let occupied: HashSet<_> =
        inside().map(Resource::file).chain(more_files.clone()).map(path::directory).collect();
    let mut packages = ByDirectory::new();
    let files = inside().map(|resource| (resource.file(), Some(resource)));
    for (file, resource) in files.chain(more_files.into_iter().map(|file| (file, None))) {
        let holders =
            path::ancestors(file).filter(|holder| holder.len() > area.len() && occupied.contains(holder));
        let directory = holders.last().unwrap_or(path::directory(file));
        let id = path::below(area, directory).unwrap_or_default().into();
        let package = Package::new(id, directory.into(), Vec::new());
        packages.entry(directory.to_owned()).or_insert(package).resources.extend(resource.cloned());
    }
    packages
}
