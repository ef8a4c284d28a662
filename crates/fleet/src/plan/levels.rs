//! One pass over a fleet's parents, from the topologies down.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nephio::{Area, Preparer};
use sdk::{Report, Result};

use super::Plan;
use super::parents::{Member, Parents, follow_or_fail, prepare_or_fail};
use crate::fault::{self, Attempt, OnFault};
use crate::id::site_of;
use crate::limits;
use crate::model::Fleet;
use crate::options::Options;
use crate::place::{self, Child};
use crate::prepare::Setting;

/// Parents are planned this many at a time, so that placements that multiply are refused before
/// they fill the memory.
const BATCH: usize = 256;

#[derive(PartialEq)]
pub enum Ending {
    Complete,
    /// A nested Site has changed the sites, which the levels above it have already selected from.
    StartOver,
}

pub struct Pass<'p, 'a> {
    fleet: &'p mut Fleet,
    parents: &'p mut Parents<'a>,
    stored_parents: &'p BTreeSet<String>,
    options: &'p Options<'p>,
    report: Report,
    plan: Plan,
    child_count: usize,
    /// The IDs of the templates that have been checked for pipelines that kpt would run.
    checked_templates: HashSet<String>,
}

impl<'p, 'a> Pass<'p, 'a> {
    pub fn new(
        fleet: &'p mut Fleet,
        parents: &'p mut Parents<'a>,
        stored_parents: &'p BTreeSet<String>,
        options: &'p Options<'p>,
        report: Report,
    ) -> Self {
        let (plan, checked_templates) = Default::default();
        Self { fleet, parents, stored_parents, options, report, plan, child_count: 0, checked_templates }
    }

    /// The plan has no parents yet.
    pub fn finish(self) -> (Plan, Report) {
        (self.plan, self.report)
    }

    pub fn run(&mut self, mut level: Vec<Member>) -> Result<Ending> {
        for depth in 0.. {
            if self.settle(&level)? && depth > 0 {
                return Ok(Ending::StartOver);
            }
            level.retain(|member| {
                let state = &self.parents.package(member, self.fleet).state;
                state.failure.is_none() && !state.has_conflict && !state.is_shell()
            });
            level = self.next_level(&level, depth)?;
            if level.is_empty() {
                break;
            }
        }
        Ok(Ending::Complete)
    }

    /// Provisions and prepares until neither changes the sites: a site's merges must be prepared,
    /// and preparation sees the selected sites. Says whether any site has changed.
    fn settle(&mut self, level: &[Member]) -> Result<bool> {
        let (mut has_changed, earlier_findings) = (false, self.report.findings.len());
        for round in 0..=limits::PREPARATION_ROUNDS.get() {
            let mut provisioning = self.report.branch();
            let packages = level.iter().map(|member| self.parents.package(member, self.fleet));
            let made = place::provision(packages, self.fleet, &mut provisioning);
            if (made.is_empty() && round > 0) || provisioning.has_errors() {
                self.report.append(provisioning);
                return Ok(has_changed);
            }
            // Only the last round's findings are about the final state.
            self.report.findings.truncate(earlier_findings);
            if !made.is_empty() {
                self.fleet.sites.insert(made, &self.fleet.overlay, &mut self.report);
                has_changed = true;
            }
            self.prepare_all(level);
        }
        Err(self.fleet.resource.error(format!(
            "provisioning and preparation do not settle: {}",
            limits::PREPARATION_ROUNDS.exceeded()
        )))
    }

    fn prepare_all(&mut self, level: &[Member]) {
        let (fleet, parents, options) = (&*self.fleet, &*self.parents, self.options);
        let prepared = self.report.map(level, |member, report| {
            let mut package = parents.package(member, fleet).clone();
            let record = parents.record_of(member.area, &member.id);
            prepare_or_fail(&mut package, Setting { area: member.area, record, fleet, options }, report)?;
            Ok((member.area, package))
        });
        for (area, package) in prepared.into_iter().flatten() {
            let packages = if area == Area::Topologies {
                &mut self.fleet.topologies
            } else {
                &mut self.parents.packages
            };
            packages.insert(package.id.clone(), package);
        }
    }

