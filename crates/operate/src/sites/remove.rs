//! Takes sites out of a fleet, and works out what the next render then does.

use std::collections::BTreeSet;

use foldhash::HashSet;
use sdk::{Report, Result};

use crate::Survey;
use fleet::place::provisioner_of;
use fleet::{FleetState, approval};

/// The IDs of the deployments that lose their site or their parent.
#[derive(Default)]
pub struct Removal {
    pub removed: Vec<String>,
    /// Removed once a person has approved that.
    pub needing_approval: Vec<String>,
    /// Removed once their sites are thawed.
    pub frozen: Vec<String>,
    /// Written or edited by hand, or detached, and so not removed.
    pub staying: Vec<String>,
    /// Not among the others: a Site that selects one site now selects another.
    pub added: Vec<String>,
}

/// If the fleet would not render without these sites, the report says why, as errors.
pub fn remove_sites(ids: &BTreeSet<String>, state: &mut FleetState, report: &mut Report) -> Result<Removal> {
    let (fleet, survey) = (&state.fleet, Survey::of(state));
    for id in ids {
        let owner = fleet.sites.get(id).and_then(|site| provisioner_of(site));
        let is_owner = |owner: &&str| {
            let mut stated = survey.parents.iter().flat_map(|parent| {
                parent.package.resources.iter().map(|resource| (parent.package, resource))
            });
            stated.any(|(package, site)| {
                site.identity().kind == "Site" && fleet.owner_name(package, site) == *owner
            })
        };
        if let Some(owner) = owner.filter(is_owner) {
            return Err(
                format!("the next render would provision {id} again; remove the Site {owner} first").into()
            );
        }
    }
    let wanted_before: BTreeSet<String> = survey.wanted().into_iter().map(Into::into).collect();
    let known_errors: HashSet<_> = survey.errors().map(ToString::to_string).collect();
    drop(survey);

    let kept = state.fleet.sites.packages().filter(|site| !ids.contains(&site.id)).cloned().collect();
    state.fleet.sites = Default::default();
    state.fleet.sites.insert(kept, &state.fleet.overlay, &mut Report::default());
    let (fleet, survey) = (&state.fleet, Survey::of(state));
    let wanted = survey.wanted();
    let is_leaving = |id: &str| wanted_before.contains(id) && !wanted.contains(id);
    for parent in survey.parents.iter().filter(|parent| !is_leaving(&parent.package.id)) {
        for error in parent.report.errors().filter(|error| !known_errors.contains(&error.to_string())) {
            report.add(error.clone().during("the fleet would no longer render"));
        }
    }

    let mut removal = Removal::default();
    for (site, package) in
        state.sites.values().flat_map(|site| site.deployments.values().map(move |package| (site, package)))
    {
        let has_lost_site = package.site_id().is_some_and(|site| ids.contains(site));
        if !has_lost_site && !is_leaving(&package.id) {
            continue;
        }
        let list = if !package.is_as_generated() || wanted.contains(&*package.id) {
            &mut removal.staying
        } else if fleet.is_frozen(&package.id) {
            &mut removal.frozen
        } else if approval::was_by_person(
            package,
            &fleet.settings,
            site.outputs(fleet)?.of(&package.id).next().is_some(),
        )? {
            &mut removal.needing_approval
        } else {
            &mut removal.removed
        };
        list.push(package.id.clone());
    }
    removal.added = wanted.iter().filter(|id| !wanted_before.contains(**id)).map(|&id| id.into()).collect();
    removal.added.sort_unstable();
    Ok(removal)
}
