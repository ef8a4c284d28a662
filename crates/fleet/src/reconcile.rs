//! The loop of `kweave-place` and `kweave-prepare`: level by level, parents before their children.

use std::sync::Arc;

use foldhash::HashSet;
use nephio::Area;
use nephio::annotations::{APPROVED, FAILURE, PREPARED, PREPARED_DIGEST, REMOVED};
use sdk::{Report, Result, path};

use super::failure::{self, Attempt, OnFault};
use super::place::{self, Claims, Member};
use super::topology::states_topology;
use super::upgrade::upgrade;
use super::{Fleet, Package, approval, parse_id, stamp};
use crate::limits;

/// Prepares one package of the fleet. `kweave-place` has none.
pub type PrepareFn<'a> = &'a (dyn Fn(&mut Package, Area, &Fleet, &mut Report) -> Result<()> + Sync);

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub prepare: Option<PrepareFn<'a>>,
    pub max_prune: usize,
    pub on_fault: OnFault,
}

impl Options<'_> {
    /// A topology's fault is not one deployment's.
    pub fn on_fault_in(&self, area: Area) -> OnFault {
        if area == Area::Deployments { self.on_fault } else { OnFault::Stop }
    }
}

#[derive(PartialEq)]
enum Ending {
    Complete,
    /// A nested Site has changed the sites, which the levels above it have already selected from.
    StartOver,
}

pub fn reconcile(fleet: &mut Fleet, options: Options, report: &mut Report) -> Result<()> {
    upgrade(fleet, report)?;
    let mut roots = Vec::new();
    for (area, packages) in
        [(Area::Topologies, &mut fleet.topologies), (Area::Deployments, &mut fleet.deployments)]
    {
        let found = report.map(packages.values_mut(), |package, _| adopt(package, area));
        roots.extend(found.into_iter().flatten().flatten().map(|id| (area, id)));
    }
    for _ in 0..=limits::PLACEMENT_DEPTH.get() {
        let mut pass = Pass { fleet, options, report: report.branch(), claims: Claims::default() };
        let level =
            roots.iter().map(|(area, id)| Member { area: *area, id: id.clone(), lineage: Arc::new([]) });
        let outcome = pass.run(level.collect());
        let Pass { report: found, claims, .. } = pass;
        if outcome == Ok(Ending::StartOver) && !found.has_errors() {
            continue;
        }
        report.append(found);
        outcome?;
        let roots: HashSet<_> =
            roots.iter().filter(|(area, _)| *area == Area::Deployments).map(|(_, id)| id).collect();
        let orphans = fleet
            .deployments
            .keys()
            .filter(|id| !claims.contains_key(*id) && !roots.contains(id))
            .cloned()
            .collect();
        return if report.has_errors() { Ok(()) } else { place::prune(fleet, orphans, options.max_prune) };
    }
    Err(fleet.resource.error(format!(
        "nested Sites keep provisioning further sites: {}",
        limits::PLACEMENT_DEPTH.exceeded()
    )))
}

/// Gives the ID of a package that no Placement governs, and that package a Deployment resource.
fn adopt(package: &mut Package, area: Area) -> Result<Option<String>> {
    if area == Area::Deployments && package.is_placed()? {
        return Ok(None);
    }
    if package.get(&REMOVED)? {
        approval::cancel_removal(package)?;
    }
    let site = package.site_id().filter(|_| area == Area::Deployments).map(str::to_owned);
    if let (Area::Deployments, Some(state), Some(stated)) =
        (area, package.state(), package.spec_field("siteId"))
        && parse_id(stated).ok() != site
    {
        let name = path::file_name(&package.id);
        let message = format!(
            "its directory decides a deployment's site; move it to deployments/{stated}/{name}/, or remove this field"
        );
        return Err(state.error(message).at("spec.siteId"));
    }
    let site = site.filter(|_| package.spec_field("siteId").is_none());
    let start = [PREPARED.is(false), APPROVED.is(false)];
    let annotations = if package.state().is_none() { &start[..] } else { &[] };
    package.set_state(annotations, &Vec::from_iter(site.as_deref().map(|site| ("siteId", Some(site)))))?;
    Ok(Some(package.id.clone()))
}

