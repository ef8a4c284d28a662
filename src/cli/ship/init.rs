//! `kweave ship --init`: moves a fleet from the tree to a shipped branch, and changes no object on the way.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use branch::start::{self, Start};
use branch::view::{self, Objects};
use branch::{Branch, Stored, approvals};
use clap::Args;
use directory::Access;
use fleet::schedule::Proposal;
use fleet::standing::Phase;
use fleet::{FleetState, Package, Steps, approval};
use git::Git;
use nephio::{Area, Ship};
use operate::DeploymentStatus;
use sdk::{Report, Resource, path};
use store::Census;
use worktree::placeholders;
use yaml::Change;

use crate::cli::run_options::{ExecOption, RunOptions};
use crate::cli::terminal::{self, BOLD, count, some_of};
use crate::cli::workspace::Workspace;
use crate::cli::{attention, forecast, reset, shipped};
use crate::fleet_functions::engine_options;
use crate::registry::RENDERING;

/// How many IDs a message spells out.
const MOST_LISTED: usize = 10;

#[derive(Args)]
pub struct Names {
    /// With --init: the shipped branch [default: shipped]
    #[arg(long, value_name = "NAME", requires = "init")]
    branch: Option<String>,
    /// With --init: the source branch [default: the repository's main branch]
    #[arg(long, value_name = "NAME", requires = "init")]
    from: Option<String>,
}

impl Names {
    fn resolve(&self, in_fleet: Option<&Ship>, git: &Git) -> Result<Ship> {
        ensure!(
            git.is_repository()?,
            "a shipped branch needs `git`, and a directory that is in a Git repository"
        );
        let branch = self.branch.clone().unwrap_or_else(|| in_fleet.cloned().unwrap_or_default().branch);
        let named = self.from.clone().or(in_fleet.map(|ship| ship.from.clone()));
        Ok(Ship { branch, from: named.map_or_else(|| main_branch(git), Ok)? })
    }
}

/// The move itself is often made on a branch of its own, so the present branch is the last choice.
fn main_branch(git: &Git) -> Result<String> {
    let target = |name| git.lines(&["symbolic-ref", "--quiet", name]).ok()?.pop();
    if let Some(name) = target("refs/remotes/origin/HEAD")
        .as_deref()
        .and_then(|name| name.strip_prefix("refs/remotes/origin/"))
    {
        return Ok(name.into());
    }
    for name in ["main", "master"] {
        if git.resolve(&format!("refs/heads/{name}"))?.is_some() {
            return Ok(name.into());
        }
    }
    match target("HEAD").as_deref().and_then(|name| name.strip_prefix("refs/heads/")) {
        Some(name) => Ok(name.into()),
        None => bail!("it is not clear which branch is to be shipped; name it with --from"),
    }
}

pub fn run(names: &Names, run: &RunOptions) -> Result<()> {
    let mut workspace = run.open(".".as_ref(), Access::Write)?;
    let fleet = workspace.only_fleet()?;
    let ship = names.resolve(fleet.settings.ship.as_ref(), &Git::at(workspace.directory.root()))?;
    let branch = Branch::open(workspace.directory.root(), fleet.root(), &ship)?;
    if let Some(present) = shipped::branch_of(&fleet, &workspace.directory)? {
        let has_fleet = present.tip().is_ok_and(|tip| Stored::without_index(&present, tip).is_ok());
        ensure!(!has_fleet, "this fleet has its shipped branch already, {}; run `kweave ship`", present.name);
        for resource in
            workspace.resources.iter_mut().filter(|resource| resource.position() == fleet.resource.position())
        {
            *resource = resource.edited(&Change::Remove.at(&["spec", "ship"]))?;
        }
    }
    let rendered = rendered(run, &mut workspace)?;
    let start = Start::prepare(&rendered, &branch)?;
    let stored = Stored::open(&branch, start.commit.clone())?;
    let moving = Moving {
        rendered: &rendered,
        stored: &stored,
        ship: &ship,
        exec: ExecOption { allow_exec: run.allow_exec },
    };
    let overridden = moving.leave_source(&mut workspace)?;

    let mut changes = workspace.changes()?;
    let links = start.delete_other_files(&mut changes, &branch)?;
    start.move_branch(&branch)?;
    links.iter().try_for_each(std::fs::remove_file)?;
    workspace.directory.write(&changes)?;
    workspace.end_progress();
    print_next_steps(&ship, rendered.sites.values().any(|site| !site.objects.is_empty()), overridden)
}

