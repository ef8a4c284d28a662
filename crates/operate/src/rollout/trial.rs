//! The deployments that try a version out, and whose health decides whether its rollout goes on.

use std::collections::BTreeSet;

use nephio::{Area, path_of_id};
use sdk::Result;

use super::progress::has_arrived;
use super::{RolloutStep, TemplatePlace};
use crate::{DeploymentStatus, Survey};
use fleet::FleetState;
use fleet::place::Child;

/// Every deployment that is meant for one version before a step is taken, and those that they place in turn.
pub struct Trial {
    /// The template that the step spreads.
    pub version: String,
    /// The IDs of those whose output is what they are meant to have.
    pub arrived: BTreeSet<String>,
    /// The IDs of the others, each with words that follow it and say why.
    pub behind: Vec<(String, String)>,
}

impl Trial {
    /// It is empty before a version's first wave.
    pub fn before(step: &RolloutStep, target: &TemplatePlace, survey: &Survey) -> Result<Self> {
        let version = target.version_spread_by(step, survey.fleet)?;
        let mut trial = Self { version, arrived: BTreeSet::new(), behind: Vec::new() };
        let (id, name) = (path_of_id(&trial.version), sdk::path::file_name(&target.name));
        let mut open = children_of(Area::Topologies, &target.topology, survey)?;
        open.retain(|child| child.recipe.template_name == name && child.recipe.template.id() == id);
        let mut seen = BTreeSet::new();
        while let Some(child) = open.pop() {
            if !seen.insert(&child.id) {
                continue;
            }
            open.extend(children_of(Area::Deployments, &child.id, survey)?);
            // One without a site runs nowhere, although what it places may.
            if child.site.is_some() {
                match why_behind(child, survey.state)? {
                    Some(reason) => trial.behind.push((child.id.clone(), reason)),
                    None => _ = trial.arrived.insert(child.id.clone()),
                }
            }
        }
        trial.behind.sort();
        if seen.is_empty() && matches!(step, RolloutStep::Finish(_)) {
            return Err(format!(
                "no site is meant for {}, so nothing shows that it is healthy",
                trial.version
            )
            .into());
        }
        Ok(trial)
    }

    /// `next` is the same trial after a render. Each of its deployments is behind, unless it has arrived
    /// already and that render keeps its output.
    pub fn compare_with(&mut self, next: Self, is_kept: impl Fn(&str) -> bool) {
        let known: BTreeSet<_> = self.behind.iter().map(|(id, _)| id.clone()).collect();
        for id in next.arrived.into_iter().chain(next.behind.into_iter().map(|(id, _)| id)) {
            if known.contains(&id) || (self.arrived.contains(&id) && is_kept(&id)) {
                continue;
            }
            self.arrived.remove(&id);
            let cause = "its inputs have changed since its output was written";
            self.behind.push((id, format!("has not got the latest change of {}; {cause}", self.version)));
        }
        self.behind.sort();
    }
}

/// Fails if it cannot be known what the package's Placements ask for.
fn children_of<'s>(area: Area, id: &str, survey: &'s Survey) -> Result<Vec<&'s Child>> {
    let Some(parent) = survey.parent(area, id) else { return Ok(Vec::new()) };
    if let Some(error) = parent.report.errors().next() {
        return Err(error.clone());
    }
    if let Some(placement) = parent.plans.waiting.first() {
        return Err(format!(
            "the Placement {placement} waits, so its sites are not known; `kweave status` says why"
        )
        .into());
    }
    Ok(parent.plans.children.iter().collect())
}

fn why_behind(child: &Child, state: &FleetState) -> Result<Option<String>> {
    let (meant, output) = (&child.recipe.template_id, state.scheduled_template(&child.id));
    let has_version = output.is_some_and(|template| path_of_id(template) == child.recipe.template.id());
    // A frozen site is never scheduled, and yet it may have got the version before.
    if has_arrived(child, state)? || (has_version && state.fleet.is_frozen(&child.id)) {
        return Ok(None);
    }
    let status =
        state.deployment(&child.id).map(|package| DeploymentStatus::of(package, state)).transpose()?;
    let cause = match status.and_then(|status| Some((status.state.name(), status.reason?))) {
        Some((phase, reason)) => format!("it is {phase}: {reason}"),
        None => "it has not been rendered since".into(),
    };
    let lack = if has_version { "has not got the latest change of" } else { "does not have" };
    Ok(Some(format!("{lack} {meant}; {cause}")))
}
