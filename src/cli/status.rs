//! `kweave status`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::listing::Output;
use super::workspace::Workspace;
use crate::directory::Access;
use crate::fleet::operate::{self, DeploymentStatus};

const COLUMNS: [&str; 6] = ["id", "site", "template", "state", "reason", "scheduledTemplate"];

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
        let statuses = operate::statuses(&fleet, &mut workspace.report);
        workspace.check(Ok(()))?;
        workspace.end_progress();
        // A table has the last column only when it has something to tell.
        let is_behind = |status: &DeploymentStatus| {
            status.scheduled_template.is_some() && status.scheduled_template != status.template
        };
        let is_short = self.output.is_table() && !statuses.iter().any(is_behind);
        let columns = &COLUMNS[..COLUMNS.len() - usize::from(is_short)];
        self.output.print(columns, statuses.iter().map(row).collect())
    }
}

fn row(status: &DeploymentStatus) -> Vec<serde_json::Value> {
    let DeploymentStatus { id, site, template, scheduled_template, state, reason } = status;
    let cells = [Some(*id), *site, *template, Some(state.name()), reason.as_deref(), *scheduled_template];
    cells.map(Into::into).to_vec()
}
