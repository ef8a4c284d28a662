//! `kweave deploy`.

use anyhow::{Result, bail};
use clap::Args;
use sdk::select::Selector;

use super::choice;
use super::terminal::{self, count};
use super::workspace::Workspace;
use directory::Access;
use operate::{Keys, Placing, Target};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("where").required(true).args(["site", "select"]))]
pub struct Deploy {
    /// The template's ID, such as web:v1
    template: String,
    /// Place it on this site
    #[arg(long, value_name = "ID")]
    site: Option<String>,
    /// Place it on every site, now or later, whose metadata match this selector
    #[arg(long, value_name = "EXPR", value_parser = Selector::parse)]
    select: Option<Selector>,
    /// The topology's name; the template's by default
    #[arg(long)]
    name: Option<String>,
}

impl Deploy {
    pub fn run(self) -> Result<()> {
        let mut workspace = Workspace::open(".".as_ref(), Access::Write)?;
        let fleet = workspace.written_fleet()?.fleet;
        let selector = self.select.map(|selector| choice::in_full(&selector, &Keys::of_sites(&fleet)));
        let target = match (&self.site, &selector) {
            (Some(site), _) => Target::Site(site),
            (None, Some(selector)) => Target::Matching(selector),
            (None, None) => bail!("say where it goes, with --site or --select"),
        };
        let Placing { directory, resources, site_count } =
            operate::plan_topology(&self.template, target, self.name.as_deref(), &fleet)?;
        if resources.is_empty() {
            workspace.end_progress();
            return terminal::println(format_args!("{directory} places it there already."));
        }
        let unmatched = selector.filter(|_| site_count == 0).map(|selector| fleet.sites.describe(&selector));
        workspace.resources.extend(resources);
        workspace.save()?;
        if let Some(selector) = unmatched {
            terminal::warning(format_args!("no site matches the selector yet: {selector}"));
        }
        let sites = count(site_count, "site");
        terminal::println(format_args!(
            "Wrote {directory}, for {sites}. Run `kweave render --diff` to see the deployments."
        ))
    }
}
