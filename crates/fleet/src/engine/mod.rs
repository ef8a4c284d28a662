//! Plans a fleet, and then works out its sites one at a time, on all cores.

mod deployments;
mod nesting;

use std::collections::BTreeSet;

use nephio::Area;
use sdk::{Report, Result};

use crate::model::Fleet;
use crate::options::Options;
use crate::plan::Plan;
use crate::prepare::Setting;
use crate::schedule::{Proposal, Scheduler};
use crate::site::SiteState;
use crate::topology::states_topology;
use crate::validation;
use crate::{prune, repeats};

/// Where the generated half of a fleet lives.
pub trait Store: Sync {
    /// What [`Store::finish`] needs to know of a site as it was loaded.
    type Loaded;
    /// What is kept of a site once it is worked out.
    type Outcome: Send;

    /// The IDs of the sites that it has anything of.
    fn sites(&self) -> Vec<&str>;

    /// The IDs of the deployments whose files it has.
    fn deployments(&self) -> BTreeSet<&str>;

    /// The IDs of the deployments that it knows to hold Placements. If it misses one, the run starts over.
    fn parents(&self) -> BTreeSet<String>;

    /// Whether the site is to be worked out.
    fn wants(&self, _site: &str, _plan: &Plan, _fleet: &Fleet) -> bool {
        true
    }

    fn load(&self, site: &str, fleet: &Fleet) -> Result<(SiteState, Self::Loaded)>;

    /// Must not store anything yet: the run may still fail, or start over.
    fn finish(&self, worked: Worked, loaded: Self::Loaded, report: &mut Report) -> Result<Self::Outcome>;
}

/// A site as it is to be.
pub struct Worked<'a> {
    pub site: SiteState,
    /// What a person has approved in this run, or has yet to.
    pub proposals: Vec<Proposal>,
    pub plan: &'a Plan,
    pub fleet: &'a Fleet,
}

/// What one site tells the rest of the run.
#[derive(Default)]
struct Tally {
    /// The IDs of the deployments that count against `maxPrune`.
    pruned: Vec<String>,
    /// The IDs of the deployments that have turned out to hold Placements.
    unplanned_parents: Vec<String>,
    /// The IDs of its deployments, if anything was found about the site.
    with_findings: Vec<String>,
}

/// Gives the plan, and the outcome of each site that the store wants, in the order of their IDs. It has
/// failed if the report has errors afterwards. The fleet's topologies and provisioned sites are brought up to date.
pub fn run<S: Store>(
    fleet: &mut Fleet,
    store: &S,
    options: &Options,
    report: &mut Report,
) -> Result<(Plan, Vec<S::Outcome>)> {
    if options.steps.places() {
        nesting::check(fleet, &store.sites())?;
    }
    if options.steps.prepares() {
        report.findings.extend(crate::policies::faults(fleet));
    }
    let mut parents = store.parents();
    loop {
        let (mut found, mut plan) = (report.branch(), Plan::default());
        if options.steps.places() {
            let load = |site: &str, fleet: &Fleet| store.load(site, fleet).map(|(state, _)| state);
            let planned = Plan::of(fleet, &parents, &load, options, &mut found);
            plan = found.check(planned).unwrap_or_default();
            // A detached parent is a root, but the plan has only met it in its Placement's place.
            let roots =
                plan.parents().filter(|package| !package.state.is_placed() && states_topology(package));
            let known = parents.len();
            parents.extend(roots.map(|package| package.id.clone()));
            if parents.len() > known {
                continue;
            }
        }
        let (mut outcomes, mut all) = (Vec::new(), Tally::default());
        if !found.has_errors() {
            let engine = Engine::new(&plan, fleet, store.deployments(), options, &mut found);
            let worked =
                found.map(engine.sites(store.sites()), |id, report| engine.work_out(id, store, report));
            for (outcome, tally) in worked.into_iter().flatten() {
                outcomes.extend(outcome);
                all.pruned.extend(tally.pruned);
                all.unplanned_parents.extend(tally.unplanned_parents);
                all.with_findings.extend(tally.with_findings);
            }
        }
        if !all.unplanned_parents.is_empty() {
            parents.extend(all.unplanned_parents);
            continue;
        }
        conclude(all, &plan, fleet, options, &mut found);
        report.append(found);
        return Ok((plan, outcomes));
    }
}

