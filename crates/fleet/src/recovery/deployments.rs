//! Merges in `deployments/`: tells what two branches generated from what a person edited.

use std::collections::BTreeSet;

use foldhash::HashSet;
use nephio::annotations::INPUTS_DIGEST;
use sdk::{Report, Resource, Result, path};

use super::lineage::Lineage;
use super::{ByDirectory, Conflict, History, Recovery, Settle, as_new};
use crate::reset::reset;
use crate::{Package, approval, hand_edit};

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
        let mut lineage = Lineage::new(self.history, area);
        if conflicts.is_empty() && !lineage.exists() {
            return Ok(());
        }
        let suspects = suspects(area, conflicts, resources);
        lineage.follow(suspects.keys().cloned().collect());
        let mut versions = self.versions(area, &suspects);
        let mut settled = ByDirectory::new();
        for (directory, suspect) in suspects {
            let versions = versions.remove(&directory).unwrap_or_default();
            let mut approved = approval::approved_subjects(&suspect.theirs).unwrap_or_default();
            let mut package = if let Some(side) = versions.generated_side(&suspect) {
                for side in versions.theirs.iter().chain(&versions.ours) {
                    approved.extend(approval::approved_subjects(side)?);
                }
                as_new_package(side)?
            } else if suspect.is_unedited(&mut lineage) {
                reset_if_mixed(suspect.ours)?
            } else if suspect.conflicts.is_empty() {
                continue;
            } else if suspect.needs_their_records(&mut lineage) {
                approved = approval::approved_subjects(&suspect.ours)?;
                as_new_package(&suspect.theirs)?
            } else if suspect.is_in_records_alone() || (self.is_reset)(&suspect.ours.id) {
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
        if suspects.values().all(|suspect| suspect.conflicts.is_empty()) {
            return versions;
        }
        let Some(merge) = self.history.merge() else { return versions };
        let directories = suspects.keys().cloned().collect();
        let [mut ours, mut theirs, result] = [merge.ours, merge.theirs, merge.result]
            .map(|revision| packages_at(self.history, &revision, area, &directories));
        for (directory, result) in result {
            let (ours, theirs) = (ours.remove(&directory), theirs.remove(&directory));
            versions.insert(directory, Versions { ours, theirs, result: Some(result) });
        }
        versions
    }
}

fn as_new_package(package: &Package) -> Result<Package> {
    Ok(Package::new(package.id.clone(), package.directory.clone(), as_new(&package.resources)?))
}

fn reset_if_mixed(mut package: Package) -> Result<Package> {
    if package.differs_from_prepared()? {
        reset(&mut package)?;
    }
    Ok(package)
}

impl Versions {
    /// One side whole, if neither has a hand edit and nobody has made one since Git merged them.
    fn generated_side(&self, suspect: &Suspect) -> Option<&Package> {
        let is_untouched = self.result.as_ref()?.data_digest() == suspect.ours.data_digest();
        // Git leaves the name of an earlier operation's revision behind, so check that this is the one.
        let inputs = [&suspect.ours, &suspect.theirs].map(|side| side.recorded(INPUTS_DIGEST));
        let is_this_merge = inputs[0] == inputs[1]
            || self.theirs.as_ref().is_some_and(|side| side.recorded(INPUTS_DIGEST) == inputs[1]);
        let are_generated = self.ours.iter().chain(&self.theirs).all(Package::is_as_generated);
        self.ours.as_ref().or(self.theirs.as_ref()).filter(|_| is_untouched && is_this_merge && are_generated)
    }
}

impl Suspect<'_> {
    fn is_unedited(&self, lineage: &mut Lineage) -> bool {
        let sides = [&self.ours, &self.theirs];
        if sides.iter().any(|side| side.is_placed() != Ok(true)) {
            return false;
        }
        if self.conflicts.is_empty() {
            return lineage.is_unedited(&self.ours);
        }
        self.conflicts.iter().all(|conflict| conflict.ours.is_some() && conflict.theirs.is_some())
            && sides.iter().all(|side| lineage.is_unedited_side(side) == Some(true))
    }

    fn is_in_records_alone(&self) -> bool {
        self.conflicts.iter().all(|conflict| conflict.is_in_records_alone())
    }

    /// Whether their hand edit gave the data that we generated, so that our records would hide it.
    fn needs_their_records(&self, lineage: &mut Lineage) -> bool {
        self.is_in_records_alone()
            && self.ours.is_as_generated()
            && lineage.is_unedited_side(&self.theirs) == Some(false)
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
    let conflicted: HashSet<_> =
        conflicts.iter().flat_map(|conflict| path::ancestors(&conflict.file)).collect();
    let suspects = yaml::parallel::map(all, |(directory, ours)| {
        let is_suspect = conflicted.contains(directory.as_str()) || is_newly_different(&ours) == Ok(true);
        is_suspect.then(|| (directory, Suspect { theirs: ours.clone(), ours, conflicts: Vec::new() }))
    });
    let mut suspects: ByDirectory<_> = suspects.into_iter().flatten().collect();
    for conflict in conflicts {
        let directory = path::ancestors(&conflict.file).find(|directory| suspects.contains_key(*directory));
        if let Some(suspect) = directory.and_then(|directory| suspects.get_mut(directory)) {
            suspect.theirs.resources.retain(|resource| resource.file() != conflict.file);
            suspect.theirs.resources.extend(conflict.theirs.iter().flatten().cloned());
            suspect.conflicts.push(conflict);
        }
    }
    suspects
}

/// The history is not asked again about a hand edit that a render has confirmed for these very data.
fn is_newly_different(package: &Package) -> Result<bool> {
    Ok(package.differs_from_prepared()? && !hand_edit::is_confirmed_for_data(package)?)
}

/// Those of `directories` that a revision has.
pub(super) fn packages_at(
    history: &dyn History,
    revision: &str,
    area: &str,
    directories: &BTreeSet<String>,
) -> ByDirectory<Package> {
    let is_wanted = |file: &str| path::ancestors(file).any(|directory| directories.contains(directory));
    packages(area, &history.read(revision, &[area], &is_wanted), [])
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
