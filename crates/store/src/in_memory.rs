//! Runs the engine on a fleet that is in memory whole.

use std::collections::{BTreeMap, BTreeSet};

use fleet::topology::states_topology;
use fleet::{Fleet, FleetState, Options, Package, SiteState, Steps, Store, Worked};
use sdk::{Report, Resource, Result};

/// Makes `state` what the fleet's functions would make of it, and spares writing that into resources.
pub fn forecast(state: &mut FleetState, options: &Options, report: &mut Report) -> Result<()> {
    // These are two runs because only the first finds the removals that the second may assume.
    for steps in [Steps::Prepare, Steps::Schedule] {
        if !report.has_errors() {
            work_out(state, &Options { steps, ..*options }, report)?;
        }
    }
    let packages = state.sites.values_mut().flat_map(|site| site.deployments.values_mut());
    report
        .findings
        .extend(packages.flat_map(|package| &mut package.resources).filter_map(Resource::take_refusal));
    Ok(())
}

pub(crate) fn work_out(state: &mut FleetState, options: &Options, report: &mut Report) -> Result<()> {
    let assumes_removals = options.assumes_approval && options.steps.schedules();
    let leaving = if assumes_removals { state.assume_removals() } else { Vec::new() };
    let stored = InMemory(std::mem::take(&mut state.sites));
    let (_, sites) = fleet::run(&mut state.fleet, &stored, options, report)?;
    state.sites =
        sites.into_iter().filter(|site| !site.is_empty()).map(|site| (site.id.clone(), site)).collect();
    // Their output is gone, and they still show that they await approval.
    leaving.into_iter().for_each(|package| state.put(package));
    Ok(())
}

/// By the site's ID.
struct InMemory(BTreeMap<String, SiteState>);

impl InMemory {
    fn packages(&self) -> impl Iterator<Item = &Package> {
        self.0.values().flat_map(|site| site.deployments.values())
    }
}

impl Store for InMemory {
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
