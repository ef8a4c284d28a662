//! A render that is never written, for the commands that show what one would do.

use anyhow::Result;
use branch::view::Objects;
use fleet::{FleetState, Steps};
use sdk::{Host, Report, Resource, Severity};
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
    let host = host(approvals, run, workspace);
    if let Some(fleet) = shipped::fleets_among(&resources).first() {
        return Ok(shipped::worked_out(resources, fleet, Objects::Next, &host, workspace)?.0);
    }
    let report = &mut workspace.report;
    if has_kptfile(&resources) {
        pipeline::render(&mut resources, RENDERING, &host, report)?;
        shipped::take_error(report)?;
        // The render has given these warnings already.
        return take_fleet(&mut resources, &mut Report::default());
    }
    let present = take_fleet(&mut resources, report)?;
    shipped::take_error(report)?;
    by_engine(&present, &host, report)
}

/// Like [`rendered`] for the workspace's resources, whose fleet has been read as `present`.
pub fn rendered_from(
    present: &FleetState,
    approvals: Approvals,
    run: &RunOptions,
    workspace: &mut Workspace,
) -> sdk::Result<FleetState> {
    if present.fleet.settings.ship.is_some() || has_kptfile(&workspace.resources) {
        return rendered(workspace.resources.clone(), approvals, run, workspace);
    }
    by_engine(present, &host(approvals, run, workspace), &mut workspace.report)
}

fn host(approvals: Approvals, run: &RunOptions, workspace: &Workspace) -> Host {
    let mut host = run.host(&workspace.directory);
    host.overrides.push((overrides::ASSUME_APPROVAL, (approvals == Approvals::Assumed).to_string()));
    host
}

/// Without one, nothing but the engine changes a fleet.
fn has_kptfile(resources: &[Resource]) -> bool {
    resources.iter().any(|resource| resource.file().ends_with("Kptfile"))
}

fn by_engine(present: &FleetState, host: &Host, report: &mut Report) -> sdk::Result<FleetState> {
    let host = host.below(present.fleet.root());
    let state = store::forecast(present, &engine_options(Steps::All, &host), report)?;
    shipped::take_error(report).map(|()| state)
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