    /// Adds the children of `level` to the plan, and gives those that are parents in turn.
    fn next_level(&mut self, level: &[Member], depth: usize) -> Result<Vec<Member>> {
        let (mut nested, mut waiting) = (Vec::new(), HashMap::default());
        for batch in level.chunks(BATCH) {
            let (fleet, parents, options) = (&*self.fleet, &*self.parents, self.options);
            let placed = self.report.map(batch, |member, report| {
                let package = parents.package(member, fleet);
                let on_fault = if member.area == Area::Topologies {
                    OnFault::Stop
                } else {
                    options.on_fault_of(&member.id, fleet)
                };
                let work = |report: &mut _| {
                    Ok(place::children_of(package, member.area, &member.lineage, fleet, report))
                };
                Ok((member, on_fault.attempt(report, work)?))
            });
            for (member, attempt) in placed.into_iter().flatten() {
                match attempt {
                    Attempt::Done(placed) => {
                        self.plan.names.extend(placed.names);
                        waiting
                            .extend(placed.waiting.into_iter().map(|owner| (owner, member.lineage.clone())));
                        for child in placed.children {
                            self.add(child, depth, &mut nested)?;
                        }
                    }
                    Attempt::Failed(fault) => {
                        let failed = fault::recorded_in(self.parents.package(member, self.fleet), &fault);
                        self.parents.packages.insert(member.id.clone(), failed);
                    }
                }
            }
        }
        let mut next = self.follow_all(nested)?;
        next.extend(self.parents_of_waiting(&waiting));
        self.plan.waiting.extend(waiting.into_keys());
        Ok(next)
    }

    fn add(&mut self, child: Child, depth: usize, nested: &mut Vec<Child>) -> Result<()> {
        let placement = &child.recipe.placement;
        if depth >= limits::PLACEMENT_DEPTH.get() {
            return Err(
                placement.error(format!("it is nested too deeply: {}", limits::PLACEMENT_DEPTH.exceeded()))
            );
        }
        if self.child_count >= limits::DEPLOYMENTS.get() {
            return Err(
                placement.error(format!("it makes too many deployments: {}", limits::DEPLOYMENTS.exceeded()))
            );
        }
        self.child_count += 1;
        self.warn_of_live_pipelines(&child);
        if child.is_parent() || self.stored_parents.contains(&child.id) {
            nested.push(child.clone());
        }
        self.plan.children.entry(site_of(&child.id).into()).or_default().push(child);
        Ok(())
    }

    fn warn_of_live_pipelines(&mut self, child: &Child) {
        let template = &child.recipe.template;
        if self.checked_templates.contains(template.id()) {
            return;
        }
        self.checked_templates.insert(template.id().into());
        for kptfile in template.live_pipelines() {
            self.report.add(kptfile.warning(format!(
                "kpt runs this pipeline in the template itself, at every render; name the file {} to run it \
                 only per site",
                Preparer::KPTFILE
            )));
        }
    }

    /// Brings these parents in step with their Placements, and gives those that go on to the next level.
    fn follow_all(&mut self, children: Vec<Child>) -> Result<Vec<Member>> {
        self.parents.fetch(children.iter().map(|child| child.id.as_str()), self.fleet)?;
        let (fleet, parents, options) = (&*self.fleet, &*self.parents, self.options);
        let followed = self.report.map(children, |child, report| {
            let record = parents.record_of(Area::Deployments, &child.id);
            let setting = Setting { area: Area::Deployments, record, fleet, options };
            let followed = follow_or_fail(&child, parents.packages.get(&child.id).cloned(), setting, report)?;
            Ok((child, followed))
        });
        let mut next = Vec::new();
        for (child, followed) in followed.into_iter().flatten() {
            let state = &followed.package.state;
            if state.is_placed() && !(followed.is_settled && state.failure.is_some()) {
                let lineage = child.recipe.lineage.clone();
                next.push(Member { area: Area::Deployments, id: child.id.clone(), lineage });
            }
            self.parents.packages.insert(child.id, followed.package);
        }
        Ok(next)
    }

    /// A Placement that waits keeps the children that it has, and they keep theirs.
    fn parents_of_waiting(&self, waiting: &HashMap<String, Arc<[String]>>) -> Vec<Member> {
        let mut kept = Vec::new();
        for package in self.parents.packages.values().take_while(|_| !waiting.is_empty()) {
            let is_claimed =
                || self.plan.children_of(site_of(&package.id)).iter().any(|child| child.id == package.id);
            if let Some(lineage) = package.state.placement.as_ref().and_then(|owner| waiting.get(owner))
                && package.state.is_placed()
                && !package.state.is_removed
                && !is_claimed()
            {
                kept.push(Member {
                    area: Area::Deployments,
                    id: package.id.clone(),
                    lineage: lineage.clone(),
                });
            }
        }
        kept
    }
}
