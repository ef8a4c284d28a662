//! A render that is never written, for the commands that show what one would do.

use anyhow::Result;
use branch::view::Objects;
use fleet::FleetState;
use sdk::{Report, Resource, Severity};

use super::run_options::RunOptions;
use super::shipped;
use super::workspace::Workspace;
use crate::fleet_functions::overrides;
use crate::registry::RENDERING;

#[derive(Clone, Copy, PartialEq)]
pub enum Approvals {
    AsGiven,
    /// What only awaits a person is scheduled, or removed, as if it were approved.
    Assumed,
}

/// The fleet among `resources`, as a render would leave it. It has failed if the
/// workspace's report has errors afterwards.
pub fn rendered(
    mut resources: Vec<Resource>,
    approvals: Approvals,
    run: &RunOptions,
    workspace: &mut Workspace,
) -> sdk::Result<FleetState> {
    let mut host = run.host(&workspace.directory);
    host.overrides.push((overrides::ASSUME_APPROVAL, (approvals == Approvals::Assumed).to_string()));
    if let Some(fleet) = shipped::fleets_among(&resources).first() {
        return Ok(shipped::worked_out(resources, fleet, Objects::Next, &host, workspace)?.0);
    }
    pipeline::render(&mut resources, RENDERING, &host, &mut workspace.report)?;
    shipped::take_error(&mut workspace.report)?;
    // The render has given these warnings already.
    store::read(&resources, &mut Report::default())?
        .pop()
        .ok_or_else(|| "the pipeline has removed the Fleet".to_owned().into())
}

/// Like [`rendered`] with approvals assumed, for a command that is about a few deployments. The others' warnings are not its business.
pub fn approved_quietly(
    resources: Vec<Resource>,
    run: &RunOptions,
    workspace: &mut Workspace,
) -> Result<FleetState> {
    let state = rendered(resources, Approvals::Assumed, run, workspace);
    workspace.report.findings.retain(|finding| finding.severity() == Severity::Error);
    let mut state = workspace.check(state)?;
    workspace.follow_pipeline(&mut state);
    Ok(state)
}
