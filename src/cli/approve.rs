//! `kweave approve`.

use anyhow::{Result, bail};
use clap::Args;
use sdk::select::Selector;
use sdk::{Finding, Report};

use super::choice;
use super::review::{DetailOptions, text};
use super::terminal::{self, count};
use super::workspace::Workspace;
use directory::Access;
use fleet::{Fleet, approval};
use operate::Keys;
use operate::review::{self, Effect, Reviewer, Verdict};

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
    #[command(flatten)]
    detail: DetailOptions,
}

impl Approve {
    pub fn run(self) -> Result<()> {
        let access = if self.diff { Access::Read } else { Access::Write };
        let mut workspace = Workspace::open(".".as_ref(), access)?;
        let mut fleet = workspace.take_fleet()?;
        let effects = self.effects(&fleet, &mut workspace.report)?;
        let groups = workspace.check(review::group(&effects, &fleet, self.detail.detail()))?;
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
            for group in &groups {
                text::write_group(out, group)?;
                writeln!(out)?;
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

    /// With its keys in full.
    fn selector(&self, fleet: &Fleet) -> Result<Option<Selector>> {
        let Some(selector) = &self.select else { return Ok(None) };
        let (resolved, unknown) = Keys::of_deployments(fleet).resolve(selector);
        // With a slip in its key, `!key` or `key!=value` would approve everything.
        if let Some(slip) = unknown.iter().find(|unknown| unknown.nearest.is_some()) {
            bail!("{slip}");
        }
        unknown.iter().for_each(terminal::warning);
        Ok(Some(resolved))
    }

    fn effects(&self, fleet: &Fleet, report: &mut Report) -> Result<Vec<Effect>> {
        let selector = self.selector(fleet)?;
        let reviewer = Reviewer::new(fleet)?;
        let (mut effects, mut unprepared) = (Vec::new(), Vec::new());
        for id in
            choice::deployments(choice::all_deployments(fleet), &self.patterns, selector.as_ref(), fleet)?
        {
            match reviewer.judge(&fleet.deployments[id])? {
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
        let frozen = effects.iter().filter(|effect| fleet.is_frozen(&effect.deployment)).count();
        if frozen > 0 {
            report.add(Finding::warning(format!(
                "for {} on frozen sites, nothing reaches a cluster until `kweave site thaw`",
                count(frozen, "deployment")
            )));
        }
        Ok(effects)
    }
}
