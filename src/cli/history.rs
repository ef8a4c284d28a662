//! `kweave log` and `kweave rollback`, which read the shipped branch and generate nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use branch::history::{self, LogEntry, Query};
use branch::{ImageChange, Stored};
use clap::Args;
use directory::Access;
use fleet::freeze::FreezeSpec;
use fleet::{Fleet, suggestion};
use operate::freezing;
use sdk::path;
use serde_json::Value as Json;

use super::choice::{self, Pattern, Scope};
use super::listing::Output;
use super::shipped;
use super::terminal::{self, count};
use super::workspace::{Reading, Workspace};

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

#[derive(Args)]
pub struct Rollback {
    /// Sites or single deployments, or globs such as 'eu/*/shop-web'
    #[arg(value_name = "SITE[/NAME]", required = true)]
    targets: Vec<String>,
    /// A commit of either branch, or a date [default: before the last change of each]
    #[arg(long, value_name = "REV")]
    to: Option<String>,
    /// Why, for `kweave log` and `kweave why` to show
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

/// What `SITE[/NAME]` stands for on the branch, which also knows what has been removed.
pub fn scope(typed: &str, stored: &Stored) -> Result<Scope> {
    let id = choice::as_id(typed);
    if stored.has_had(&id, None)? {
        return Ok(Scope { site: id, deployment: None });
    }
    if stored.has_had(path::directory(&id), Some(path::file_name(&id)))? {
        return Ok(Scope { site: path::directory(&id).into(), deployment: Some(id) });
    }
    let whole = Stored::open(stored.branch, stored.commit.clone())?;
    ensure!(
        whole.site_ids().any(|site| site == id),
        "the branch {} has never had a site or deployment {typed:?}{}",
        stored.branch.name,
        suggestion(&id, whole.site_ids())
    );
    Ok(Scope { site: id, deployment: None })
}

impl Log {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open_for(".".as_ref(), Access::Read, Reading::WITHOUT_PACKAGES)?;
        let branch = shipped::required_branch("log", &workspace.only_fleet()?, &workspace.directory)?;
        let stored = Stored::without_index(&branch, branch.tip()?)?;
        let scope = self.target.as_deref().map(|typed| scope(typed, &stored)).transpose()?;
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
            Vec::from_iter(images.iter().map(ImageChange::to_string)).join(", ").into()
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

impl Rollback {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open_for(".".as_ref(), Access::Write, Reading::WITHOUT_PACKAGES)?;
        let fleet = workspace.only_fleet()?;
        let branch = shipped::required_branch("rollback", &fleet, &workspace.directory)?;
        let stored = shipped::at_tip(&branch)?;
        let named = self.to.as_deref().map(|text| history::commit_at(text, &stored)).transpose()?;
        let scopes = self.scopes(&stored)?;
        let commits = yaml::parallel::map(&scopes, |scope| match &named {
            Some(commit) => {
                let had_output =
                    Stored::without_index(&branch, commit.clone())?.has_output(&scope.site, scope.name())?;
                ensure!(had_output, "{} had no output at {}", scope.id(), commit.short());
                Ok(commit.clone())
            }
            None => history::before_last_change(&stored, &scope.site, scope.name()),
        });

        let (mut specs, mut lines) = (BTreeMap::new(), Vec::new());
        for (scope, commit) in scopes.iter().zip(commits) {
            let commit = commit?;
            let spec = specs
                .entry(scope.site.as_str())
                .or_insert_with(|| Some(present_spec(&scope.site, &fleet, &stored)));
            let spec = spec.get_or_insert_default();
            spec.reason = self.reason.clone().or(spec.reason.take());
            match scope.name() {
                Some(name) => drop(spec.deployments.insert(name.into(), commit.id.clone())),
                None => (spec.rollback, spec.deployments) = (Some(commit.id.clone()), BTreeMap::new()),
            }
            lines.push(format!("  {} goes back to {}, of {}", scope.id(), commit.short(), commit.time));
        }
        freezing::set(&specs, &fleet, &mut workspace.resources)?;
        workspace.save()?;
        terminal::print(|out| {
            lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
            let freezes = count(specs.len(), "Freeze");
            writeln!(
                out,
                "Wrote {freezes}. Commit and ship that; the rollback then holds until `kweave site thaw`."
            )
        })
    }

    /// A site comes before its deployments. A glob stands for sites or, if it matches none, for one deployment of sites.
    fn scopes(&self, stored: &Stored) -> Result<Vec<Scope>> {
        let mut scopes = BTreeSet::new();
        for typed in &self.targets {
            let id = choice::as_id(typed);
            let matching = |pattern: &str| {
                let pattern = Pattern::new(pattern);
                stored.site_ids().filter(move |site| pattern.matches(site))
            };
            let mut found = Vec::new();
            if Pattern::new(&id).is_glob() {
                found.extend(matching(&id).map(|site| Scope { site: site.into(), deployment: None }));
                if found.is_empty() {
                    let of_site = |site: &str| Scope {
                        site: site.into(),
                        deployment: Some(path::join(site, path::file_name(&id))),
                    };
                    found.extend(matching(path::directory(&id)).map(of_site));
                }
            }
            let known = scopes.len();
            for scope in found {
                scopes.extend(stored.has_had(&scope.site, scope.name())?.then_some(scope));
            }
            if scopes.len() == known {
                scopes.insert(scope(typed, stored)?);
            }
        }
        Ok(Vec::from_iter(scopes))
    }
}

/// The site's Freeze, ready for a rollback to be added. A site that is frozen as a whole stays so.
fn present_spec(site: &str, fleet: &Fleet, stored: &Stored) -> FreezeSpec {
    let Some(mut spec) = fleet.freezes.get(site).map(|freeze| freeze.spec.clone()) else {
        return FreezeSpec::default();
    };
    if spec.holds_whole_site() {
        spec.hold_at(&stored.commit.id);
    }
    spec
}
