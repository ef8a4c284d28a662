//! `kweave status`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::listing::Output;
use super::workspace::Workspace;
use crate::directory::Access;
use crate::fleet::schedule::{self, Standing};

#[derive(Args)]
pub struct Status {
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Status {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(&self.directory, Access::Read)?;
        let fleet = workspace.take_fleet()?;
        let holds = schedule::recorded_holds(&fleet, &workspace.resources);
        let rows = workspace.report.map(fleet.deployments.values(), |package, _| {
            let standing = match (Standing::of(package, &fleet)?, holds.get(&package.id)) {
                (standing, Some(reason)) if standing.is_scheduled() => Standing::held(reason.clone()),
                (standing, _) => standing,
            };
            let reason = Some(&*standing.reason).filter(|reason| !reason.is_empty());
            let cells = [
                Some(&*package.id),
                package.site_id(),
                package.spec_field("templateId"),
                Some(standing.state.name()),
                reason,
            ];
            Ok(cells.map(Into::into).to_vec())
        });
        workspace.check(Ok(()))?;
        workspace.end_progress();
        self.output
            .print(&["id", "site", "template", "state", "reason"], rows.into_iter().flatten().collect())
    }
}
