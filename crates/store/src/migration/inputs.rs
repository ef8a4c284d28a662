//! The digests of what deployments, provisioned sites and plugins' results were made from. Each that
//! is current becomes the present version's, so that nothing is generated anew and no program runs again.

use fleet::place::{self, Child, MARK_KIND};
use fleet::topology::states_topology;
use fleet::{Fleet, FleetState, Package, follow, prepare};
use foldhash::HashSet;
use nephio::Area;
use nephio::annotations::{INPUTS_DIGEST, PREPARED_FROM};
use sdk::{GROUP, Report, Result};
use yaml::{Change, Digest};

use super::{digests, old_digest};
use crate::annotations::{self, stamp};

/// A mark's digest has no prefix, and differs between the versions only where a spelling is unusual.
pub fn may_have_old_marks(fleet: &Fleet) -> bool {
    let mut provisioned = fleet.sites.entries().iter().filter(|site| place::provisioner_of(site).is_some());
    provisioned.any(|site| digests::of_entry(site) != site.digest())
}

pub fn migrate(state: &mut FleetState, is_old_fleet: bool, report: &mut Report) -> Result<()> {
    // Rewriting a mark changes its site, which is an input too. So first see what is current.
    let current: HashSet<_> =
        children(state).into_iter().filter(|child| is_current(child, state)).map(|child| child.id).collect();
    let fleet = &state.fleet;
    let old_surroundings = |package: &Package, area| {
        digests::of_surroundings(&prepare::sites_concerned(package, area, fleet), fleet)
    };
    let surroundings: Vec<_> = packages(state)
        .filter(|_| is_old_fleet)
        .map(|(area, package)| old_surroundings(package, area))
        .collect();

    migrate_marks(state)?;
    let mut migrated = Vec::new();
    for ((area, package), old) in packages(state).zip(surroundings) {
        let mut package = with_present_fingerprints(package, area, old, &state.fleet)?;
        annotations::write(&mut package, report)?;
        migrated.push((area, package));
    }
    for (area, package) in migrated {
        let place = if area == Area::Topologies {
            state.fleet.topologies.get_mut(&package.id)
        } else {
            state.deployment_mut(&package.id)
        };
        place.into_iter().for_each(|place| *place = package.clone());
    }
    for child in children(state) {
        let Some(package) = state.deployment_mut(&child.id) else { continue };
        let (is_old, seems_current) =
            (old_digest(package, INPUTS_DIGEST).is_some(), follow::is_current(package, &child));
        if current.contains(&child.id) && (is_old || !seems_current) {
            package.state.inputs = Some(child.inputs_digest());
        } else if is_old && package.state.inputs == Some(child.inputs_digest()) {
            // The inputs have been respelt, and the old digest must not pass for theirs.
            package.state.inputs = Some(digests::in_order(package.state.inputs));
        } else {
            continue;
        }
        let text = package.state.inputs.map(stamp);
        super::approvals::set_text(package, INPUTS_DIGEST, text.as_deref())?;
    }
    Ok(())
}

fn packages(state: &FleetState) -> impl Iterator<Item = (Area, &Package)> {
    let topologies = state.fleet.topologies.values().map(|package| (Area::Topologies, package));
    topologies.chain(state.deployments().map(|package| (Area::Deployments, package)))
}

/// What the Placements ask for as they are stored. Their faults are reported when the fleet is planned.
fn children(state: &FleetState) -> Vec<Child> {
    let parents = packages(state).filter(|(_, package)| states_topology(package));
    parents
        .flat_map(|(area, package)| {
            place::children_of(package, area, &[], &state.fleet, &mut Report::default()).children
        })
        .collect()
}

fn is_current(child: &Child, state: &FleetState) -> bool {
    let Some(package) = state.deployment(&child.id) else { return false };
    let Some(old) = old_digest(package, INPUTS_DIGEST) else { return follow::is_current(package, child) };
    let is_respelt = || {
        let generated = child.resources(&package.directory, &mut Report::default()).unwrap_or_default();
        digests::is_respelt(&package.resources, &generated)
    };
    old == digests::of_inputs(child, &state.fleet) && !is_respelt()
}

fn migrate_marks(state: &mut FleetState) -> Result<()> {
    let (fleet, unseen) = (&state.fleet, &mut Report::default());
    let parents = packages(state).filter(|(_, package)| states_topology(package));
    let wanted: Vec<_> =
        parents.flat_map(|(_, package)| place::provisionings(package, fleet, unseen)).collect();
    let mut sites = Vec::new();
    for wanted in
        wanted.iter().filter(|wanted| wanted.recorded_digest(fleet) == Some(digests::of_provisioning(wanted)))
    {
        let Some(mut site) = fleet.sites.get(&wanted.id).map(|entry| entry.package.clone()) else { continue };
        // The site is provisioned anew unless its mark has the present digest.
        let is_respelt = digests::is_respelt(&site.resources, &wanted.make(fleet, unseen)?.resources);
        let digest = if is_respelt { Digest::of_text("") } else { wanted.inputs_digest() };
        if wanted.recorded_digest(fleet) == Some(digest) {
            continue;
        }
        for mark in site.resources.iter_mut().filter(|resource| resource.is(GROUP, MARK_KIND)) {
            *mark = mark.edited(&Change::set(digest.to_string()).at(&["spec", "inputsDigest"]))?;
        }
        sites.push(site);
    }
    state.fleet.sites.insert(sites, &state.fleet.overlay, unseen);
    Ok(())
}

/// `old` is the digest that version 1 had for its surroundings.
fn with_present_fingerprints(package: &Package, area: Area, old: Digest, fleet: &Fleet) -> Result<Package> {
    let surroundings = prepare::surroundings(&prepare::sites_concerned(package, area, fleet), fleet);
    let mut package = package.clone();
    if package.state.validated == Some(digests::in_order([digests::of_data(&package), old])) {
        package.state.validated = Some(prepare::validation_digest(&package, surroundings));
    }
    for trigger in &mut package.resources {
        let is_program = matches!(
            nephio::Preparer::of(trigger, &fleet.settings)?,
            Some(nephio::Preparer::Plugin | nephio::Preparer::Pipeline)
        );
        if is_program
            && trigger.annotation(PREPARED_FROM)?.and_then(Digest::parse)
                == Some(digests::of_trigger(trigger, old))
        {
            let present = prepare::fingerprint_of_program(trigger, surroundings).to_string();
            trigger.annotate(&[(PREPARED_FROM, Some(&present))])?;
        }
    }
    Ok(package)
}
