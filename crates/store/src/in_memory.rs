//! Runs the engine on a fleet that is in memory whole.

use std::collections::{BTreeMap, BTreeSet};

use fleet::topology::states_topology;
use fleet::{Fleet, FleetState, Options, Package, SiteState, Steps, Store, Worked};
use sdk::{Report, Resource, Result};

/// What the fleet's functions would make of `present`. It spares writing that into resources.
pub fn forecast(present: &FleetState, options: &Options, report: &mut Report) -> Result<FleetState> {
    let mut fleet = present.fleet.clone();
    // These are two runs because only the first finds the removals that the second may assume.
    let sites = run(&mut fleet, &present.sites, &Options { steps: Steps::Prepare, ..*options }, report)?;
    let mut state = FleetState { fleet, sites, loose: present.loose.clone() };
    if !report.has_errors() {
        work_out(&mut state, &Options { steps: Steps::Schedule, ..*options }, report)?;
    }
    let packages = state.sites.values_mut().flat_map(|site| site.deployments.values_mut());
    report
        .findings
        .extend(packages.flat_map(|package| &mut package.resources).filter_map(Resource::take_refusal));
    Ok(state)
}

pub(crate) fn work_out(state: &mut FleetState, options: &Options, report: &mut Report) -> Result<()> {
    let assumes_removals = options.assumes_approval && options.steps.schedules();
    let leaving = if assumes_removals { state.assume_removals() } else { Vec::new() };
    state.sites = run(&mut state.fleet, &state.sites, options, report)?;
    // Their output is gone, and they still show that they await approval.
    leaving.into_iter().for_each(|package| state.put(package));
    Ok(())
}

/// By ID.
type Sites = BTreeMap<String, SiteState>;

fn run(fleet: &mut Fleet, sites: &Sites, options: &Options, report: &mut Report) -> Result<Sites> {
    let (_, sites) = fleet::run(fleet, &InMemory(sites), options, report)?;
    Ok(sites.into_iter().filter(|site| !site.is_empty()).map(|site| (site.id.clone(), site)).collect())
}

struct InMemory<'s>(&'s Sites);

impl InMemory<'_> {
    fn packages(&self) -> impl Iterator<Item = &Package> {
        self.0.values().flat_map(|site| site.deployments.values())
    }
}

impl Store for InMemory<'_> {
    type Loaded = ();
    type Outcome = SiteState;

    fn sites(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    fn deployments(&self) -> BTreeSet<&str> {
        self.packages().map(|package| package.id.as_str()).collect()
    }

    fn parents(&self) -> BTreeSet<String> {
        self.packages().filter(|package| states_topology(package)).map(|package| package.id.clone()).collect()
    }

    fn load(&self, site: &str, _: &Fleet) -> Result<(SiteState, ())> {
        Ok((self.0.get(site).cloned().unwrap_or_else(|| SiteState::new(site)), ()))
    }

    fn finish(&self, worked: Worked, (): (), _: &mut Report) -> Result<SiteState> {
        Ok(worked.site)
    }
}
