//! `kweave log`.

use anyhow::Result;
use branch::history::{self, LogEntry, Query};
use branch::{ImageChange, Stored};
use clap::Args;
use directory::Access;
use serde_json::Value as Json;

use super::choice::{Scope, scope_on_branch};
use super::listing::Output;
use super::shipped;
use super::terminal::{self, some_of};
use super::workspace::{Reading, Workspace};

/// How many images a row of the table spells out.
const MOST_IMAGES: usize = 2;
const COLUMNS: [&str; 9] =
    ["deployment", "time", "change", "source", "template", "images", "approvedBy", "reason", "commit"];

#[derive(Args)]
pub struct Log {
    /// A site, or one of its deployments; without one, the whole fleet
    #[arg(value_name = "SITE[/NAME]")]
    target: Option<String>,
    /// Only changes since then, such as 2026-01-31, tuesday or '3 days ago'
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Log {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open_for(".".as_ref(), Access::Read, Reading::WITHOUT_PACKAGES)?;
        let branch = shipped::required_branch("log", &workspace.only_fleet()?, &workspace.directory)?;
        let stored = Stored::without_index(&branch, branch.tip()?)?;
        let scope = self.target.as_deref().map(|typed| scope_on_branch(typed, &stored)).transpose()?;
        let (site, name) =
            (scope.as_ref().map(|scope| scope.site.as_str()), scope.as_ref().and_then(Scope::name));
        let entries = history::log(
            &stored,
            Query { site, name, since: self.since.as_deref(), most_commits: None, has_images: true },
        )?;
        workspace.end_progress();
        if branch.is_shallow {
            terminal::warning(
                "this clone is shallow, so older changes are missing; `git fetch --unshallow` gets them",
            );
        }
        let columns = &COLUMNS[..COLUMNS.len() - usize::from(self.output.is_table())];
        self.output.print(columns, entries.into_iter().map(|entry| self.row(entry)).collect())
    }

    fn row(&self, entry: LogEntry) -> Vec<Json> {
        let LogEntry {
            deployment,
            time,
            change,
            mut source,
            template,
            images,
            approved_by,
            reason,
            commit,
            ..
        } = entry;
        let images = if self.output.is_table() {
            source = source.map(|source| history::short(&source).into());
            some_of(&Vec::from_iter(images.iter().map(ImageChange::to_string)), MOST_IMAGES).into()
        } else {
            serde_json::json!(images)
        };
        vec![
            deployment.into(),
            time.into(),
            change.name().into(),
            source.into(),
            template.into(),
            images,
            approved_by.into(),
            reason.into(),
            commit.into(),
        ]
    }
}
