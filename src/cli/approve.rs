//! `kweave approve`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use branch::approvals::{self, Request};
use clap::Args;
use directory::Access;
use fleet::schedule::{Proposal, Scheduler};
use fleet::state::Terms;
use fleet::{FleetState, Steps, approval, site_of};
use operate::Keys;
use operate::approval::{Approver, Verdict};
use operate::review::{self, Effect};
use sdk::select::Selector;
use sdk::{Finding, Report};

use super::choice::{self, Wanted};
use super::review::{DetailOptions, text};
use super::run_options::ExecOption;
use super::terminal::{self, count};
use super::workspace::Workspace;
use super::{revoke, shipped};
use crate::fleet_functions::engine_options;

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
    /// Why, for `kweave log` to show; needs a shipped branch
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Take back approvals that have not shipped
    #[arg(long, conflicts_with_all = ["diff", "reason"])]
    revoke: bool,
    #[command(flatten)]
    detail: DetailOptions,
    #[command(flatten)]
    exec: ExecOption,
}

impl Approve {
    pub fn run(self) -> Result<()> {
        let access = if self.diff { Access::Read } else { Access::Write };
        let mut workspace = Workspace::open(".".as_ref(), access)?;
        (workspace.wanted, workspace.exec) = (Wanted::by(&self.patterns), self.exec);
        let (mut state, proposals) = if self.revoke {
            (workspace.fleet_even_if_faulty()?, Vec::new())
        } else {
            let found = workspace.fleet_and_proposals()?;
            workspace.check(found)?
        };
        workspace.inspect(&mut state)?;
        if self.reason.is_some() {
            shipped::required_branch("approve --reason", &state.fleet, &workspace.directory)?;
        }
        let branch = shipped::branch_of(&state.fleet, &workspace.directory)?;
        let selector = self.selector(&state)?;
        if self.revoke {
            return revoke::run(&self.patterns, selector.as_ref(), &state, branch.as_ref(), &mut workspace);
        }
        let chosen =
            choice::deployments(choice::all_deployments(&state), &self.patterns, selector.as_ref(), &state)?;
        let verdicts = self.verdicts(&chosen, &state, proposals, &mut workspace);
        let (effects, terms): (Vec<_>, Vec<_>) =
            self.approvable(verdicts, &state, &mut workspace.report)?.into_iter().unzip();
        let groups = workspace.check(review::group(&effects, &state, self.detail.detail()))?;
        let mut next = "Run `kweave render` to bring clusters/ up to date.".to_owned();
        if let Some(branch) = branch.filter(|_| !self.diff) {
            let named = effects
                .iter()
                .zip(terms)
                .filter_map(|(effect, terms)| Some((effect.deployment.clone(), terms?)));
            let request =
                Request { reason: self.reason.as_deref(), deployments: named.collect(), forget: Vec::new() };
            if !request.deployments.is_empty() {
                let file = approvals::add(
                    &request,
                    &shipped::at_tip(&branch)?,
                    &state.fleet,
                    &mut workspace.resources,
                )?;
                workspace.save()?;
                next = format!("Commit {file}, and ship it.");
            }
        } else if !self.diff {
            let mut approved = Vec::new();
            for (effect, terms) in effects.iter().zip(terms) {
                let Some(package) = state.deployment_mut(&effect.deployment) else { continue };
                approval::grant_on(package, terms);
                store::annotations::write(package, &mut workspace.report)?;
                approved.push(package.clone());
            }
            store::put_packages(&approved, &mut workspace.resources);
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
                writeln!(out, "Approved {deployments}. {next}")
            }
        })
    }

    /// With its keys in full.
    fn selector(&self, state: &FleetState) -> Result<Option<Selector>> {
        let Some(selector) = &self.select else { return Ok(None) };
        let (resolved, unknown) = Keys::of_deployments(state).resolve(selector);
        // With a slip in its key, `!key` or `key!=value` would approve everything.
        if let Some(slip) = unknown.iter().find(|unknown| unknown.nearest.is_some()) {
            bail!("{slip}");
        }
        unknown.iter().for_each(terminal::warning);
        Ok(Some(resolved))
    }

    /// Each site of a fleet in the tree is scheduled in memory, to see which objects its deployments propose.
    /// With a shipped branch that has been done, and has given `proposals`.
    fn verdicts(
        &self,
        chosen: &BTreeSet<&str>,
        state: &FleetState,
        proposals: Vec<Proposal>,
        workspace: &mut Workspace,
    ) -> BTreeMap<String, Verdict> {
        let host = self.exec.run_options().host(&workspace.directory).below(state.fleet.root());
        let options = engine_options(Steps::Schedule, &host);
        let scheduler = Scheduler::new(&state.fleet, &options);
        let sites: BTreeSet<_> = chosen.iter().map(|id| site_of(id)).collect();
        let mut known = BTreeMap::<_, Vec<_>>::new();
        for proposal in proposals {
            known.entry(site_of(&proposal.deployment).to_owned()).or_default().push(proposal);
        }
        let verdicts = workspace.report.map(sites, |id, _| {
            let (site, mut scheduled) = (&state.sites[id], state.sites[id].clone());
            let proposals = match state.fleet.settings.ship {
                Some(_) => known.get(id).cloned().unwrap_or_default(),
                None => scheduler.schedule(&mut scheduled, &mut Report::default())?,
            };
            let approver = Approver::new(state, &scheduled, &proposals, self.exec.allow_exec)?;
            let packages = site.deployments.values().filter(|package| chosen.contains(package.id.as_str()));
            packages
                .map(|package| Ok((package.id.clone(), approver.judge(package)?)))
                .collect::<sdk::Result<Vec<_>>>()
        });
        verdicts.into_iter().flatten().flatten().collect()
    }

    /// A deployment that is named by its ID must be approvable. A glob passes over one that is not.
    fn approvable(
        &self,
        verdicts: BTreeMap<String, Verdict>,
        state: &FleetState,
        report: &mut Report,
    ) -> Result<Vec<(Effect, Option<Terms>)>> {
        let (mut approvable, mut passed_over) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (id, verdict) in verdicts {
            match verdict {
                Verdict::Approvable(effect, terms) => approvable.push((effect, terms)),
                Verdict::NotYet(reason)
                    if self.patterns.iter().any(|pattern| choice::as_id(pattern) == id) =>
                {
                    bail!("{id} cannot be approved yet: {reason}")
                }
                Verdict::NotYet(reason) => passed_over.entry(reason).or_default().push(id),
                Verdict::NeedsNoApproval => {}
            }
        }
        for (reason, ids) in passed_over {
            report.add(Finding::warning(match ids.len() - 1 {
                0 => format!("{} is passed over: {reason}", ids[0]),
                more => format!("{} is passed over, and {more} more: {reason}", ids[0]),
            }));
        }
        let frozen =
            approvable.iter().filter(|(effect, _)| state.fleet.is_frozen(&effect.deployment)).count();
        if frozen > 0 {
            report.add(Finding::warning(format!(
                "for {} on frozen sites, nothing reaches a cluster until `kweave site thaw`",
                count(frozen, "deployment")
            )));
        }
        Ok(approvable)
    }
}
