//! `kweave rollout --if-healthy`.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use cluster::Health;
use fleet::{FleetState, freeze};
use operate::{RolloutStep, Survey, TemplatePlace, Trial};

use super::ask::Shipped;
use super::kept;
use crate::cli::listing::one_line;
use crate::cli::workspace::Workspace;
use crate::cli::{forecast, terminal};

/// A wave of thousands may fail for one reason, and `kweave live` lists them all.
const MOST_NAMED: usize = 20;

/// Fails unless every deployment that is meant for the step's version has it, and is healthy now.
pub fn require_health(
    step: &RolloutStep,
    target: &TemplatePlace,
    state: &FleetState,
    workspace: &mut Workspace,
    timeout: Duration,
) -> Result<()> {
    let mut trial = workspace.check(Trial::before(step, target, &Survey::of(state)))?;
    let shipped = Shipped::of(state)?;

    // The next wave gets the template as it is now. A site has tried that only if it would keep its
    // output through a render that nothing holds back.
    let mut resources = workspace.resources.clone();
    resources.retain(|resource| !resource.is(sdk::GROUP, freeze::KIND));
    let next = forecast::approved_quietly(resources, &workspace.exec.run_options(), workspace)?;
    let next_outputs = Shipped::of(&next)?;
    let is_kept = |id: &str| {
        next.record_of(id).is_some_and(|record| record.is_scheduled())
            && next_outputs.digest_of(id) == shipped.digest_of(id)
    };
    let next_target = TemplatePlace::find(&target.name, &next.fleet)?;
    trial.compare_with(workspace.check(Trial::before(step, &next_target, &Survey::of(&next)))?, is_kept);
    workspace.end_progress();

    let ids: BTreeSet<_> = trial.arrived.iter().filter(|id| shipped.has(id)).cloned().collect();
    let mut faults = trial.behind.clone();
    if !ids.is_empty() {
        let readings = shipped.ask(&ids, timeout)?;
        kept::save(workspace.directory.root(), &readings, false);
        let unhealthy = readings.into_iter().filter(|reading| reading.health != Health::Healthy);
        faults.extend(
            unhealthy.map(|reading| (reading.id, format!("is {}: {}", reading.health, reading.reason))),
        );
    }
    if faults.is_empty() {
        return Ok(());
    }
    for (id, fault) in faults.iter().take(MOST_NAMED) {
        terminal::error(one_line(&format!("{id} {fault}")));
    }
    let all = terminal::count(trial.arrived.len() + trial.behind.len(), "deployment");
    bail!("nothing was changed; not healthy on {}: {} of {all}", trial.version, faults.len())
}
