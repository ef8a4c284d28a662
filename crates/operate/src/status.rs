//! Where each deployment stands, and which ones a selector means.

use std::collections::BTreeMap;

use nephio::Area;
use nephio::metadata::{self, Metadata};
use sdk::select::Selector;
use sdk::{Report, Result, path};
use serde::Serialize;

use super::NextStep;
use fleet::schedule::{Standing, State};
use fleet::{Fleet, Package};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeploymentStatus<'f> {
    pub id: &'f str,
    pub site: Option<&'f str>,
    /// The template of its present data, as its Template spells it.
    pub template: Option<&'f str>,
    pub state: State,
    /// Why it is not scheduled, and what to do about that.
    pub reason: Option<String>,
    /// The template that its output came from. `None` without an output, or if that is unknown.
    pub scheduled_template: Option<&'f str>,
    /// Gives the reason's parts.
    #[serde(skip)]
    pub standing: Standing,
}

impl<'f> DeploymentStatus<'f> {
    pub fn of(package: &'f Package, fleet: &'f Fleet) -> Result<Self> {
        let mut standing = Standing::of(package, fleet)?;
        if standing.is_scheduled()
            && let Some(stop) = fleet.ledger.get(&package.id).and_then(|record| record.stop.clone())
        {
            standing = stop;
        }
        let standing = standing.into_shown(package, fleet);
        Ok(Self {
            id: &package.id,
            site: package.site_id(),
            template: package.spec_field("templateId"),
            state: standing.state,
            reason: Some(standing.reason(&package.id)).filter(|reason| !reason.is_empty()),
            scheduled_template: fleet.scheduled_template(&package.id),
            standing,
        })
    }

    /// The reason without its advice, which makes it the same for many deployments.
    pub fn cause(&self) -> Option<String> {
        self.reason.as_ref().map(|_| self.standing.cause())
    }

    pub fn next_step(&self) -> Option<NextStep> {
        self.standing.next_step(self.id)
    }

    /// Whether nobody needs to do anything about it.
    pub fn is_settled(&self) -> bool {
        matches!(self.state, State::Scheduled | State::Frozen)
    }
}

/// How many deployments there are of each template and state.
pub fn tallies<'f>(statuses: &[DeploymentStatus<'f>]) -> BTreeMap<(Option<&'f str>, State), usize> {
    let mut counts = BTreeMap::new();
    for status in statuses {
        *counts.entry((status.template, status.state)).or_default() += 1;
    }
    counts
}

pub fn statuses<'f>(
    packages: impl IntoIterator<Item = &'f Package>,
    fleet: &'f Fleet,
    report: &mut Report,
) -> Vec<DeploymentStatus<'f>> {
    let found = report.map(packages, |package, _| DeploymentStatus::of(package, fleet));
    found.into_iter().flatten().collect()
}

/// Whether a deployment's metadata, or else its site's, match. One that is gone has only its site's.
pub fn is_selected(id: &str, selector: &Selector, fleet: &Fleet) -> bool {
    let package = fleet.deployments.get(id);
    let own = package.map(|package| metadata_of(package, fleet, &mut Report::default())).unwrap_or_default();
    let site = fleet.sites.get(path::directory(id));
    selector.matches(|key| own.get(key).or_else(|| site?.metadata.get(key)).map(String::as_str))
}

/// A deployment's or a topology's metadata: its template's, then its own, then the overlay.
pub fn metadata_of(package: &Package, fleet: &Fleet, report: &mut Report) -> Metadata {
    let mut own = metadata::gather(&package.resources, report);
    if let Some(template) =
        package.spec_field("templateId").and_then(|id| fleet.templates.get(&nephio::path_of_id(id)))
    {
        let gathered = metadata::gather(&template.package.resources, &mut Report::default());
        own = metadata::inherit(
            own,
            &gathered,
            fleet.overlay.get(&fleet.directory_of(Area::Templates, template.id())),
        );
    }
    fleet.overlay.laid_over(own, &package.directory)
}