fn conclude(mut tally: Tally, plan: &Plan, fleet: &Fleet, options: &Options, report: &mut Report) {
    if !report.has_errors() {
        tally.pruned.extend(plan.pruned.iter().cloned());
        report.check(prune::check_count(
            tally.pruned,
            options.max_prune.unwrap_or(fleet.settings.max_prune),
            fleet,
        ));
    }
    tally.with_findings.extend(plan.parents().map(|package| package.id.clone()));
    repeats::fold(report, &tally.with_findings, fleet);
    report.drop_repeats();
}

struct Engine<'a> {
    plan: &'a Plan,
    fleet: &'a Fleet,
    options: &'a Options<'a>,
    /// The IDs of the deployments that the store has files of.
    stored: BTreeSet<&'a str>,
    scheduler: Scheduler<'a>,
}

impl<'a> Engine<'a> {
    fn new(
        plan: &'a Plan,
        fleet: &'a Fleet,
        stored: BTreeSet<&'a str>,
        options: &'a Options<'a>,
        report: &mut Report,
    ) -> Self {
        let scheduler = Scheduler::new(fleet, options);
        if options.steps.schedules() {
            scheduler.check_fleet(&stored, report);
        }
        Self { plan, fleet, options, stored, scheduler }
    }

    fn sites(&self, mut ids: Vec<&'a str>) -> Vec<&'a str> {
        ids.extend(self.fleet.sites.entries().iter().map(|site| site.id()));
        ids.extend(self.fleet.freezes.keys().map(String::as_str).chain(self.plan.sites()));
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn work_out<S: Store>(
        &self,
        id: &str,
        store: &S,
        report: &mut Report,
    ) -> Result<(Option<S::Outcome>, Tally)> {
        let mut tally = Tally::default();
        if !store.wants(id, self.plan, self.fleet) {
            return Ok((None, tally));
        }
        let (mut site, loaded) = store.load(id, self.fleet)?;
        let proposals = self.site(&mut site, &mut tally, report);
        let Some(proposals) = report.check(proposals).filter(|_| !report.has_errors()) else {
            tally.with_findings.extend(site.deployments.into_keys());
            tally.with_findings.extend(self.plan.children_of(id).iter().map(|child| child.id.clone()));
            return Ok((None, tally));
        };
        if !report.findings.is_empty() {
            tally.with_findings.extend(site.deployments.keys().cloned());
        }
        let worked = Worked { site, proposals, plan: self.plan, fleet: self.fleet };
        Ok((Some(store.finish(worked, loaded, report)?), tally))
    }

    fn site(&self, site: &mut SiteState, tally: &mut Tally, report: &mut Report) -> Result<Vec<Proposal>> {
        let steps = self.options.steps;
        if steps.places() {
            self.bring_in_step(site, tally, report)?;
        }
        if report.has_errors() || !tally.unplanned_parents.is_empty() {
            return Ok(Vec::new());
        }
        if steps.prepares() && self.fleet.settings.validate {
            validation::validate(site, &self.scheduler.schemas, self.fleet, report)?;
        }
        if !steps.schedules() {
            return Ok(Vec::new());
        }
        let proposals = self.scheduler.schedule(site, report)?;
        // A shipped branch finds a deployment unplaced at every run for which another holds its output.
        if self.fleet.settings.ship.is_some() {
            tally.pruned.retain(|id| site.deployments.contains_key(id) || site.record_of(id).is_none());
        }
        Ok(proposals)
    }

    fn setting<'s>(&'s self, site: &'s SiteState, deployment: &str) -> Setting<'s> {
        let record = site.record_of(deployment);
        Setting { area: Area::Deployments, record, fleet: self.fleet, options: self.options }
    }
}
