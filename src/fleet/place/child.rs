//! Keeps one deployment in step with what its Placement wants.

use kweave_merge::merge_all;
use nephio::Area;
use nephio::annotations::{self as marks, DETACH, REMOVED};
use sdk::{Report, Result};

use super::plan::Child;
use crate::fleet::{Fleet, Package, approval};

/// The deployment as it should be, if that is not the `existing` one as it is.
pub fn follow(
    child: &Child,
    existing: Option<&Package>,
    fleet: &Fleet,
    report: &mut Report,
) -> Result<Option<Package>> {
    let Some(existing) = existing else { return generate(child, None, fleet, report).map(Some) };
    let (placement, directory) = (&child.recipe.placement, &existing.directory);
    if !existing.is_placed()? {
        if !existing.get(&DETACH)? {
            report.add(placement.warning(format!(
                "{directory} was written by hand, and stays in the place of this Placement's deployment; \
                 move it, or annotate its Deployment resource {}: \"true\"",
                DETACH.key
            )));
        }
        return Ok(None);
    }

    let mut revived = existing.get(&REMOVED)?.then(|| existing.clone());
    if let Some(revived) = &mut revived {
        approval::cancel_removal(revived)?;
    }
    if existing.recorded_digest(marks::INPUTS_DIGEST)? == Some(child.inputs_digest()) {
        return Ok(revived);
    }
    if existing
        .recorded_digest(marks::PREPARED_DIGEST)?
        .is_some_and(|prepared| prepared != existing.data_digest())
    {
        report.add(placement.warning(format!(
            "{directory} was edited by hand, so it does not follow its changed inputs; delete it to have it \
             generated anew, or detach it: annotate its Deployment resource {}: \"true\"",
            DETACH.key
        )));
        return Ok(revived);
    }
    generate(child, Some(revived.as_ref().unwrap_or(existing)), fleet, report).map(Some)
}

fn generate(
    child: &Child,
    predecessor: Option<&Package>,
    fleet: &Fleet,
    report: &mut Report,
) -> Result<Package> {
    let recipe = &child.recipe;
    let directory = fleet.directory_of(Area::Deployments, &child.id);
    let mut resources = recipe.template.instantiate(&directory)?;
    merge_all(
        child.merges.iter().flat_map(|merges| &merges.sources),
        &mut resources,
        |_| true,
        &directory,
        report,
    );

    let mut package = Package { id: child.id.clone(), directory, resources };
    let earlier_approval =
        predecessor.map(|old| approval::to_carry_over(old, &fleet.settings)).transpose()?.flatten();
    let (inputs, earlier_approval) =
        (child.inputs_digest().to_string(), earlier_approval.map(|digest| digest.to_string()));
    let annotations = [
        marks::PREPARED.is(false),
        marks::APPROVED.is(false),
        (marks::PLACEMENT, Some(&recipe.owner)),
        (marks::INPUTS_DIGEST, Some(&inputs)),
        (marks::EARLIER_APPROVAL, earlier_approval.as_deref()),
    ];
    let site_id = package.site_id().map(str::to_owned);
    let spec = [
        ("templateId", Some(recipe.template_id.as_str())),
        ("siteId", site_id.as_deref()),
        ("parentDeploymentId", Some(&recipe.parent_id)),
    ];
    package.set_state(&annotations, &spec)?;
    Ok(package)
}
