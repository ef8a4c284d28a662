//! `kweave rollback`. It reads the shipped branch, and generates nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use branch::{Stored, history};
use clap::Args;
use directory::Access;
use fleet::Fleet;
use fleet::freeze::FreezeSpec;
use operate::freezing;
use sdk::path;

use super::choice::{self, Pattern, Scope, scope_on_branch};
use super::shipped;
use super::terminal::{self, count};
use super::workspace::{Reading, Workspace};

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
                scopes.insert(scope_on_branch(typed, stored)?);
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
