//! How far each Template's rollout has come.

use std::collections::BTreeMap;

use foldhash::HashMap;
use nephio::{Area, path_of_id};
use sdk::{Report, Result, path};
use serde::Serialize;

use crate::survey::Parent;
use crate::{DeploymentStatus, Survey};
use fleet::FleetState;
use fleet::place::{Child, Versions};
use fleet::standing::Phase;
use fleet::topology::Topology;

/// One Template of a topology.
#[derive(Serialize)]
pub struct Rollout {
    /// `TOPOLOGY/TEMPLATE`.
    pub name: String,
    /// Its own first, then its waves', then any that only outputs still come from.
    pub versions: Vec<VersionProgress>,
}

/// Counts of sites.
#[derive(Default, Serialize)]
pub struct VersionProgress {
    /// As the Template spells it.
    pub template: String,
    /// The selectors of its waves.
    pub waves: Vec<String>,
    /// Meant for it. Each is scheduled, waiting or frozen.
    pub sites: usize,
    pub scheduled: usize,
    pub waiting: usize,
    pub frozen: usize,
    /// Whose output comes from it, whatever they are meant for.
    pub running: usize,
}

impl Rollout {
    /// It is until the Template has no waves and no site runs another version.
    pub fn is_under_way(&self) -> bool {
        self.versions.len() > 1 || self.versions.iter().any(|version| !version.waves.is_empty())
    }

    /// The row of a template, however its ID is spelt.
    fn version(&mut self, template: &str) -> &mut VersionProgress {
        let id = path_of_id(template);
        let place = self.versions.iter().position(|version| path_of_id(&version.template) == id);
        let place = place.unwrap_or_else(|| {
            self.versions.push(VersionProgress { template: template.into(), ..Default::default() });
            self.versions.len() - 1
        });
        &mut self.versions[place]
    }

    /// Counts one site, which has these deployments of the Template.
    fn count(&mut self, children: &[&Child], state: &FleetState) -> Result<()> {
        let (mut is_scheduled, mut running) = (true, None);
        for child in children {
            is_scheduled &= has_arrived(child, state)?;
            running = running.or(state.scheduled_template(&child.id));
        }
        let meant = &children[0].recipe.template_id;
        let version = self.version(meant);
        version.sites += 1;
        if state.fleet.is_frozen(&children[0].id) {
            version.frozen += 1;
        } else if is_scheduled {
            version.scheduled += 1;
        } else {
            version.waiting += 1;
        }
        // An output may not say where it came from.
        if let Some(running) = running.or(is_scheduled.then_some(meant)) {
            self.version(running).running += 1;
        }
        Ok(())
    }
}

/// Whether the deployment is scheduled, and its output comes from the template that it is meant for.
pub(super) fn has_arrived(child: &Child, state: &FleetState) -> Result<bool> {
    let (Some(package), Some(record)) = (state.deployment(&child.id), state.record_of(&child.id)) else {
        return Ok(false);
    };
    let template = record.output.template.as_deref().or(package.spec_field("templateId"));
    Ok(record.is_scheduled()
        && template.is_some_and(|template| path_of_id(template) == child.recipe.template.id())
        && DeploymentStatus::of(package, state)?.state == Phase::Scheduled)
}

/// Of every Template of one topology, or of all. Their errors go to the report.
pub fn rollouts(survey: &Survey, topology: Option<&str>, report: &mut Report) -> Vec<Rollout> {
    let topologies = survey.parents.iter().filter(|parent| parent.area == Area::Topologies);
    let chosen = topologies.filter(|parent| topology.is_none_or(|id| id == parent.package.id));
    let found = report.map(chosen, |parent, report| {
        report.findings.extend(parent.report.errors().cloned());
        rollouts_of(parent, survey.state)
    });
    found.into_iter().flatten().flatten().collect()
}

fn rollouts_of(parent: &Parent, state: &FleetState) -> Result<Vec<Rollout>> {
    let Some(topology) = Topology::of(parent.package, &mut Report::default()) else { return Ok(Vec::new()) };
    let mut children: HashMap<&str, BTreeMap<&str, Vec<&Child>>> = HashMap::default();
    for child in &parent.plans.children {
        let Some(site) = &child.site else { continue };
        children.entry(&child.recipe.template_name).or_default().entry(site.id()).or_default().push(child);
    }
    let mut rollouts = Vec::new();
    for template in &topology.templates {
        let Ok(versions) = Versions::of(&template.spec, &state.fleet) else { continue };
        let name = template.resource.name();
        let mut rollout = Rollout { name: path::join(&parent.package.id, name), versions: Vec::new() };
        rollout.version(&versions.base.spelling);
        for wave in &versions.waves {
            rollout.version(&wave.version.spelling).waves.push(wave.selector.to_string());
        }
        for of_site in children.get(name).into_iter().flat_map(BTreeMap::values) {
            rollout.count(of_site, state)?;
        }
        rollouts.push(rollout);
    }
    Ok(rollouts)
}
