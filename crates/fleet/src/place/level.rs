//! From one level of nesting to the next: the children of some parents, brought up to date.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nephio::annotations::{INPUTS_DIGEST, PLACEMENT, PREPARED, REMOVED};
use nephio::{Area, Preparer};
use sdk::{Report, Result, path};

use super::child::Follower;
use super::plan::plan;
use super::recipe::Child;
use crate::failure::{self, Attempt};
use crate::limits;
use crate::reconcile::Options;
use crate::{Fleet, Package};

/// Parents are planned this many at a time, so that placements that multiply are refused before
/// they fill the memory.
const BATCH: usize = 256;

/// An inputs digest that no inputs match.
const NEVER_GENERATED: &str = "v2-failed";

/// For each deployment that is wanted, the Placement that wants it.
pub type Claims = HashMap<String, String>;
/// The IDs of the templates that a package is nested in, its own last.
type Lineage = Arc<[String]>;

/// A package on one level.
pub struct Member {
    pub area: Area,
    pub id: String,
    pub lineage: Lineage,
}

impl Member {
    fn deployment(id: String, lineage: &Lineage) -> Self {
        Self { area: Area::Deployments, id, lineage: lineage.clone() }
    }

    pub fn package<'f>(&self, fleet: &'f Fleet) -> &'f Package {
        &(if self.area == Area::Topologies { &fleet.topologies } else { &fleet.deployments })[&self.id]
    }
}

/// `parents` are `depth` levels below the topologies.
pub fn next_level(
    fleet: &mut Fleet,
    parents: &[Member],
    depth: usize,
    options: Options,
    claims: &mut Claims,
    report: &mut Report,
) -> Result<Vec<Member>> {
    let (mut children, mut waiting, mut changed) = (Vec::new(), HashMap::default(), Vec::new());
    for batch in parents.chunks(BATCH) {
        let planned = report.map(batch, |parent, report| {
            let work =
                |report: &mut _| Ok(plan(parent.package(fleet), parent.area, &parent.lineage, fleet, report));
            Ok((parent, options.on_fault_in(parent.area).attempt(report, work)?))
        });
        for (parent, attempt) in planned.into_iter().flatten() {
            let plans = match attempt {
                Attempt::Done(plans) => plans,
                Attempt::Failed(fault) => {
                    changed.push(failure::recorded_in(parent.package(fleet), &fault)?);
                    continue;
                }
            };
            waiting.extend(plans.waiting.into_iter().map(|owner| (owner, parent.lineage.clone())));
            for child in plans.children {
                check_limits(&child, depth, claims.len())?;
                children.extend(report.check(claim(claims, &child)).map(|()| child));
            }
        }
    }
    warn_of_live_pipelines(&children, report);

    let followed = report.map(children, |child, report| follow(child, fleet, options, report));
    let mut level = Vec::new();
    for (member, package) in followed.into_iter().flatten() {
        level.extend(member);
        changed.extend(package);
    }
    level.extend(children_of_waiting(&waiting, fleet, claims)?);
    for package in changed {
        fleet.put(Area::Deployments, package);
    }
    Ok(level)
}

/// The child as a member of the next level, if it is one, and its package, if that has changed.
fn follow(
    child: Child,
    fleet: &Fleet,
    options: Options,
    report: &mut Report,
) -> Result<(Option<Member>, Option<Package>)> {
    let existing = fleet.deployments.get(&child.id);
    if existing.is_none() {
        check_room(&child, fleet)?;
    }
    let follower = Follower { child: &child, fleet, prepare: options.prepare };
    match options.on_fault.attempt(report, |report| follower.follow(existing, report))? {
        Attempt::Done(changed) => {
            let is_governed = existing.map_or(Ok(true), Package::is_placed)?;
            Ok((is_governed.then(|| Member::deployment(child.id, &child.recipe.lineage)), changed))
        }
        Attempt::Failed(fault) => {
            let package = existing.cloned().map_or_else(|| never_generated(&child, fleet), Ok)?;
            Ok((None, Some(failure::recorded_in(&package, &fault)?)))
        }
    }
}

/// A Deployment resource alone, to record that the rest could not be made.
fn never_generated(child: &Child, fleet: &Fleet) -> Result<Package> {
    let directory = fleet.directory_of(Area::Deployments, &child.id);
    let mut package = Package::new(child.id.clone(), directory, Vec::new());
    let annotations =
        [PREPARED.is(false), (PLACEMENT, Some(&child.recipe.owner)), (INPUTS_DIGEST, Some(NEVER_GENERATED))];
    package.set_state(&annotations, &[("templateId", Some(&child.recipe.template_id))])?;
    Ok(package)
}

/// A Placement that waits keeps the children that it has.
fn children_of_waiting(
    waiting: &HashMap<String, Lineage>,
    fleet: &Fleet,
    claims: &mut Claims,
) -> Result<Vec<Member>> {
    let mut kept = Vec::new();
    for package in fleet.deployments.values().take_while(|_| !waiting.is_empty()) {
        if let Some((owner, lineage)) =
            package.recorded(PLACEMENT)?.and_then(|owner| waiting.get_key_value(owner))
            && package.is_placed()?
            && !package.get(&REMOVED)?
            && !claims.contains_key(&package.id)
        {
            claims.insert(package.id.clone(), owner.clone());
            kept.push(Member::deployment(package.id.clone(), lineage));
        }
    }
    Ok(kept)
}

fn warn_of_live_pipelines(children: &[Child], report: &mut Report) {
    let mut seen = HashSet::default();
    let templates =
        children.iter().map(|child| child.recipe.template).filter(|template| seen.insert(template.id()));
    for kptfile in templates.flat_map(|template| template.live_pipelines()) {
        report.add(kptfile.warning(format!(
            "kpt runs this pipeline in the template itself, at every render; name the file {} to run it \
             only per site",
            Preparer::KPTFILE
        )));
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

fn claim(claims: &mut Claims, child: &Child) -> Result<()> {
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
