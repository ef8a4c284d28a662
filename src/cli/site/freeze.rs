//! `kweave site freeze` and `kweave site thaw`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use clap::Args;
use directory::Access;
use fleet::{Fleet, SiteState};
use operate::freezing;

use crate::cli::choice::{self, Wanted};
use crate::cli::shipped;
use crate::cli::terminal::{self, count};
use crate::cli::workspace::Workspace;

#[derive(Args)]
pub struct Freeze {
    /// Site IDs, or globs such as 'eu/*'
    #[arg(value_name = "ID", required = true)]
    patterns: Vec<String>,
    /// Why, for `kweave why` and the dashboard to show
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(Args)]
pub struct Thaw {
    /// Site IDs, or globs such as 'eu/*'
    #[arg(value_name = "ID", required = true)]
    patterns: Vec<String>,
}

/// A site that has been removed can still be frozen.
fn chosen<'f>(patterns: &[String], fleet: &'f Fleet) -> Result<BTreeSet<&'f str>> {
    let ids =
        fleet.sites.entries().iter().map(|site| site.id()).chain(fleet.freezes.keys().map(String::as_str));
    choice::sites(&ids.collect(), patterns)
}

impl Freeze {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(".".as_ref(), Access::Write)?;
        workspace.wanted =
            Wanted::by(&Vec::from_iter(self.patterns.iter().flat_map(|text| {
                [text.as_str(), text.trim_start_matches("./").trim_start_matches("sites/")]
            })));
        let state = workspace.stored_fleet()?;
        let tip =
            shipped::branch_of(&state.fleet, &workspace.directory)?.map(|branch| branch.tip()).transpose()?;
        let (fleet, mut specs, nothing) = (&state.fleet, BTreeMap::new(), SiteState::default());
        for id in chosen(&self.patterns, fleet)? {
            let site = state.sites.get(id).unwrap_or(&nothing);
            ensure!(
                site.conflicted.is_empty(),
                "the output of {id} has conflict markers; check out one side first"
            );
            let mut spec = fleet.freezes.get(id).map(|freeze| freeze.spec.clone()).unwrap_or_default();
            spec.reason = self.reason.clone().or(spec.reason);
            match tip.as_ref().filter(|_| spec.is_rollback()) {
                Some(tip) => spec.hold_at(&tip.id),
                None => spec.output = Some(site.output_digest(fleet).to_string()),
            }
            specs.insert(id, Some(spec));
        }
        let known = specs.keys().filter(|site| fleet.is_site_frozen(site)).count();
        let said = match (count(specs.len() - known, "site"), known) {
            (new, 0) => format!("Froze {new}"),
            (new, known) => format!("Froze {new}, and {known} had been frozen before"),
        };
        freezing::set(&specs, fleet, &mut workspace.resources)?;
        workspace.save()?;
        terminal::println(format_args!("{said}. kweave changes no frozen site's output."))
    }
}

impl Thaw {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(".".as_ref(), Access::Write)?;
        let fleet = workspace.written_fleet()?.fleet;
        let sites = chosen(&self.patterns, &fleet)?;
        let thawed = sites.iter().filter(|site| fleet.freezes.contains_key(**site)).count();
        freezing::set(
            &sites.into_iter().map(|site| (site, None)).collect(),
            &fleet,
            &mut workspace.resources,
        )?;
        workspace.save()?;
        match thawed {
            0 => terminal::println("None of these sites is frozen."),
            _ => terminal::println(format_args!(
                "Thawed {}. Run `kweave review` to see what has been held back.",
                count(thawed, "site")
            )),
        }
    }
}
