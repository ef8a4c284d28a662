//! What the branch is to remember once a site, or the whole fleet, has been worked out.

use std::collections::BTreeMap;

use fleet::approval::needs_person;
use fleet::objects::seal_of;
use fleet::schedule::Proposal;
use fleet::state::Terms;
use fleet::topology::Topology;
use fleet::{Fleet, Package, SiteState};
use nephio::Settings;
use sdk::{Report, Result, path};

use crate::format::{Cause, DeploymentRecord, Hex, SiteRecord};

/// `old` is the record that the site was worked out from.
pub fn of_site(
    site: &SiteState,
    old: &SiteRecord,
    proposals: &[Proposal],
    fleet: &Fleet,
) -> Result<SiteRecord> {
    let mut record = old.clone();
    for (name, revision) in &site.revisions {
        let id = path::join(&site.id, name);
        // What a schedule plugin adds, and a Namespace that only stays for others, are no deployments.
        if !site.deployments.contains_key(&id) && !record.deployments.contains_key(name) {
            continue;
        }
        let deployment = record.deployments.entry(name.clone()).or_default();
        if deployment.revision != Some(Hex(*revision)) {
            deployment.last_change = cause_of(&id, deployment, proposals, fleet);
            deployment.revision = Some(Hex(*revision));
        }
    }
    for (name, deployment) in &mut record.deployments {
        deployment.output.take_if(|_| site.record_of(name).is_none());
    }
    for (id, now) in site.records() {
        let (name, Some(package)) = (path::file_name(&id), site.deployments.get(&id)) else { continue };
        let was_shipped = now.is_scheduled() || site.ready.contains(&id);
        if !was_shipped && record.deployments.get(name).is_none_or(|deployment| deployment.output.is_none()) {
            continue;
        }
        let output = record.deployments.entry(name.into()).or_default().output.get_or_insert_default();
        output.set_output(&now.output);
        if was_shipped && !package.state.is_shell() {
            output.placement = package.state.placement.clone().filter(|_| package.state.is_placed());
            output.approve = own_policy(package)?.map(Into::into);
        }
    }
    Ok(record)
}

fn cause_of(id: &str, before: &DeploymentRecord, proposals: &[Proposal], fleet: &Fleet) -> Cause {
    let removal = Terms {
        objects: seal_of([]),
        replaces: before.revision.map_or_else(|| seal_of([]), |revision| revision.0),
    };
    let of_change = proposals
        .iter()
        .find(|proposal| proposal.deployment == id)
        .and_then(|proposal| proposal.approval.as_ref());
    let Some(file) = of_change.or_else(|| fleet.approval_files.as_ref()?.covering(id, removal)) else {
        return Cause::default();
    };
    let spec = &file.spec;
    Cause {
        approved_by: Some(spec.by.clone()),
        approved_at: Some(spec.time.clone()),
        reason: spec.reason.clone(),
        restored_from: None,
    }
}

/// The policy that holds for a deployment whatever the Fleet's `autoApprove` is.
fn own_policy(package: &Package) -> Result<Option<&'static str>> {
    let needs_person_if =
        |auto_approve| needs_person(package, &Settings { auto_approve, ..Settings::default() });
    Ok(if needs_person_if(true)? { Some("Manual") } else { (!needs_person_if(false)?).then_some("Auto") })
}

/// See [`Fleet::choices`]. `parents` are the deployments that hold Placements.
pub fn choices<'p>(
    fleet: &'p Fleet,
    parents: impl Iterator<Item = &'p Package>,
) -> Result<BTreeMap<String, String>> {
    let mut choices = BTreeMap::new();
    for package in fleet.topologies.values().chain(parents) {
        // A parent that could not be generated keeps what it chose before.
        if package.state.is_shell() {
            let directory = path::below(fleet.root(), &package.directory).unwrap_or_default();
            let own = fleet.choices.range(format!("{directory}/")..format!("{directory}0"));
            choices.extend(own.map(|(owner, site)| (owner.clone(), site.clone())));
        }
        for site in Topology::of(package, &mut Report::default()).iter().flat_map(|topology| &topology.sites)
        {
            choices.extend(
                site.chosen()?.map(|chosen| (fleet.owner_name(package, site.resource), chosen.to_owned())),
            );
        }
    }
    Ok(choices)
}
