//! Why a site has what it has, and lacks what it lacks.

mod choices;
mod expressions;
mod facts;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use nephio::Area;
use sdk::{Report, Resource, Result, path};
use serde::Serialize;
use serde_json::Value as Json;

use self::choices::Chooser;
pub use self::choices::{Choice, Term};
pub use self::expressions::Evaluated;
use self::facts::{Fact, Origins};
use super::survey::Parent;
use super::{DeploymentStatus, NextStep, Survey};
use fleet::catalog::Entry;
use fleet::freeze::FreezeSpec;
use fleet::place::Child;
use fleet::schedule::is_infra;
use fleet::standing::Phase;
use fleet::topology::Topology;
use fleet::{FleetState, Package, follow, suggestion};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation<'a> {
    pub site: &'a str,
    pub frozen: Option<&'a FreezeSpec>,
    pub metadata: Vec<Fact<'a>>,
    pub infra: Vec<Infra<'a>>,
    /// Those of every topology, and the nested ones that are on this site or reach it.
    pub placements: Vec<Reach<'a>>,
    /// Those that no Placement asks for: written by hand, or on their way out.
    pub other_deployments: Vec<DeploymentStatus<'a>>,
    /// The errors in those packages, any of which stops a render.
    pub errors: Vec<String>,
}

/// What the site offers, or one of its deployments needs.
#[derive(Serialize)]
pub struct Infra<'a> {
    /// `None` for an offer.
    pub deployment: Option<&'a str>,
    pub kind: &'a str,
    pub name: &'a str,
    pub spec: Option<Json>,
}

/// One Template of one Placement, as it concerns the site.
#[derive(Serialize)]
pub struct Reach<'a> {
    /// Its package's directory and its name: `topologies/shop/edge`.
    pub placement: String,
    /// The Template resource's name.
    pub template: String,
    /// The name that its deployment has, or would have.
    pub name: String,
    pub reaches: bool,
    /// One for each Site or Sites that the Placement names for this Template.
    pub sites: Vec<Choice<'a>>,
    /// Whether the Placement asks for nothing now, since it has an error or waits for a merge source.
    pub waits: bool,
    pub deployment: Option<Placed<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Placed<'a> {
    pub id: &'a str,
    /// The template that it is meant for.
    pub template: &'a str,
    /// From 1: the wave that decided that.
    pub wave: Option<usize>,
    /// One for each wave of the Template's rollout.
    pub waves: Vec<Choice<'a>>,
    pub merges: Vec<&'a str>,
    /// `None` until a render has made it.
    pub status: Option<DeploymentStatus<'a>>,
    pub next_step: Option<NextStep>,
}

impl Explanation<'_> {
    /// Keeps what concerns the deployment, Placement or topology of this name.
    pub fn narrow_to(&mut self, name: &str) -> Result<()> {
        let name = path::below(self.site, name).unwrap_or(name);
        let others = self.other_deployments.iter().map(|status| path::file_name(status.id));
        let known: Vec<_> = self.placements.iter().flat_map(Reach::names).chain(others).collect();
        if !known.contains(&name) {
            let (site, nearest) = (self.site, suggestion(name, known));
            return Err(
                format!("no deployment or Placement of the site {site} is named {name:?}{nearest}").into()
            );
        }
        self.placements.retain(|reach| reach.names().contains(&name));
        self.other_deployments.retain(|status| path::file_name(status.id) == name);
        Ok(())
    }

    pub fn deployment_ids(&self) -> impl Iterator<Item = &str> {
        let placed = self.placements.iter().filter_map(|reach| Some(reach.deployment.as_ref()?.id));
        placed.chain(self.other_deployments.iter().map(|status| status.id))
    }
}

impl Reach<'_> {
    /// Its deployment's, its Placement's in full and alone, and its package's.
    fn names(&self) -> [&str; 4] {
        let package = path::directory(&self.placement);
        [&self.name, &self.placement, path::file_name(&self.placement), path::file_name(package)]
    }
}

pub struct Explainer<'a> {
    survey: &'a Survey<'a>,
    /// One for each of the survey's parents. `None` for one that cannot be read.
    choosers: Vec<Option<Chooser<'a>>>,
    /// Places among those parents.
    topologies: Vec<usize>,
    nested_by_site: HashMap<&'a str, BTreeSet<usize>>,
    children_by_site: HashMap<&'a str, Vec<&'a Child>>,
    origins: Origins<'a>,
}

impl<'a> Explainer<'a> {
    /// `others` are the resources outside the fleet's packages.
    pub fn new(survey: &'a Survey<'a>, others: &'a [Resource]) -> Self {
        let fleet = survey.fleet;
        let choosers = yaml::parallel::map(&survey.parents, |parent| {
            Topology::of(parent.package, &mut Report::default()).map(|topology| Chooser::new(topology, fleet))
        });
        let mut explainer = Self {
            survey,
            choosers,
            topologies: Vec::new(),
            nested_by_site: HashMap::default(),
            children_by_site: HashMap::default(),
            origins: Origins::new(fleet, others),
        };
        for (place, parent) in survey.parents.iter().enumerate() {
            for child in &parent.plans.children {
                explainer.children_by_site.entry(path::directory(&child.id)).or_default().push(child);
            }
            if parent.area == Area::Topologies {
                explainer.topologies.push(place);
                continue;
            }
            let reached = parent.plans.children.iter().map(|child| path::directory(&child.id));
            for site in reached.chain(parent.package.site_id()) {
                explainer.nested_by_site.entry(site).or_default().insert(place);
            }
        }
        explainer
    }

