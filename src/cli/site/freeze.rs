//! `kweave site freeze` and `kweave site thaw`.

use std::collections::BTreeSet;

use anyhow::Result;
use clap::Args;

use crate::cli::choice;
use crate::cli::terminal::{self, count};
use crate::cli::workspace::Workspace;
use directory::Access;
use fleet::{Fleet, freeze};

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
        let fleet = workspace.take_fleet()?;
        let sites = chosen(&self.patterns, &fleet)?;
        let known = sites.iter().filter(|site| fleet.freezes.contains_key(**site)).count();
        let said = match (count(sites.len() - known, "site"), known) {
            (new, 0) => format!("Froze {new}"),
            (new, known) => format!("Froze {new}, and {known} had been frozen before"),
        };
        freeze::add(&sites, self.reason.as_deref(), fleet.root(), &mut workspace.resources)?;
        fleet.give_back(&mut workspace.resources);
        workspace.save()?;
        terminal::println(format_args!("{said}. No render changes a frozen site's output."))
    }
}

impl Thaw {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(".".as_ref(), Access::Write)?;
        let fleet = workspace.take_fleet()?;
        let sites = chosen(&self.patterns, &fleet)?;
        let thawed = sites.iter().filter(|site| fleet.freezes.contains_key(**site)).count();
        freeze::remove(&sites, fleet.root(), &mut workspace.resources);
        fleet.give_back(&mut workspace.resources);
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