struct Pass<'a> {
    fleet: &'a mut Fleet,
    options: Options<'a>,
    report: Report,
    claims: Claims,
}

impl Pass<'_> {
    fn run(&mut self, mut level: Vec<Member>) -> Result<Ending> {
        for depth in 0.. {
            let (mut parents, leaves): (Vec<_>, Vec<_>) =
                level.into_iter().partition(|member| states_topology(member.package(self.fleet)));
            let mut has_new_sites = self.settle(&parents)?;
            self.prepare_all(&leaves);
            // Preparation may have written Placements into a package that had none.
            let late: Vec<_> =
                leaves.into_iter().filter(|member| states_topology(member.package(self.fleet))).collect();
            has_new_sites |= self.settle(&late)?;
            parents.extend(late);
            if has_new_sites && depth > 0 {
                return Ok(Ending::StartOver);
            }
            parents.retain(|parent| !failure::has_failed(parent.package(self.fleet)));
            level = place::next_level(
                self.fleet,
                &parents,
                depth,
                self.options,
                &mut self.claims,
                &mut self.report,
            )?;
            if level.is_empty() {
                break;
            }
        }
        Ok(Ending::Complete)
    }

    /// Provisions and prepares until neither changes the sites: a site's merges must be prepared,
    /// and preparation sees the selected sites. Says whether any site has changed.
    fn settle(&mut self, parents: &[Member]) -> Result<bool> {
        let (mut has_changed, earlier_findings) = (false, self.report.findings.len());
        for round in 0..=limits::PREPARATION_ROUNDS.get() {
            let mut provisioning = self.report.branch();
            let made = place::provision(
                parents.iter().map(|member| member.package(self.fleet)),
                self.fleet,
                &mut provisioning,
            );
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
            self.prepare_all(parents);
        }
        Err(self.fleet.resource.error(format!(
            "provisioning and preparation do not settle: {}",
            limits::PREPARATION_ROUNDS.exceeded()
        )))
    }

    fn prepare_all(&mut self, members: &[Member]) {
        let (fleet, options) = (&*self.fleet, self.options);
        let prepared = self.report.map(members, |member, report| {
            let mut package = member.package(fleet).clone();
            let work =
                |report: &mut _| prepare_package(&mut package, member.area, fleet, options.prepare, report);
            if let Attempt::Failed(fault) = options.on_fault_in(member.area).attempt(report, work)? {
                package = failure::recorded_in(member.package(fleet), &fault)?;
            }
            Ok((member.area, package))
        });
        for (area, package) in prepared.into_iter().flatten() {
            self.fleet.put(area, package);
        }
    }
}

pub fn prepare_package(
    package: &mut Package,
    area: Area,
    fleet: &Fleet,
    prepare: Option<PrepareFn>,
    report: &mut Report,
) -> Result<()> {
    let mut is_unedited_parent = false;
    if states_topology(package) {
        is_unedited_parent =
            package.recorded(PREPARED_DIGEST)?.is_some() && !package.differs_from_prepared()?;
        place::record_choices(package, fleet)?;
    }
    if let Some(prepare) = prepare
        && !package.get(&REMOVED)?
    {
        package.record(&[(FAILURE, None)])?;
        prepare(package, area, fleet, report)?;
    }
    // A generated parent follows the sites that it selects, and that is not a hand edit.
    if is_unedited_parent {
        let digest = package.get(&PREPARED)?.then(|| stamp::of(package.data_digest()));
        package.record(&[(PREPARED_DIGEST, digest.as_deref())])?;
    }
    Ok(())
}
