//! Where a deployment stands, by its own state and by what is on its cluster.

use sdk::{Result, path};
use yaml::Digest;

use crate::model::Fleet;
use crate::objects::{seal_of, source_of};
use crate::package::Package;
use crate::record::Record;
use crate::remedy::Remedy;
use crate::site::SiteState;
use crate::standing::{Phase, Standing};
use crate::{approval, prepare};

const MIXED: &str =
    "its objects in clusters/ are not the ones that were approved, so a merge or a person has changed them";

/// From the deployment alone. Whether its site can take it is decided while scheduling.
pub fn by_itself(package: &Package, fleet: &Fleet) -> Result<Standing> {
    let state = &package.state;
    Ok(if state.has_conflict {
        Standing::with_remedy(Phase::Diverged, "a merge conflict in it may hold a hand edit", Remedy::Reset)
    } else if state.is_removed && state.is_diverged {
        let cause = "nothing places it any more, but it was edited by hand";
        Standing::with_remedy(Phase::Diverged, cause, Remedy::Reset)
    } else if state.is_removed {
        let remedy = approving(fleet, Remedy::ApproveRemoval);
        Standing::with_remedy(Phase::AwaitingRemoval, "nothing places it any more", remedy)
    } else if let Some(failure) = &state.failure {
        Standing::new(Phase::Failed, failure.clone())
    } else if let Some(resource) = prepare::first_unprepared(package, fleet)? {
        let cause = format!("{} in {} is not prepared", resource.identity(), package.file_of(resource));
        Standing::new(Phase::AwaitingPreparation, cause)
    } else if !state.is_prepared {
        match &state.refusal {
            Some(refusal) => Standing::new(Phase::AwaitingPreparation, refusal.clone()),
            None => Standing::with_remedy(Phase::AwaitingPreparation, "it is not prepared", Remedy::Prepare),
        }
    } else if fleet.approval_files.is_some() && package.site_id().is_none() {
        once_approved(package)
    } else if !state.approval.is_given {
        let files = fleet.approval_files.as_ref().zip(state.approval.terms());
        if files.is_some_and(|(files, terms)| files.has_unused(&package.id, terms.replaces)) {
            outdated()
        } else {
            unapproved(fleet)
        }
    } else if !approval::holds(package) {
        let cause = "it has changed since it was approved";
        Standing::with_remedy(Phase::AwaitingApproval, cause, Remedy::ApproveAgain)
    } else {
        once_approved(package)
    })
}

fn approving(fleet: &Fleet, by_annotation: Remedy) -> Remedy {
    if fleet.approval_files.is_some() { Remedy::ApproveWithFile } else { by_annotation }
}

pub fn unapproved(fleet: &Fleet) -> Standing {
    Standing::with_remedy(Phase::AwaitingApproval, "it is not approved", approving(fleet, Remedy::Approve))
}

/// For a deployment whose approval file is of other objects than it gives.
fn outdated() -> Standing {
    let cause = "the objects that were approved cannot be made again, so its inputs have changed, or a plugin or chart \
                 gives another result each time";
    Standing::with_remedy(Phase::AwaitingApproval, cause, Remedy::ApproveWithFile)
}

pub fn once_approved(package: &Package) -> Standing {
    match package.site_id() {
        Some(_) => Standing::SCHEDULED,
        None => Standing::new(Phase::Unsited, "it has no site"),
    }
}

/// Whether a deployment that a person approves has other objects on its cluster than were approved.
/// `present` is the digest of those that it has, if it has any.
pub fn is_mixed(site: &SiteState, deployment: &str, present: Option<Digest>) -> bool {
    let is_present = |seal: Option<Digest>| seal == Some(present.unwrap_or_else(|| seal_of([])));
    let is_whole = |record: &Record| match record.output.seal {
        _ if record.other_side.as_ref().is_some_and(|other| is_present(other.seal)) => true,
        Some(_) => is_present(record.output.seal),
        // It was shipped while its approval was automatic, or not at all.
        None => present.is_none() || record.is_scheduled() || record.output.template.is_some(),
    };
    site.conflicted.contains(deployment) || !site.record_of(deployment).map_or(present.is_none(), is_whole)
}

/// What has happened to a deployment's output behind kweave's back.
#[derive(Clone, Copy, Default)]
pub struct Tampering {
    pub is_mixed: bool,
    pub has_broken_freeze: bool,
}

/// The standing as a person is told it. A deployment that has diverged, or that is frozen, is still
/// prepared and approved like any other, but that comes first.
pub fn shown(mut standing: Standing, package: &Package, tampering: Tampering, fleet: &Fleet) -> Standing {
    if tampering.is_mixed {
        standing = match standing.phase {
            Phase::Scheduled | Phase::AwaitingApproval => {
                Standing::with_remedy(Phase::AwaitingApproval, MIXED, Remedy::Approve)
            }
            _ => standing.also(MIXED),
        };
    }
    let is_diverged = package.state.is_diverged && package.state.is_placed();
    if is_diverged && !matches!(standing.phase, Phase::Diverged | Phase::Held | Phase::Failed) {
        let cause = "it was edited by hand, so it does not follow its changed inputs";
        standing = standing.behind(Phase::Diverged, cause, Some(Remedy::Reset));
    }
    if fleet.is_frozen(&package.id) { frozen(standing, tampering.has_broken_freeze) } else { standing }
}

pub fn frozen(standing: Standing, is_broken: bool) -> Standing {
    if is_broken {
        let cause = "its site is frozen, but the site's output has changed since";
        standing.behind(Phase::Frozen, cause, Some(Remedy::Refreeze))
    } else {
        standing.behind(Phase::Frozen, "its site is frozen", Some(Remedy::Thaw))
    }
}

/// Brings the site's record up to date with what has been done to its output since the last run.
pub fn detect_tampering(site: &mut SiteState, fleet: &Fleet) -> Result<()> {
    let mut by_person = Vec::new();
    for package in site.deployments.values() {
        by_person.extend(approval::needs_person(package, &fleet.settings)?.then(|| package.id.clone()));
    }
    by_person.extend(site.conflicted.iter().cloned());
    let outputs = if by_person.is_empty() { Default::default() } else { site.outputs(fleet)? };
    let seals = outputs.seals();
    for id in by_person {
        let present = seals.get(id.as_str()).copied();
        let mut is_mixed = is_mixed(site, &id, present) && !fleet.is_frozen(&id);
        if let Some(package) = site.deployments.get_mut(&id) {
            let present = present.unwrap_or_else(|| seal_of([]));
            let approval = &mut package.state.approval;
            approval.is_given &= approval.terms().is_none_or(|terms| terms.replaces == present);
            // Only the record is wrong if these are the very objects that its approved data give.
            is_mixed = is_mixed
                && (site.conflicted.contains(&id)
                    || !approval::holds(package)
                    || source_of(package, &fleet.settings)? != present);
        }
        if is_mixed || site.record_of(&id).is_some() {
            site.record
                .get_or_insert_default()
                .deployments
                .entry(path::file_name(&id).into())
                .or_default()
                .is_mixed = is_mixed;
        }
    }
    let has_broken_freeze = site.has_broken_freeze(fleet);
    if has_broken_freeze || site.record.is_some() {
        site.record.get_or_insert_default().has_broken_freeze = has_broken_freeze;
    }
    Ok(())
}
