//! Where each deployment stands, and which ones a selector means.

use nephio::Area;
use nephio::metadata::{self, Metadata};
use sdk::select::Selector;
use sdk::{Report, Result};

use crate::fleet::schedule::{Standing, State};
use crate::fleet::{Fleet, Package};

pub struct DeploymentStatus<'f> {
    pub id: &'f str,
    pub site: Option<&'f str>,
    /// The template of its present data, as its Template spells it.
    pub template: Option<&'f str>,
    /// The template that its output came from. `None` without an output, or if that is unknown.
    pub scheduled_template: Option<&'f str>,
    pub state: State,
    /// Why it is not scheduled.
    pub reason: Option<String>,
}

impl<'f> DeploymentStatus<'f> {
    pub fn of(package: &'f Package, fleet: &'f Fleet) -> Result<Self> {
        let mut standing = Standing::of(package, fleet)?;
        let record = fleet.ledger.get(&package.id);
        if standing.is_scheduled()
            && let Some(reason) = record.and_then(|record| record.hold.clone())
        {
            standing = Standing::held(reason);
        }
        let standing = standing.into_shown(package);
        Ok(Self {
            id: &package.id,
            site: package.site_id(),
            template: package.spec_field("templateId"),
            scheduled_template: fleet.scheduled_template(&package.id),
            state: standing.state,
            reason: Some(standing.reason).filter(|reason| !reason.is_empty()),
        })
    }
}

/// Of every deployment, by ID.
pub fn statuses<'f>(fleet: &'f Fleet, report: &mut Report) -> Vec<DeploymentStatus<'f>> {
    let found = report.map(fleet.deployments.values(), |package, _| DeploymentStatus::of(package, fleet));
    found.into_iter().flatten().collect()
}

/// Whether a deployment's metadata, or else its site's, match.
pub fn is_selected(package: &Package, selector: &Selector, fleet: &Fleet) -> bool {
    let own = metadata_of(package, fleet, &mut Report::default());
    let site = package.site_id().and_then(|id| fleet.sites.get(id));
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
