//! A render that is never written, for the commands that show what one would do.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use nephio::Layout;
use sdk::path;

use super::revision;
use super::run_options::RunOptions;
use super::workspace::Workspace;
use crate::fleet_functions::overrides;
use directory::Access;
use fleet::Fleet;
use operate::Census;
use operate::review::Outputs;

#[derive(Args)]
pub struct ForecastOptions {
    /// Compare with clusters/ as this Git revision has it, such as origin/main
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    #[command(flatten)]
    run: RunOptions,
}

impl ForecastOptions {
    pub fn open(&self, directory: &Path) -> Result<Workspace> {
        self.run.open(directory, Access::Read)
    }

    /// The outputs to compare with, and the fleet once it is rendered and approved. Both go to
    /// [`Forecast::new`](operate::review::Forecast::new).
    pub fn render(&self, workspace: &mut Workspace) -> Result<(Outputs, Fleet)> {
        let [fleet] = Layout::fleets_among(&workspace.resources)[..] else {
            // That gives the usual error for no fleet, or several.
            return Ok((Outputs(Vec::new()), workspace.take_fleet()?));
        };
        let root = path::directory(workspace.resources[fleet].file()).to_owned();
        let mut before = Outputs::among(&root, &workspace.resources);
        if let Some(since) = &self.since {
            before = revision::outputs_at(
                since,
                workspace.directory.root(),
                &root,
                &before,
                &mut workspace.report,
            )?;
        }
        let mut host = self.run.host(workspace);
        host.overrides.push((overrides::ASSUME_APPROVAL, true.to_string()));
        // A fleet that was last rendered with --keep-going has faults that its people know of.
        if Census::among(&workspace.resources).failed > 0 {
            host.overrides.push((overrides::KEEP_GOING, true.to_string()));
        }
        let outcome = pipeline::render(
            &mut workspace.resources,
            crate::registry::RENDERING,
            &host,
            &mut workspace.report,
        );
        workspace.check(outcome)?;
        Ok((before, workspace.take_fleet()?))
    }
}
