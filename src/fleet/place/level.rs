//! From one level of nesting to the next: the children of some parents, brought up to date.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nephio::annotations::{PLACEMENT, REMOVED};
use nephio::{Area, Preparer};
use sdk::{Report, Result, path};

use super::child::Follower;
use super::plan::{Child, plan};
use crate::fleet::reconcile::PrepareFn;
use crate::fleet::{Fleet, Package};
use crate::limits;

/// Parents are planned this many at a time, so that placements that multiply are refused before
/// they fill the memory.
const BATCH: usize = 256;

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
    prepare: Option<PrepareFn>,
    claims: &mut Claims,
    report: &mut Report,
) -> Result<Vec<Member>> {
    let (mut children, mut waiting) = (Vec::new(), HashMap::default());
    for batch in parents.chunks(BATCH) {
        let planned = report.map(batch, |parent, report| {
            Ok((parent, plan(parent.package(fleet), parent.area, &parent.lineage, fleet, report)))
        });
        for (parent, plans) in planned.into_iter().flatten() {
            waiting.extend(plans.waiting.into_iter().map(|owner| (owner, parent.lineage.clone())));
            for child in plans.children {
                check_limits(&child, depth, claims.len())?;
                children.extend(report.check(claim(claims, &child)).map(|()| child));
            }
        }
    }
    warn_of_live_pipelines(&children, report);

    let followed = report.map(children, |child, report| {
        let existing = fleet.deployments.get(&child.id);
        if existing.is_none() {
            check_room(&child, fleet)?;
        }
        let changed = Follower { child: &child, fleet, prepare }.follow(existing, report)?;
        let is_governed = existing.map_or(Ok(true), Package::is_placed)?;
        Ok((is_governed.then(|| Member::deployment(child.id, &child.recipe.lineage)), changed))
    });
    let kept = children_of_waiting(&waiting, fleet, claims)?;
    let mut level = Vec::new();
    for (member, changed) in followed.into_iter().flatten() {
        level.extend(member);
        if let Some(package) = changed {
            fleet.put(Area::Deployments, package);
        }
    }
    level.extend(kept);
    Ok(level)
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
