//! Conflict markers in the files that kweave generates. Only the files speak here, never Git's history.
//!
//! A file with markers arrives as its "ours" side. Where the files prove that nobody's work is lost by
//! going on from there, the conflict is settled, and the run that follows writes the file anew. Any
//! other is left for a person: kweave never chooses between two sides' outputs or hand edits.

mod deployments;
mod open;
mod records;

use fleet::place::{DATA_DIGEST, MARK_KIND};
use foldhash::{HashMap, HashSet};
use nephio::annotations::DEPLOYMENT;
use nephio::{Area, Layout};
use sdk::{Conflict, GROUP, Report, Resource, Result, path};
use yaml::Change;

pub use self::open::{Conflicts, Unsettled};
use crate::ledger;

/// Settles what can be settled. A conflict in a file that a person wrote is an error in the report.
/// Those that stay open are noted among `resources`, until [`Unsettled::take`].
///
/// `is_reset` says whether the hand edits of the deployment with this ID are being given up.
pub fn settle(
    resources: &mut Vec<Resource>,
    conflicts: &[Conflict],
    is_reset: &dyn Fn(&str) -> bool,
    report: &mut Report,
) -> Result<()> {
    records::drop_repeats(resources)?;
    let mut left = conflicts.iter().map(records::without_repeats).collect::<Result<Vec<_>>>()?;
    if left.is_empty() {
        return Ok(());
    }
    let conflicted: HashSet<_> = conflicts.iter().map(|conflict| conflict.file.as_str()).collect();
    let fleets: Vec<_> =
        Layout::fleets_among(resources).into_iter().map(|place| resources[place].clone()).collect();
    for fleet in &fleets {
        let root = path::directory(fleet.file());
        let mut take = |is_taken: &dyn Fn(&Conflict) -> bool| {
            Vec::from_iter(left.extract_if(.., |conflict| is_taken(conflict)))
        };
        let is_in =
            |area: Area, conflict: &Conflict| path::below(&area.below(fleet), &conflict.file).is_some();

        let in_deployments = take(&|conflict| is_in(Area::Deployments, conflict));
        let deployments = deployments::settle(
            &Area::Deployments.below(fleet),
            &in_deployments,
            resources,
            is_reset,
            report,
        )?;
        let mut open = Conflicts { deployments, ..Conflicts::default() };
        for conflict in take(&|conflict| is_in(Area::Clusters, conflict) && owners_of(conflict).is_some()) {
            name_owners(&conflict, resources)?;
            let file = path::below(root, &conflict.file).unwrap_or_default();
            open.outputs.insert(file.into(), owners_of(&conflict).unwrap_or_default());
        }
        let in_ledger = take(&|conflict| conflict.file == path::join(root, ledger::FILE));
        let theirs = in_ledger.iter().flat_map(|conflict| conflict.theirs.iter().flatten()).next();
        open.has_ledger = !in_ledger.is_empty();
        open.note(root, theirs, resources)?;

        let provisioned = provisioned_twice(fleet, &conflicted, resources)?;
        take(&|conflict| {
            (is_in(Area::Topologies, conflict) && records::is_in_records_alone(conflict))
                || (sides(conflict).next().is_some()
                    && sides(conflict).all(|resource| {
                        resource.is(GROUP, "MetadataIndex") || fleet::sync::site_of(resource, root).is_some()
                    }))
                || (conflict.ours.is_some()
                    && path::ancestors(&conflict.file).any(|site| provisioned.contains(site)))
        });
    }
    for conflict in left {
        report.add(conflict.error("resolve it, since kweave settles conflicts only in what it generates"));
    }
    Ok(())
}

fn sides(conflict: &Conflict) -> impl Iterator<Item = &Resource> {
    conflict.ours.iter().chain(&conflict.theirs).flatten()
}

/// The deployments that the objects of a file in `clusters/` are there for. `None` if one of the
/// objects is not kweave's. An encrypted file names none, and the list is then empty.
fn owners_of(conflict: &Conflict) -> Option<Vec<String>> {
    // Git may take a deployment's file for this one under an earlier name, and offer it as a side.
    let (mut owned, mut owners) = (HashSet::default(), Vec::new());
    for object in sides(conflict) {
        let named = object.annotation(DEPLOYMENT).ok()?;
        if named.is_some() || object.is_encrypted() {
            owned.insert(object.identity());
        }
        owners.extend(named.into_iter().flat_map(|ids| ids.split(',')).map(String::from));
    }
    owners.sort_unstable();
    owners.dedup();
    (!owned.is_empty() && sides(conflict).all(|object| owned.contains(object.identity()))).then_some(owners)
}

/// Gives our side's objects the owners that only the other side names.
fn name_owners(conflict: &Conflict, resources: &mut [Resource]) -> Result<()> {
    let mut named = HashMap::default();
    for theirs in conflict.theirs.iter().flatten() {
        named.extend(theirs.annotation(DEPLOYMENT)?.map(|owners| (theirs.identity(), owners)));
    }
    if conflict.ours.iter().flatten().all(|ours| ours.annotation(DEPLOYMENT) != Ok(None)) {
        return Ok(());
    }
    for ours in resources.iter_mut().filter(|resource| resource.file() == conflict.file) {
        if let (None, Some(owners)) = (ours.annotation(DEPLOYMENT)?, named.get(ours.identity())) {
            ours.annotate(&[(DEPLOYMENT, Some(owners))])?;
        }
    }
    Ok(())
}

/// The directories of the sites that both sides have provisioned anew, as a conflict in the mark shows. Their mixed
/// lines are no hand edit, so each mark forgets its digests. A conflict in any other site comes from a hand edit.
fn provisioned_twice(
    fleet: &Resource,
    conflicted: &HashSet<&str>,
    resources: &mut [Resource],
) -> Result<HashSet<String>> {
    let (area, mut directories) = (Area::Sites.below(fleet), HashSet::default());
    for mark in resources.iter_mut().filter(|found| found.is(GROUP, MARK_KIND)) {
        if path::below(&area, mark.file()).is_some() && conflicted.contains(mark.file()) {
            let forgetting =
                Change::entries([("inputsDigest", Change::Remove), (DATA_DIGEST, Change::Remove)]);
            *mark = mark.edited(&forgetting.at(&["spec"]))?;
            directories.insert(path::directory(mark.file()).into());
        }
    }
    Ok(directories)
}
