//! `kweave ship`.

mod init;

use anyhow::{Result, bail};
use branch::{Branch, Shipment, Shipper, SourceCheck, Summary};
use clap::Args;
use directory::Access;
use fleet::Steps;

use super::run_options::RunOptions;
use super::terminal::{self, BOLD, count};
use super::workspace::Workspace;
use super::{attention, diff, shipped};
use crate::fleet_functions::engine_options;

#[derive(Args)]
pub struct Ship {
    /// Start the branch from this fleet, and change the working tree for you to commit
    #[arg(long, conflicts_with_all = ["push", "diff", "check", "full", "overwrite"])]
    init: bool,
    #[command(flatten)]
    names: init::Names,
    /// Start from the remote's branch, and push to it [default: origin]
    #[arg(long, value_name = "REMOTE", num_args = 0..=1, default_missing_value = "origin", conflicts_with_all = ["diff", "check"])]
    push: Option<String>,
    /// Ship nothing; show a summary and a unified diff for the working tree
    #[arg(long)]
    diff: bool,
    /// Let the diff show the values of Secrets
    #[arg(long, requires = "diff")]
    show_secrets: bool,
    /// Ship nothing; exit 1 if something would change
    #[arg(long)]
    check: bool,
    /// Work out every site, even one whose inputs are as recorded
    #[arg(long)]
    full: bool,
    /// Undo what someone else has committed to kweave's files on the branch
    #[arg(long, conflicts_with_all = ["diff", "check"])]
    overwrite: bool,
    #[command(flatten)]
    run: RunOptions,
}

impl Ship {
    pub fn run(self) -> Result<()> {
        if self.init {
            init::run(&self.names, &self.run)
        } else if self.diff || self.check {
            self.preview()
        } else {
            self.ship()
        }
    }

    fn open(&self) -> Result<(Workspace, Branch, String)> {
        let mut workspace = self.run.open(".".as_ref(), Access::Read)?;
        let fleet = workspace.only_fleet()?;
        let branch = shipped::required_branch("ship", &fleet, &workspace.directory)?;
        Ok((workspace, branch, fleet.root().into()))
    }

    fn preview(&self) -> Result<()> {
        let (mut workspace, branch, root) = self.open()?;
        let shipment = preview(&branch, &root, self.full, &self.run, &mut workspace)?;
        terminal::print(|out| {
            writeln!(out, "{}", forecast_of(&shipment, &branch))?;
            let listed = if self.diff { &[] } else { &shipment.changes[..] };
            listed.iter().try_for_each(|change| writeln!(out, "  {}", change.path))
        })?;
        if self.diff {
            diff::print(&shipment.changes, self.show_secrets, &[])?;
        }
        let verdict = verdict(&shipment.summary, self.check);
        if self.check && shipment.needs_commit {
            bail!("the branch {} is not up to date; run `kweave ship`", branch.name);
        }
        verdict
    }

    fn ship(&self) -> Result<()> {
        // Git looks at the working tree while kweave reads it.
        let asked = std::thread::spawn(|| SourceCheck::of(".".as_ref()));
        let own_digest = std::thread::spawn(Shipper::own_digest);
        let (mut workspace, branch, root) = self.open()?;
        let Ok(check) = asked.join() else { bail!("Git could not be asked about the working tree") };
        let (remote, kweave) = (self.push.as_deref(), own_digest.join().ok().flatten());
        let shipper =
            Shipper { branch: &branch, remote, overwrites: self.overwrite, is_full: self.full, kweave };

        let (host, mut resources) = (self.run.host(&workspace.directory), workspace.resources.clone());
        let state = shipped::source(&mut resources, &root, &host, &mut workspace.report);
        let mut state = workspace.check(state)?;
        let plan = shipper.plan(check?, &state.fleet, &workspace.resources)?;
        let host = host.below(&root);
        let options = engine_options(Steps::All, &host);
        let shipment =
            shipper.work_out(&plan, (&mut state, &resources), &options, false, &mut workspace.report);
        workspace.check(Ok(()))?;
        let mut shipment = shipment?;
        let summary = std::mem::take(&mut shipment.summary);
        let commit = shipper.conclude(plan, shipment)?;
        workspace.end_progress();

        let place = remote.map_or(branch.name.clone(), |remote| format!("{} on {remote}", branch.name));
        match commit {
            Some(commit) => {
                terminal::println(format_args!("{BOLD}Shipped {} to {place}.{BOLD:#}", commit.short()))?
            }
            None => terminal::println(format_args!("{BOLD}Nothing to ship:{BOLD:#} {place} is up to date."))?,
        }
        terminal::println(tally(&summary))?;
        // The process ends soon, and freeing a large fleet piece by piece takes a noticeable time.
        std::mem::forget((workspace, state, resources));
        verdict(&summary, false)
    }
}

/// What shipping the working tree would do to the fleet at `root`.
pub fn preview(
    branch: &Branch,
    root: &str,
    is_full: bool,
    run: &RunOptions,
    workspace: &mut Workspace,
) -> Result<Shipment> {
    let shipper = Shipper { branch, remote: None, overwrites: false, is_full, kweave: Shipper::own_digest() };
    let (plan, host, mut resources) =
        (shipper.plan_preview()?, run.host(&workspace.directory), workspace.resources.clone());
    let state = shipped::source(&mut resources, root, &host, &mut workspace.report);
    let (mut state, host) = (workspace.check(state)?, host.below(root));
    let options = engine_options(Steps::All, &host);
    let shipment = shipper.work_out(&plan, (&mut state, &resources), &options, true, &mut workspace.report);
    workspace.check(Ok(()))?;
    workspace.end_progress();
    shipment
}

/// Two lines that sum a preview up.
pub fn forecast_of(shipment: &Shipment, branch: &Branch) -> String {
    let (name, tally) = (&branch.name, tally(&shipment.summary));
    match shipment.needs_commit {
        true => format!("{BOLD}`kweave ship` would add a commit to {name}.{BOLD:#}\n{tally}"),
        false => format!("{BOLD}Nothing to ship:{BOLD:#} {name} is up to date.\n{tally}"),
    }
}

fn tally(Summary { deployments, added, changed, removed, waiting, .. }: &Summary) -> String {
    let (all, hint) =
        (count(*deployments, "deployment"), if *waiting > 0 { " (`kweave status` says why)" } else { "" });
    format!(
        "{BOLD}{all}:{BOLD:#} {added} added, {changed} changed, {removed} removed, {waiting} waiting{hint}"
    )
}

/// Says what a person must see to. A broken freeze fails only a check.
pub fn verdict(summary: &Summary, is_check: bool) -> Result<()> {
    let broken = attention::broken_freezes(&summary.broken_freezes);
    broken.iter().for_each(if is_check { terminal::error } else { terminal::warning });
    attention::refuse_failed(summary.failed)?;
    if is_check && broken.is_some() { Err(terminal::Reported.into()) } else { Ok(()) }
}