/// The fleet in the present format. The workspace's resources are then those of it.
fn rendered(run: &RunOptions, workspace: &mut Workspace) -> Result<FleetState> {
    let state = workspace.written_fleet()?;
    let is_new = state.sites.values().all(|site| site.record.is_none() && site.objects.is_empty())
        && state.deployments().all(|package| !package.state.is_placed());
    if is_new {
        return Ok(state);
    }
    // A fleet that was last rendered with --keep-going has faults that its people know of.
    let mut run = run.clone();
    run.keep_going |= Census::among(&workspace.resources).failed > 0;
    let outcome = pipeline::render(
        &mut workspace.resources,
        RENDERING,
        &run.host(&workspace.directory),
        &mut workspace.report,
    );
    workspace.check(outcome)?;

    let (resources, clusters) = (workspace.resources.clone(), state.fleet.directory_of(Area::Clusters, ""));
    let changes = workspace.changes()?;
    let mut outputs =
        changes.iter().map(|change| &change.path).filter(|file| path::below(&clusters, file).is_some());
    if let Some(file) = outputs.find(|file| path::file_name(file) != placeholders::FILE) {
        bail!("the fleet is not rendered, since a render would change {file}; run `kweave render` first");
    }
    let mut faults = attention::conflicts(&workspace.unsettled);
    faults.extend(attention::tampering(&Census::among(&resources), &workspace.unsettled));
    ensure!(faults.is_empty(), "the fleet cannot move yet: {}", faults.join("; "));
    workspace.resources = resources;
    workspace.written_fleet()
}

struct Moving<'a> {
    rendered: &'a FleetState,
    /// The branch's first commit.
    stored: &'a Stored<'a>,
    ship: &'a Ship,
    exec: ExecOption,
}

