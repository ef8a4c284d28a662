//! The loop of `kweave-place` and `kweave-prepare`: level by level, parents before their children.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::place::{self, Child};
use super::topology::states_topology;
use super::{Fleet, Package, approval, parse_id};
use crate::krm::annotations::{APPROVED, PLACEMENT, PREPARED, PREPARED_DIGEST, REMOVED};
use crate::krm::{Report, Result, path};
use crate::limits;
use crate::packages::{Area, Preparer};

/// Prepares one package of the fleet. `kweave-place` has none.
pub type Preparation<'a> = Option<&'a (dyn Fn(&mut Package, Area, &Fleet, &mut Report) -> Result<()> + Sync)>;

/// A package on the level that is being worked on.
struct Member {
    area: Area,
    id: String,
    /// The templates that it is nested in, its own last.
    lineage: Arc<[String]>,
}

/// A nested Site has changed the sites, which the levels above it have already selected from.
struct StartOver;

pub fn reconcile(
    fleet: &mut Fleet,
    prepare: Preparation,
    max_prune: usize,
    report: &mut Report,
) -> Result<()> {
    let mut roots = Vec::new();
    for (area, packages) in
        [(Area::Topologies, &mut fleet.topologies), (Area::Deployments, &mut fleet.deployments)]
    {
        let found = report.map(packages.values_mut(), |package, _| adopt(package, area));
        roots.extend(found.into_iter().flatten().flatten().map(|id| (area, id)));
    }
    for _ in 0..=limits::PLACEMENT_DEPTH.get() {
        let mut pass = Pass { fleet, prepare, report: report.branch(), claims: HashMap::default() };
        let level =
            roots.iter().map(|(area, id)| Member { area: *area, id: id.clone(), lineage: Arc::new([]) });
        let outcome = pass.run(level.collect());
        let Pass { report: found, claims, .. } = pass;
        if matches!(outcome, Ok(Err(StartOver))) && !found.has_errors() {
            continue;
        }
        report.append(found);
        _ = outcome?;
        let roots: HashSet<_> =
            roots.iter().filter(|(area, _)| *area == Area::Deployments).map(|(_, id)| id).collect();
        let orphans = fleet
            .deployments
            .keys()
            .filter(|id| !claims.contains_key(*id) && !roots.contains(id))
            .cloned()
            .collect();
        return if report.has_errors() { Ok(()) } else { place::prune(fleet, orphans, max_prune) };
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
    prepare: Preparation<'a>,
    report: Report,
    /// For each deployment that is wanted, the Placement that wants it.
    claims: HashMap<String, String>,
}

impl Fleet {
    fn package(&self, member: &Member) -> &Package {
        &(if member.area == Area::Topologies { &self.topologies } else { &self.deployments })[&member.id]
    }

    fn put(&mut self, area: Area, package: Package) {
        let packages = if area == Area::Topologies { &mut self.topologies } else { &mut self.deployments };
        match packages.get_mut(&package.id) {
            Some(old) => *old = package,
            None => _ = packages.insert(package.id.clone(), package),
        }
    }
}

impl Pass<'_> {
    fn run(&mut self, mut level: Vec<Member>) -> Result<std::result::Result<(), StartOver>> {
        for depth in 0.. {
            let (parents, leaves): (Vec<_>, Vec<_>) =
                level.into_iter().partition(|member| states_topology(self.fleet.package(member)));
            let (mut parents, mut has_new_sites) = (parents, false);
            has_new_sites |= self.settle(&parents)?;
            self.prepare_all(&leaves);
            // Preparation may have written Placements into a package that had none.
            let late: Vec<_> =
                leaves.into_iter().filter(|member| states_topology(self.fleet.package(member))).collect();
            has_new_sites |= self.settle(&late)?;
            parents.extend(late);
            if has_new_sites && depth > 0 {
                return Ok(Err(StartOver));
            }
            level = self.place(&parents, depth)?;
            if level.is_empty() {
                break;
            }
        }
        Ok(Ok(()))
    }

    /// Provisions and prepares until neither changes the sites: a site's merges must be prepared,
    /// and preparation sees the selected sites. Says whether any site has changed.
    fn settle(&mut self, parents: &[Member]) -> Result<bool> {
        let (mut has_changed, earlier_findings) = (false, self.report.findings.len());
        for round in 0..=limits::PREPARATION_ROUNDS.get() {
            let mut provisioning = self.report.branch();
            let made = place::provision(
                parents.iter().map(|member| self.fleet.package(member)),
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
        let (fleet, prepare) = (&*self.fleet, self.prepare);
        let prepared = self.report.map(members, |member, report| {
            let mut package = fleet.package(member).clone();
            let mut is_unedited_parent = false;
            if states_topology(&package) {
                is_unedited_parent = package
                    .recorded_digest(PREPARED_DIGEST)?
                    .is_some_and(|digest| digest == package.data_digest());
                place::record_choices(&mut package, fleet)?;
            }
            if let (Some(prepare), false) = (prepare, package.get(&REMOVED)?) {
                prepare(&mut package, member.area, fleet, report)?;
            }
            // A generated parent follows the sites that it selects, and that is no hand edit.
            if is_unedited_parent {
                let digest = package.get(&PREPARED)?.then(|| package.data_digest().to_string());
                package.record(&[(PREPARED_DIGEST, digest.as_deref())])?;
            }
            Ok((member.area, package))
        });
        prepared.into_iter().flatten().for_each(|(area, package)| self.fleet.put(area, package));
    }

    /// Brings the children of `parents` up to date, and gives them as the next level.
    fn place(&mut self, parents: &[Member], depth: usize) -> Result<Vec<Member>> {
        let fleet = &*self.fleet;
        let (mut children, mut waiting) = (Vec::new(), HashMap::default());
        // In batches, so that placements that multiply are refused before they fill the memory.
        for batch in parents.chunks(256) {
            let plans = self.report.map(batch, |parent, report| {
                Ok(place::plan(fleet.package(parent), parent.area, &parent.lineage, fleet, report))
            });
            for (parent, plans) in
                batch.iter().zip(plans).filter_map(|(parent, plans)| Some((parent, plans?)))
            {
                waiting.extend(plans.waiting.into_iter().map(|owner| (owner, parent.lineage.clone())));
                for child in plans.children {
                    check_limits(&child, depth, self.claims.len())?;
                    children.extend(self.report.check(claim(&mut self.claims, &child)).map(|()| child));
                }
            }
        }
        let mut templates = HashSet::default();
        for template in children
            .iter()
            .map(|child| child.recipe.template)
            .filter(|template| templates.insert(template.id()))
        {
            let advice = format!(
                "kpt runs this pipeline in the template itself, at every render; name the file {} to run it only per site",
                Preparer::KPTFILE
            );
            template.live_pipelines().for_each(|kptfile| self.report.add(kptfile.warning(&advice)));
        }

        let followed = self.report.map(&children, |child, report| {
            let existing = fleet.deployments.get(&child.id);
            if existing.is_none() {
                check_room(child, fleet)?;
            }
            let is_governed = existing.map_or(Ok(true), Package::is_placed)?;
            Ok((is_governed, place::follow(child, existing, fleet, report)?))
        });
        let (mut level, mut changed) = (Vec::new(), Vec::new());
        for (child, (is_governed, package)) in
            children.into_iter().zip(followed).filter_map(|(child, followed)| Some((child, followed?)))
        {
            changed.extend(package);
            level.extend(is_governed.then(|| Member {
                area: Area::Deployments,
                id: child.id,
                lineage: child.recipe.lineage.clone(),
            }));
        }
        for package in fleet
            .deployments
            .values()
            .filter(|package| !waiting.is_empty() && package.is_placed() == Ok(true))
        {
            if let Some((owner, lineage)) =
                package.recorded(PLACEMENT)?.and_then(|owner| waiting.get_key_value(owner))
                && !package.get(&REMOVED)?
                && !self.claims.contains_key(&package.id)
            {
                self.claims.insert(package.id.clone(), owner.clone());
                level.push(Member {
                    area: Area::Deployments,
                    id: package.id.clone(),
                    lineage: lineage.clone(),
                });
            }
        }
        changed.into_iter().for_each(|package| self.fleet.put(Area::Deployments, package));
        Ok(level)
    }
}

fn check_limits(child: &Child, depth: usize, count: usize) -> Result<()> {
    let fault = match () {
        () if depth >= limits::PLACEMENT_DEPTH.get() => {
            format!("it is nested too deeply: {}", limits::PLACEMENT_DEPTH.exceeded())
        }
        () if count >= limits::DEPLOYMENTS.get() => {
            format!("it makes too many deployments: {}", limits::DEPLOYMENTS.exceeded())
        }
        () => return Ok(()),
    };
    Err(child.recipe.placement.error(fault))
}

fn claim(claims: &mut HashMap<String, String>, child: &Child) -> Result<()> {
    match claims.insert(child.id.clone(), child.recipe.owner.clone()) {
        Some(other) => Err(child.recipe.placement.error(format!(
            "it and the Placement {other} both claim deployments/{}; rename one of them, or its Template",
            child.id
        ))),
        None => Ok(()),
    }
}

/// A package's directory can hold no other package.
fn check_room(child: &Child, fleet: &Fleet) -> Result<()> {
    let outer = path::ancestors(&child.id).find(|outer| fleet.deployments.contains_key(*outer));
    let inner = fleet.deployments.range(format!("{}/", child.id)..).next().map(|(id, _)| id.as_str());
    match outer.or(inner.filter(|inner| path::below(&child.id, inner).is_some())) {
        Some(other) => Err(child.recipe.placement.error(format!(
            "its directory deployments/{} clashes with deployments/{other}, since one cannot hold another; \
             move those files to deployments/<site id>/<name>/",
            child.id
        ))),
        None => Ok(()),
    }
}
