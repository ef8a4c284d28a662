//! What keeps a deployment from following its inputs, even once it is approved.

use fleet::standing::{Phase, Standing};
use fleet::{FleetState, Package, judge};
use sdk::Result;

use crate::DeploymentStatus;

/// `approved` is the fleet after a render that assumes every approval.
pub fn of(package: &Package, approved: &FleetState) -> Result<Option<Standing>> {
    let recorded = approved.record_of(&package.id).and_then(|record| Some((record.phase?, &record.reason)));
    let standing = match recorded {
        Some((Phase::Scheduled, _)) => return Ok(None),
        Some((phase @ (Phase::Held | Phase::Failed), Some(reason))) => Standing::new(phase, reason.clone()),
        _ if approved.fleet.is_frozen(&package.id) => judge::frozen(Standing::SCHEDULED, false),
        _ => DeploymentStatus::of(package, approved)?.standing,
    };
    let unhindered =
        [Phase::Scheduled, Phase::Ready, Phase::Unsited, Phase::AwaitingApproval, Phase::AwaitingRemoval];
    Ok((!unhindered.contains(&standing.phase)).then_some(standing))
}

pub fn has_output(id: &str, state: &FleetState) -> Result<bool> {
    let Some(site) = state.site_of(id) else { return Ok(false) };
    let clusters = state.fleet.directory_of(nephio::Area::Clusters, "");
    for object in &site.objects {
        let owners = site.owners(object, sdk::path::below(&clusters, object.file()).unwrap_or_default())?;
        if owners.is_some_and(|owners| owners.split(',').any(|owner| owner == id)) {
            return Ok(true);
        }
    }
    Ok(false)
}
