//! `kweave approve`.

use std::io::{self, Write};

use anyhow::{Result, bail};
use clap::Args;
use sdk::select::Selector;
use sdk::{Finding, Report, Resource};

use super::terminal::{self, BOLD, count};
use super::workspace::Workspace;
use super::{choice, diff};
use crate::directory::Access;
use crate::fleet::operate::{Effect, ObjectChange, Reviewer, Verdict};
use crate::fleet::{Fleet, approval};

#[derive(Args)]
pub struct Approve {
    /// Deployment IDs, or globs such as 'eu/*'
    #[arg(value_name = "ID", required_unless_present = "select")]
    patterns: Vec<String>,
    /// Only deployments whose metadata, or whose site's, match this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    select: Option<Selector>,
    /// Write nothing; only show what would change on the clusters
    #[arg(long)]
    diff: bool,
    /// Show the values of Secrets too
    #[arg(long)]
    show_secrets: bool,
}

impl Approve {
    pub fn run(self) -> Result<()> {
        let access = if self.diff { Access::Read } else { Access::Write };
        let mut workspace = Workspace::open(".".as_ref(), access)?;
        let mut fleet = workspace.take_fleet()?;
        let effects = self.effects(&fleet, &mut workspace.report)?;
        workspace.check(Ok(()))?;
        if !self.diff {
            for effect in &effects {
                if let Some(package) = fleet.deployments.get_mut(&effect.deployment) {
                    approval::approve(package)?;
                }
            }
            fleet.give_back(&mut workspace.resources);
            workspace.save()?;
        }
        workspace.end_progress();

        terminal::print(|out| {
            for effect in &effects {
                self.write_effect(out, effect)?;
            }
            let deployments = count(effects.len(), "deployment");
            if effects.is_empty() {
                writeln!(out, "None of these deployments awaits approval.")
            } else if self.diff {
                writeln!(out, "{deployments} would be approved.")
            } else {
                writeln!(out, "Approved {deployments}. Run `kweave render` to bring clusters/ up to date.")
            }
        })
    }

    fn effects(&self, fleet: &Fleet, report: &mut Report) -> Result<Vec<Effect>> {
        let reviewer = Reviewer::new(fleet)?;
        let (mut effects, mut unprepared) = (Vec::new(), Vec::new());
        for id in choice::deployments(&self.patterns, self.select.as_ref(), fleet)? {
            match reviewer.judge(&fleet.deployments[&id])? {
                Verdict::Approvable(effect) => effects.push(effect),
                Verdict::Unprepared(reason) => {
                    if self.patterns.iter().any(|pattern| choice::as_id(pattern) == id) {
                        bail!("{id} cannot be approved yet: {reason}");
                    }
                    unprepared.push((id, reason));
                }
                Verdict::NeedsNoApproval => {}
            }
        }
        unprepared.sort_by(|first, second| first.1.cmp(&second.1));
        for alike in unprepared.chunk_by(|first, second| first.1 == second.1) {
            let (id, reason) = &alike[0];
            report.add(Finding::warning(match alike.len() - 1 {
                0 => format!("{id} is passed over: {reason}"),
                more => format!("{id} is passed over, and {more} more: {reason}"),
            }));
        }
        Ok(effects)
    }

    fn write_effect(&self, out: &mut dyn Write, effect: &Effect) -> io::Result<()> {
        let removal = if effect.is_removal { " is to be removed" } else { "" };
        writeln!(out, "{BOLD}{}{BOLD:#}{removal}", effect.deployment)?;
        for ObjectChange { name, before, after } in &effect.changes {
            diff::write(out, name, text_of(before), text_of(after), self.show_secrets)?;
        }
        writeln!(out)
    }
}

fn text_of(object: &Option<Resource>) -> Option<&str> {
    object.as_ref().map(|object| object.document().text())
}