    pub fn site(&self, site: &'a Entry) -> Result<Explanation<'a>> {
        let (state, fleet) = (self.survey.state, self.survey.fleet);
        let mut explanation = Explanation {
            site: site.id(),
            frozen: fleet.freezes.get(site.id()).map(|freeze| &freeze.spec),
            metadata: self.origins.facts(site),
            infra: infra_of(site, state),
            placements: Vec::new(),
            other_deployments: Vec::new(),
            errors: Vec::new(),
        };
        for &place in self.topologies.iter().chain(self.nested_by_site.get(site.id()).into_iter().flatten()) {
            explanation.errors.extend(self.survey.parents[place].report.errors().map(ToString::to_string));
            let reaches = self.reaches(place, site, &explanation.metadata)?;
            explanation.placements.extend(reaches);
        }
        for package in
            state.deployments_of(site.id()).filter(|package| self.survey.child(&package.id).is_none())
        {
            explanation.other_deployments.push(DeploymentStatus::of(package, state)?);
        }
        Ok(explanation)
    }

    /// Each expression of a deployment of this site, with its result. A Secret's are left out unless
    /// it `shows_secrets`.
    pub fn expressions(&self, id: &str, site: &Entry, shows_secrets: bool) -> Result<Vec<Evaluated>> {
        expressions::of_deployment(id, site, self.survey, shows_secrets)
    }

    /// Of the parent at `place`.
    fn reaches(&self, place: usize, site: &'a Entry, facts: &[Fact<'a>]) -> Result<Vec<Reach<'a>>> {
        let Some(chooser) = &self.choosers[place] else { return Ok(Vec::new()) };
        let parent: &Parent = &self.survey.parents[place];
        let children = self.children_by_site.get(site.id()).map_or(&[][..], Vec::as_slice);
        let mut reaches = Vec::new();
        for placement in &chooser.topology.placements {
            let owner = self.survey.fleet.owner_name(parent.package, placement.resource);
            let mut seen = HashSet::default();
            let names = placement.spec.templates.iter().map(|entry| entry.template.as_str());
            for template in names.filter(|name| seen.insert(*name)) {
                let is_this =
                    |child: &&&Child| child.recipe.owner == owner && child.recipe.template_name == template;
                let child = children.iter().find(is_this);
                let waves = || chooser.waves(template, site, facts);
                reaches.push(Reach {
                    template: template.into(),
                    name: match child {
                        Some(child) => path::file_name(&child.id).into(),
                        None => format!("{}-{template}", placement.resource.name()),
                    },
                    reaches: child.is_some(),
                    sites: chooser.sites(&placement.spec, template, site, facts),
                    waits: parent.plans.waiting.contains(&owner),
                    deployment: child.map(|child| self.placed(child, waves())).transpose()?,
                    placement: owner.clone(),
                });
            }
        }
        Ok(reaches)
    }

    fn placed(&self, child: &'a Child, waves: Vec<Choice<'a>>) -> Result<Placed<'a>> {
        let state = self.survey.state;
        let package = state.deployment(&child.id);
        let status = package.map(|package| DeploymentStatus::of(package, state)).transpose()?;
        let next_step = match package.zip(status.as_ref()) {
            Some((package, status)) => next_step(child, package, status, state),
            None => Some(NextStep::render("render, which makes it")),
        };
        Ok(Placed {
            id: &child.id,
            template: &child.recipe.template_id,
            wave: child.recipe.wave.map(|place| place + 1),
            waves,
            merges: child.merge_names().collect(),
            status,
            next_step,
        })
    }
}

/// A state is as of the last render, and the files may have moved on since.
fn next_step(
    child: &Child,
    package: &Package,
    status: &DeploymentStatus,
    state: &FleetState,
) -> Option<NextStep> {
    let is_shipped = state.record_of(&child.id).is_some_and(|record| record.is_scheduled());
    match status.state {
        Phase::Frozen | Phase::Diverged | Phase::Failed => status.next_step(),
        // With a shipped branch, the state is that of the files as they are.
        _ if !package.state.is_placed() || state.fleet.settings.ship.is_some() => status.next_step(),
        _ if !follow::is_current(package, child) => {
            Some(NextStep::render("render, since its inputs have changed"))
        }
        Phase::Scheduled if !is_shipped => Some(NextStep::render("render, which writes its output")),
        _ => status.next_step(),
    }
}

fn infra_of<'a>(site: &'a Entry, state: &'a FleetState) -> Vec<Infra<'a>> {
    let deployments = state.deployments_of(site.id()).map(|package| (Some(package.id.as_str()), package));
    let mut infra = Vec::new();
    for (deployment, package) in std::iter::once((None, &site.package)).chain(deployments) {
        for resource in package.resources.iter().filter(|resource| is_infra(resource)) {
            let spec = resource.root().get("spec").ok().flatten().map(|spec| spec.to_json());
            infra.push(Infra { deployment, kind: &resource.identity().kind, name: resource.name(), spec });
        }
    }
    infra
}
