//! The renders in memory that a review compares.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use directory::Access;
use fleet::FleetState;
use fleet::standing::Phase;
use operate::review::{Forecast, Prospect};
use sdk::{Resource, path};

use crate::cli::forecast::{Approvals, rendered, rendered_from};
use crate::cli::revision::Revision;
use crate::cli::run_options::RunOptions;
use crate::cli::workspace::Workspace;

#[derive(Args)]
pub struct ForecastOptions {
    /// Show what merging into this Git revision does, such as origin/main
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    #[command(flatten)]
    pub run: RunOptions,
}

pub struct Outlook {
    /// As its files, or its shipped branch, have it.
    pub present: FleetState,
    /// Once it is rendered and approved.
    pub approved: FleetState,
    pub since: Option<Revision>,
    /// The options with which it renders.
    pub run: RunOptions,
}

impl ForecastOptions {
    pub fn open(&self, directory: &Path) -> Result<Workspace> {
        self.run.open(directory, Access::Read)
    }

    pub fn outlook(&self, workspace: &mut Workspace) -> Result<Outlook> {
        workspace.exec.allow_exec = self.run.allow_exec;
        let mut present = workspace.fleet()?;
        let since =
            self.since.as_deref().map(|name| Revision::read(name, &present.fleet, workspace)).transpose()?;
        // A fleet that was last rendered with --keep-going has faults that its people know of.
        let mut run = self.run.clone();
        run.keep_going |= present.fleet.settings.ship.is_none() && has_failures(&present);
        let approved = rendered_from(&present, Approvals::Assumed, &run, workspace);
        let approved = workspace.check(approved)?;
        if since.is_some() {
            workspace.inspect(&mut present)?;
        }
        Ok(Outlook { approved, present, since, run })
    }
}

fn has_failures(state: &FleetState) -> bool {
    let has_failed_to_schedule =
        |id| state.record_of(id).is_some_and(|record| record.phase == Some(Phase::Failed));
    state.deployments().any(|package| package.state.failure.is_some() || has_failed_to_schedule(&package.id))
}

impl Outlook {
    pub fn is_shipped(&self) -> bool {
        self.present.fleet.settings.ship.is_some()
    }

    pub fn forecast(&self, workspace: &mut Workspace) -> Result<Forecast<'_>> {
        let ahead = self.prospect(None, &self.present, &self.approved, workspace);
        let mut forecast = Forecast::new(&self.present, &self.approved, workspace.check(ahead)?);
        let Some(revision) = &self.since else { return Ok(forecast) };
        let fleet = &self.present.fleet;
        // A merge does not change a shipped branch. Only the next ship does.
        let base = if self.is_shipped() { None } else { Some(workspace.check(revision.outputs(fleet))?) };
        if let Some(base) = &base {
            let files = revision.other_files(fleet, workspace)?;
            workspace.check(forecast.start_from(base, files))?;
        }
        if forecast.ahead().is_empty() || (self.run.allow_exec && revision.may_affect_programs(fleet)) {
            return Ok(forecast);
        }
        if !revision.has_other_resources() {
            forecast.leave_out(None);
        // If the revision does not render, nothing is known to have waited there, and all is shown.
        } else if let Ok(earlier) =
            self.prospect_at(revision, base.as_ref().unwrap_or(&self.present), workspace)
        {
            forecast.leave_out(Some(&earlier));
        }
        Ok(forecast)
    }

    fn prospect_at(
        &self,
        revision: &Revision,
        base: &FleetState,
        workspace: &mut Workspace,
    ) -> sdk::Result<Prospect> {
        let approved = self.rendered_quietly(revision.resources.clone(), Approvals::Assumed, workspace)?;
        self.prospect(Some(&revision.resources), base, &approved, workspace)
    }

    /// Without `resources`, of the workspace's.
    fn prospect(
        &self,
        resources: Option<&[Resource]>,
        present: &FleetState,
        approved: &FleetState,
        workspace: &mut Workspace,
    ) -> sdk::Result<Prospect> {
        // A fleet with a shipped branch has been worked out with the approvals that it has, so it is known if they ship nothing.
        if self.is_shipped()
            && resources.is_none()
            && present.sites.values().all(|site| site.ready.is_empty())
        {
            return Prospect::new(present, present, approved);
        }
        let resources = resources.unwrap_or(&workspace.resources);
        let is_pipeline = |resource: &Resource| {
            resource.identity().is_kptfile()
                && path::ancestors(approved.fleet.resource.file())
                    .any(|above| above == path::directory(resource.file()))
        };
        if !resources.iter().any(is_pipeline)
            && let Some(prospect) = Prospect::without_given(present, approved)?
        {
            return Ok(prospect);
        }
        let given = self.rendered_quietly(resources.to_vec(), Approvals::AsGiven, workspace)?;
        Prospect::new(present, &given, approved)
    }

    /// The first render has given the warnings, and has checked how much is removed.
    pub fn rendered_quietly(
        &self,
        resources: Vec<Resource>,
        approvals: Approvals,
        workspace: &mut Workspace,
    ) -> sdk::Result<FleetState> {
        let mut run = self.run.clone();
        (run.keep_going, run.max_prune) = (true, Some(usize::MAX));
        let report = std::mem::take(&mut workspace.report);
        let state = rendered(resources, approvals, &run, workspace);
        workspace.report = report;
        state
    }
}
