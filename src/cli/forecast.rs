//! A render that is never written, for the commands that show what one would do.

use std::path::Path;

use anyhow::Result;
use branch::view::Objects;
use clap::Args;
use directory::Access;
use fleet::FleetState;
use sdk::{Report, Resource, Severity};
use store::Census;

use super::revision;
use super::run_options::RunOptions;
use super::shipped;
use super::workspace::Workspace;
use crate::fleet_functions::overrides;
use crate::registry::RENDERING;

#[derive(Args)]
pub struct ForecastOptions {
    /// Compare with clusters/ as this Git revision has it, such as origin/main
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    #[command(flatten)]
    run: RunOptions,
}

/// A fleet at the times that a review compares.
pub struct Outlook {
    /// As its files have it.
    pub present: FleetState,
    /// Its outputs at the revision of `--since`.
    since: Option<FleetState>,
    /// Once it is rendered and approved.
    pub approved: FleetState,
}

impl Outlook {
    pub fn base(&self) -> &FleetState {
        self.since.as_ref().unwrap_or(&self.present)
    }
}

impl ForecastOptions {
    pub fn open(&self, directory: &Path) -> Result<Workspace> {
        self.run.open(directory, Access::Read)
    }

    pub fn outlook(&self, workspace: &mut Workspace) -> Result<Outlook> {
        let present = workspace.fleet()?;
        let since = self
            .since
            .as_deref()
            .map(|since| revision::outputs_at(since, &present.fleet, workspace))
            .transpose()?;
        // A fleet that was last rendered with --keep-going has faults that its people know of.
        let mut run = self.run.clone();
        run.keep_going |= Census::among(&workspace.resources).failed > 0;
        let approved = rendered(workspace.resources.clone(), Approvals::Assumed, &run, workspace);
        Ok(Outlook { approved: workspace.check(approved)?, present, since })
    }
}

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
