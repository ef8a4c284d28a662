//! Approval of a deployment's data.
//!
//! An approval names its subject, and holds only while that is the present one. A generated
//! deployment that waits names its subject in advance, so that setting `approved: "true"` approves
//! that and nothing later. `schedule::gate` then checks the approval against the objects themselves.

use nephio::Settings;
use nephio::annotations::{APPROVE, Approve};
use sdk::Result;
use yaml::{Digest, Digester};

use crate::model::Fleet;
use crate::objects::source_of;
use crate::package::Package;
use crate::record::Record;
use crate::state::{Approval, Subject, Terms};

/// How many superseded approvals a deployment remembers.
const MOST_EARLIER: usize = 4;

/// Whether only a person can approve it.
pub fn needs_person(package: &Package, settings: &Settings) -> Result<bool> {
    let mut has_manual = false;
    for resource in &package.resources {
        has_manual |= resource.get(&APPROVE)? == Approve::Manual;
    }
    let policy = package.deployment_resource().map_or(Ok(Approve::Default), |found| found.get(&APPROVE))?;
    Ok(has_manual || (!settings.auto_approve && policy == Approve::Default))
}

/// What an approval would be of now: the package's data, or its removal.
pub fn present_data(package: &Package) -> Digest {
    if package.state.is_removed {
        Digester::default().text("removal").text(&package.id).finish()
    } else {
        package.data_digest()
    }
}

/// Whether it is approved as it is now.
pub fn holds(package: &Package) -> bool {
    let approval = &package.state.approval;
    approval.is_given && (approval.subject.is_none() || approval.is_about(present_data(package)))
}

/// The present data, with the terms that were named for them.
fn present_subject(package: &Package) -> Subject {
    let data = present_data(package);
    package.state.approval.subject.filter(|subject| subject.data == data).unwrap_or(data.into())
}

/// Approves it as it is now.
pub fn grant(package: &mut Package) {
    let subject = present_subject(package);
    give(&mut package.state.approval, subject);
}

/// Approves it as it is now, on these terms.
pub fn grant_on(package: &mut Package, terms: Option<Terms>) {
    let data = present_data(package);
    give(&mut package.state.approval, Subject { data, terms });
}

pub fn give(approval: &mut Approval, subject: Subject) {
    *approval = Approval { is_given: true, subject: Some(subject), earlier: Vec::new(), used: approval.used };
}

/// Marks it as not approved, and names the subject that a person would approve.
pub fn withhold(package: &mut Package, subject: Option<Subject>) {
    (package.state.approval.is_given, package.state.approval.subject) = (false, subject);
}

/// Binds a new approval of a prepared package before that is prepared again, so that it does not
/// cover data that nobody has seen.
pub fn bind(package: &mut Package) {
    let state = &package.state;
    if state.is_prepared && state.approval.is_given && state.approval.subject.is_none() {
        grant(package);
    }
}

pub fn mark_for_removal(package: &mut Package) {
    if !package.state.is_removed {
        let approved = approved_subjects(package);
        remember(&mut package.state.approval, &approved);
        package.state.is_removed = true;
    }
    withhold(package, Some(present_data(package).into()));
}

/// Takes back a pending removal. An approval that the package has now is one of that removal.
pub fn cancel_removal(package: &mut Package) {
    if std::mem::take(&mut package.state.is_removed) {
        withhold(package, None);
    }
}

/// The data that have been approved, newest first, whatever its data are now.
pub fn approved_subjects(package: &Package) -> Vec<Subject> {
    let approval = &package.state.approval;
    let present = if approval.is_given && !package.state.is_removed { approval.subject } else { None };
    present.into_iter().chain(approval.earlier.iter().copied()).collect()
}

/// Keeps approvals of other data, so that they hold again if those data come back.
pub fn remember(approval: &mut Approval, subjects: &[Subject]) {
    let mut kept: Vec<Subject> = Vec::new();
    for subject in subjects.iter().chain(&approval.earlier) {
        if kept.len() < MOST_EARLIER && kept.iter().all(|other| other.data != subject.data) {
            kept.push(*subject);
        }
    }
    approval.earlier = kept;
}

/// What a deployment that is generated anew takes over from the one that it replaces. If the same
/// data come out, an approval holds again, and one that was taken back stays so.
pub fn inherited_from(predecessor: &Package, settings: &Settings) -> Result<Approval> {
    let mut approval = Approval::default();
    if needs_person(predecessor, settings)? {
        (approval.subject, approval.used) =
            (predecessor.state.approval.subject, predecessor.state.approval.used);
        remember(&mut approval, &approved_subjects(predecessor));
    }
    Ok(approval)
}

/// Grants, binds, restores or withdraws the approval of a package that has just been through preparation.
pub fn settle(package: &mut Package, record: Option<&Record>, fleet: &Fleet) -> Result<()> {
    let (subject, is_prepared) = (present_subject(package), package.state.is_prepared);
    let has_changed = !package.state.approval.is_about(subject.data);
    if !needs_person(package, &fleet.settings)? {
        if is_prepared {
            grant_on(package, None);
            return Ok(());
        }
    } else if holds(package) {
        grant(package);
        return Ok(());
    } else {
        let mut approved = approved_subjects(package);
        // Only a change restores an approval, so that a person can still take one back.
        if let Some(record) = record
            && has_changed
            && record.output.came_from(source_of(package, &fleet.settings)?)
        {
            approved.push(subject);
        }
        if let Some(&restored) = approved.iter().find(|earlier| earlier.data == subject.data && is_prepared) {
            give(&mut package.state.approval, restored);
            return Ok(());
        }
        remember(&mut package.state.approval, &approved);
    }
    let names_subject = package.state.placement.is_some() || !has_changed;
    withhold(package, names_subject.then_some(subject));
    Ok(())
}

/// Whether a person has approved it, now or in the form that is still on its cluster.
pub fn was_by_person(package: &Package, settings: &Settings, has_output: bool) -> Result<bool> {
    let approval = &package.state.approval;
    Ok(needs_person(package, settings)? && (approval.is_given || !approval.earlier.is_empty() || has_output))
}
