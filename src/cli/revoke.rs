//! `kweave approve --revoke`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use branch::{Branch, approvals};
use fleet::standing::Phase;
use fleet::{FleetState, approval};
use sdk::select::Selector;

use super::terminal::{self, count};
use super::workspace::Workspace;
use super::{choice, shipped};

/// `branch` is the fleet's shipped branch, if it has one.
pub fn run(
    patterns: &[String],
    selector: Option<&Selector>,
    state: &FleetState,
    branch: Option<&Branch>,
    workspace: &mut Workspace,
) -> Result<()> {
    let stored = branch.map(shipped::at_tip).transpose()?;
    let pending: BTreeSet<_> = match &stored {
        Some(stored) => approvals::unshipped(stored, &state.fleet)?.into_iter().collect(),
        None => unrendered(state)?,
    };
    let known = choice::all_deployments(state).into_iter().chain(pending.iter().copied()).collect();
    let mut chosen = choice::deployments(known, patterns, selector, state)?;
    for id in patterns.iter().map(|pattern| choice::as_id(pattern)).filter(|id| chosen.contains(id.as_str()))
    {
        let advice = if stored.is_some() { "; `kweave rollback` goes back on what has shipped" } else { "" };
        ensure!(pending.contains(id.as_str()), "{id} has no approval that is still unused{advice}");
    }
    chosen.retain(|id| pending.contains(id));

    if let Some(stored) = &stored {
        approvals::revoke(&|id| chosen.contains(id), stored, &state.fleet, &mut workspace.resources)?;
    } else {
        let mut packages: Vec<_> = chosen.iter().filter_map(|id| state.deployment(id)).cloned().collect();
        for package in &mut packages {
            approval::withhold(package, package.state.approval.subject);
            store::annotations::write(package, &mut workspace.report)?;
        }
        store::put_packages(&packages, &mut workspace.resources);
    }
    workspace.save()?;
    terminal::println(format_args!("Took back the approval of {}.", count(chosen.len(), "deployment")))
}

/// The IDs of the deployments in the tree that a person has approved, and that no render has scheduled since.
fn unrendered(state: &FleetState) -> Result<BTreeSet<&str>> {
    let mut ids = BTreeSet::new();
    for package in state.deployments().filter(|package| approval::holds(package)) {
        let is_scheduled =
            state.record_of(&package.id).is_some_and(|record| record.phase == Some(Phase::Scheduled));
        if (!is_scheduled || package.state.is_removed)
            && approval::needs_person(package, &state.fleet.settings)?
        {
            ids.insert(package.id.as_str());
        }
    }
    Ok(ids)
}
