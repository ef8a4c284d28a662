//! `kweave rollout --if-healthy`.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use cluster::Health;
use fleet::FleetState;
use operate::Trial;

use super::ask::Shipped;
use super::kept;
use crate::cli::listing::one_line;
use crate::cli::terminal;

/// A wave of thousands may fail for one reason, and `kweave live` lists them all.
const MOST_NAMED: usize = 20;

/// Fails unless every deployment of the trial has its version, and is healthy now.
pub fn require_health(trial: &Trial, state: &FleetState, root: &Path, timeout: Duration) -> Result<()> {
    let shipped = Shipped::of(state)?;
    let ids: BTreeSet<_> = trial.arrived.iter().filter(|id| shipped.has(id)).cloned().collect();
    let mut faults = trial.behind.clone();
    if !ids.is_empty() {
        let readings = shipped.ask(&ids, timeout)?;
        kept::save(root, &readings, false);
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
