//! A render that is never written, for the commands that show what one would do.

use anyhow::Result;
use branch::view::Objects;
use fleet::{FleetState, Steps};
use sdk::{Report, Resource, Severity, path};
use store::Tree;

use super::run_options::RunOptions;
use super::shipped;
use super::workspace::Workspace;
use crate::fleet_functions::{engine_options, overrides};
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
    let report = &mut workspace.report;
    if resources.iter().any(|resource| path::file_name(resource.file()) == "Kptfile") {
        pipeline::render(&mut resources, RENDERING, &host, report)?;
        shipped::take_error(report)?;
        // The render has given these warnings already.
        return take_fleet(&mut resources, &mut Report::default());
    }
    let mut state = take_fleet(&mut resources, report)?;
    shipped::take_error(report)?;
    let host = host.below(state.fleet.root());
    store::forecast(&mut state, &engine_options(Steps::All, &host), report)?;
    shipped::take_error(report)?;
    Ok(state)
}

fn take_fleet(resources: &mut Vec<Resource>, report: &mut Report) -> sdk::Result<FleetState> {
    let tree = Tree::take_all(resources, report)?.pop();
    tree.map(|tree| tree.state).ok_or_else(|| "the pipeline has removed the Fleet".to_owned().into())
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
