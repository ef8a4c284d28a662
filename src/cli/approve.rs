//! `kweave approve`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use branch::approvals::{self, Request};
use clap::Args;
use directory::Access;
use fleet::remedy::as_argument;
use fleet::schedule::{Proposal, Scheduler};
use fleet::state::Terms;
use fleet::{FleetState, Steps, approval, site_of};
use operate::Keys;
use operate::approval::{Approver, Verdict};
use operate::review::{self, Effect};
use sdk::select::Selector;
use sdk::{Finding, Report};

use super::choice::{self, Wanted};
use super::forecast::Approvals;
use super::review::outlook::ForecastOptions;
use super::review::{DetailOptions, approving, text};
use super::run_options::ExecOption;
use super::terminal::{self, count};
use super::workspace::Workspace;
use super::{revoke, shipped};
use crate::fleet_functions::engine_options;

#[derive(Args)]
// Nothing is removed or rendered for good, so no other deployment's fault need stop an approval.
#[command(mut_arg("keep_going", |flag| flag.hide(true)), mut_arg("max_prune", |flag| flag.hide(true)))]
#[command(mut_arg("since", |flag| flag.requires("change").help("With --change: the revision that the review compared with")))]
pub struct Approve {
    /// Deployment IDs, or globs such as 'eu/*'
    #[arg(value_name = "ID", required_unless_present_any = ["select", "change"])]
    patterns: Vec<String>,
    /// Only deployments whose metadata, or whose site's, match this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    select: Option<Selector>,
    /// Exactly the group that `kweave review` showed with this ID, if it is still the same
    #[arg(long, value_name = "ID", conflicts_with = "revoke")]
    change: Option<String>,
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
    forecast: ForecastOptions,
}

impl Approve {
    pub fn run(mut self) -> Result<()> {
        (self.forecast.run.keep_going, self.forecast.run.max_prune) = (true, Some(usize::MAX));
        let access = if self.diff { Access::Read } else { Access::Write };
        let mut workspace = self.forecast.run.open(".".as_ref(), access)?;
        workspace.exec = ExecOption { allow_exec: self.forecast.run.allow_exec };
        let rendered = self.resolve_change(&mut workspace)?;
        if self.change.is_none() {
            workspace.wanted = Wanted::by(&self.patterns);
        }
        let (mut state, proposals) = if let Some(rendered) = rendered {
            (rendered, Vec::new())
        } else if self.revoke {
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

    /// Names the members of the group of `--change`, in the place of any other choice. A fleet in the tree is
    /// given as a render would leave it, since that is what the review showed.
    fn resolve_change(&mut self, workspace: &mut Workspace) -> Result<Option<FleetState>> {
        let Some(change) = &self.change else { return Ok(None) };
        let outlook = self.forecast.outlook(workspace)?;
        let members = approving::members(change, &self.patterns, self.select.as_ref(), &outlook, workspace)?;
        (self.patterns, self.select) = (members.iter().map(|id| as_argument(id)).collect(), None);
        if outlook.is_shipped() {
            return Ok(None);
        }
        let rendered = outlook.rendered_quietly(workspace.resources.clone(), Approvals::AsGiven, workspace);
        let mut rendered = workspace.check(rendered)?;
        workspace.follow_pipeline(&mut rendered);
        Ok(Some(rendered))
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
        let host = self.forecast.run.host(&workspace.directory).below(state.fleet.root());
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
            let approver = Approver::new(state, &scheduled, &proposals, self.forecast.run.allow_exec)?;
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
