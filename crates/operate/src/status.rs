//! Where each deployment stands, and which ones a selector means.

use std::collections::BTreeMap;

use nephio::Area;
use nephio::metadata::{self, Metadata};
use sdk::select::Selector;
use sdk::{Report, Result, path};
use serde::Serialize;

use super::NextStep;
use fleet::judge::{self, Tampering};
use fleet::remedy::Remedy;
use fleet::standing::{Phase, Standing};
use fleet::{Fleet, FleetState, Package, approval};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeploymentStatus<'f> {
    pub id: &'f str,
    pub site: Option<&'f str>,
    /// The template of its present data, as its Template spells it.
    pub template: Option<&'f str>,
    pub state: Phase,
    /// Why it is not scheduled, and what to do about that.
    pub reason: Option<String>,
    /// The template that its output came from. `None` without an output, or if that is unknown.
    pub scheduled_template: Option<&'f str>,
    /// The files that override its objects.
    pub overrides: Vec<&'f str>,
    /// Whether its output is not the one that was approved, or the one that was frozen.
    #[serde(skip)]
    pub is_tampered_with: bool,
    /// Gives the reason's parts.
    #[serde(skip)]
    pub standing: Standing,
}

impl<'f> DeploymentStatus<'f> {
    pub fn of(package: &'f Package, state: &'f FleetState) -> Result<Self> {
        let (fleet, site, record) = (&state.fleet, state.site_of(&package.id), state.record_of(&package.id));
        let mut standing = judge::by_itself(package, fleet)?;
        let stop = record.and_then(|record| record.phase.zip(record.reason.clone()));
        if let Some((phase @ (Phase::Held | Phase::Failed), reason)) = stop
            && (standing.is_scheduled()
                || (phase == Phase::Failed && standing.phase == Phase::AwaitingApproval))
        {
            standing = Standing::new(phase, reason);
        }
        let is_ready = site.is_some_and(|site| site.ready.contains(&package.id));
        // An approval with terms was given for this very output.
        let is_answered = approval::holds(package) && package.state.approval.terms().is_some();
        let tampering = Tampering {
            is_mixed: record.is_some_and(|record| record.is_mixed) && !is_answered,
            has_broken_freeze: site
                .and_then(|site| site.record.as_ref())
                .is_some_and(|record| record.has_broken_freeze),
        };
        standing = judge::shown(standing, package, tampering, fleet);
        if is_ready {
            let cause = if package.state.is_removed {
                "the next ship removes it"
            } else {
                "the next ship changes it"
            };
            standing = Standing::with_remedy(Phase::Ready, cause, Remedy::Ship);
        }
        let overrides = fleet.overrides.files_of(&package.id).filter_map(|(_, resources)| resources.first());
        Ok(Self {
            id: &package.id,
            site: package.site_id(),
            template: package.template_id(),
            state: standing.phase,
            reason: Some(standing.reason(&package.id)).filter(|reason| !reason.is_empty()),
            scheduled_template: state.scheduled_template(&package.id),
            overrides: overrides.map(|resource| resource.file()).collect(),
            is_tampered_with: tampering.is_mixed || tampering.has_broken_freeze,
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
        matches!(self.state, Phase::Scheduled | Phase::Frozen) && !self.is_tampered_with
    }
}

/// How many deployments there are of each template and state.
pub fn tallies<'f>(statuses: &[DeploymentStatus<'f>]) -> BTreeMap<(Option<&'f str>, Phase), usize> {
    let mut counts = BTreeMap::new();
    for status in statuses {
        *counts.entry((status.template, status.state)).or_default() += 1;
    }
    counts
}

pub fn statuses<'f>(
    packages: impl IntoIterator<Item = &'f Package>,
    state: &'f FleetState,
    report: &mut Report,
) -> Vec<DeploymentStatus<'f>> {
    let found = report.map(packages, |package, _| DeploymentStatus::of(package, state));
    found.into_iter().flatten().collect()
}

/// Whether a deployment's metadata, or else its site's, match. One that is gone has only its site's.
pub fn is_selected(id: &str, selector: &Selector, state: &FleetState) -> bool {
    let (fleet, package) = (&state.fleet, state.deployment(id));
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