impl Moving<'_> {
    /// Leaves the workspace with what people wrote. Says how many objects have got an override.
    fn leave_source(&self, workspace: &mut Workspace) -> Result<usize> {
        let edited: Vec<_> = self
            .rendered
            .deployments()
            .filter(|package| package.state.is_placed() && !package.is_as_generated())
            .collect();
        let (resources, mut pinned) = (workspace.resources.clone(), BTreeSet::new());
        loop {
            let overridden = self.override_edits(&edited, &pinned, workspace)?;
            start::strip_source(self.rendered, self.ship, &mut workspace.resources)?;
            let (first, proposals) = self.first_ship(workspace)?;
            let disturbed = self.disturbed(&first)?;
            if disturbed.is_empty() {
                self.carry_approvals(&first, &proposals, &mut workspace.resources)?;
                return Ok(overridden);
            }
            // Where the template has moved on under a hand edit, the override must hold that back too.
            let known = pinned.len();
            pinned.extend(
                edited.iter().map(|package| package.id.as_str()).filter(|id| disturbed.contains_key(*id)),
            );
            if pinned.len() == known {
                let listed: Vec<_> = disturbed.iter().map(|(id, cause)| format!("{id} ({cause})")).collect();
                bail!(
                    "nothing was changed, because the move would not leave these as they are: {}",
                    some_of(&listed, MOST_LISTED)
                );
            }
            workspace.resources = resources.clone();
        }
    }

    /// A deployment in `pinned` gets overrides for every difference, and not only for its hand edits.
    fn override_edits(
        &self,
        edited: &[&Package],
        pinned: &BTreeSet<&str>,
        workspace: &mut Workspace,
    ) -> Result<usize> {
        if edited.is_empty() {
            return Ok(0);
        }
        reset::reset(edited, workspace)?;
        let fresh =
            forecast::approved_quietly(workspace.resources.clone(), &self.exec.run_options(), workspace)?;
        let keep = |package: &&Package| {
            reset::keep_edits(package, &fresh, self.exec, pinned.contains(&*package.id), workspace)
        };
        edited.iter().map(keep).sum()
    }

    fn first_ship(&self, workspace: &mut Workspace) -> Result<(FleetState, Vec<Proposal>)> {
        let (host, root, mut report) = (
            self.exec.run_options().host(&workspace.directory),
            self.rendered.fleet.root(),
            Report::default(),
        );
        let state = shipped::source(&mut workspace.resources.clone(), root, &host, &mut report);
        let (mut state, host) = (workspace.check(state)?, host.below(root));
        let options = engine_options(Steps::All, &host);
        let has_state = |site: &str| self.rendered.sites.contains_key(site);
        let proposals =
            view::work_out(&mut state, self.stored, Objects::Shipped, &has_state, &options, &mut report);
        let proposals = workspace.check(shipped::take_error(&mut report).and(proposals))?;
        Ok((state, proposals))
    }

    /// Why, by ID: the deployments whose output the first ship would change, or that would begin to wait.
    fn disturbed(&self, first: &FleetState) -> Result<BTreeMap<String, String>> {
        let mut disturbed = BTreeMap::new();
        for package in first.deployments() {
            let Some(before) = self.rendered.deployment(&package.id) else { continue };
            let (was, status) =
                (DeploymentStatus::of(before, self.rendered)?.state, DeploymentStatus::of(package, first)?);
            if status.state == Phase::Ready || (was == Phase::Scheduled && status.state != was) {
                disturbed.insert(package.id.clone(), status.cause().unwrap_or_default());
            }
        }
        Ok(disturbed)
    }

    /// What a person has approved, and a freeze or a dependency has held back, stays approved.
    fn carry_approvals(
        &self,
        first: &FleetState,
        proposals: &[Proposal],
        resources: &mut Vec<Resource>,
    ) -> Result<()> {
        let was_approved = |proposal: &&Proposal| {
            let approved =
                self.rendered.deployment(&proposal.deployment).filter(|package| approval::holds(package));
            approved.zip(first.deployment(&proposal.deployment)).is_some_and(|(before, now)| {
                match before.state.approval.terms() {
                    Some(terms) => terms.objects == proposal.terms.objects,
                    None => before.data_digest() == now.data_digest(),
                }
            })
        };
        let deployments: BTreeMap<_, _> = proposals
            .iter()
            .filter(was_approved)
            .map(|proposal| (proposal.deployment.clone(), proposal.terms))
            .collect();
        if !deployments.is_empty() {
            let reason = Some("approved before the move to the shipped branch");
            approvals::add(
                &approvals::Request { reason, deployments, forget: Vec::new() },
                self.stored,
                &first.fleet,
                resources,
            )?;
        }
        Ok(())
    }
}

fn print_next_steps(Ship { branch, from }: &Ship, has_clusters: bool, overridden: usize) -> Result<()> {
    let mut steps = vec![format!("Push the branch: git push origin {}", shlex::try_quote(branch)?)];
    if has_clusters {
        steps.push(format!(
            "Have every cluster follow {branch} instead of {from}. Its path stays the same, and so do its objects. Do this \
             before the next step: a cluster that still follows {from} may delete what it runs."
        ));
    } else {
        steps.push(format!("Have each cluster follow its directory in clusters/ on {branch}."));
    }
    steps.push(format!("Commit the working tree, and merge it into {from}."));
    steps.push(format!("Run `kweave ship --push` on {from}, now and after each merge."));
    terminal::print(|out| {
        writeln!(
            out,
            "{BOLD}Started the branch {branch}.{BOLD:#} The working tree now holds only what people write."
        )?;
        if overridden > 0 {
            writeln!(out, "overrides/ has the hand edits of {}.", count(overridden, "object"))?;
        }
        steps.iter().zip(1..).try_for_each(|(step, number)| writeln!(out, "  {number}. {step}"))
    })
}
