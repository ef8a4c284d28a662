//! `kweave site add`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use foldhash::HashSet;
use sdk::{Report, Resource, read_file};

use super::csv;
use crate::cli::terminal::{self, count, some_of};
use crate::cli::workspace::Workspace;
use directory::Access;
use fleet::{FleetState, Package, parse_id};
use operate::{Keys, SiteAdder, SiteUpdate, update_site};

/// How many IDs a message spells out.
const MOST_LISTED: usize = 50;

#[derive(Args)]
pub struct Add {
    /// Its path below sites/, such as eu/paris
    #[arg(required_unless_present = "from", conflicts_with = "from")]
    id: Option<String>,
    /// Metadata, such as Site.region=eu
    #[arg(value_name = "KEY=VALUE", value_parser = pair)]
    metadata: Vec<(String, String)>,
    /// Start from this site template
    #[arg(long, value_name = "ID")]
    template: Option<String>,
    /// One site a row; the header names `id` and the metadata keys
    #[arg(long, value_name = "FILE.csv")]
    from: Option<PathBuf>,
    /// Also change the metadata of sites that exist; an empty cell removes its key
    #[arg(long)]
    update: bool,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as Site.region=eu")?;
    Ok((key.into(), value.into()))
}

/// A site that is to be added.
pub struct NewSite {
    pub id: String,
    pub metadata: Vec<(String, String)>,
    /// The keys whose cells are empty.
    pub unset: Vec<String>,
    /// Its line in the CSV file.
    pub line: Option<usize>,
}

#[derive(Default)]
struct Outcome {
    added: Vec<Vec<Resource>>,
    updated: Vec<Package>,
    /// The IDs of the sites that existed.
    known: HashSet<String>,
}

impl Add {
    pub fn run(self) -> Result<()> {
        let sites = self.sites()?;
        let mut workspace = Workspace::open(".".as_ref(), Access::Write)?;
        let state = workspace.written_fleet()?;
        let outcome = self.apply(&sites, &state, &mut workspace.report)?;
        workspace.check(Ok(()))?;

        let mut said = format!("Added {}", count(outcome.added.len(), "site"));
        if self.update {
            said += &format!(" and updated {}", outcome.updated.len());
        }
        match outcome.known.len() - outcome.updated.len() {
            0 => {}
            same => said += &format!("; {same} existed already"),
        }
        said += ". Run `kweave render --diff` to see what is placed there.";
        let ids = state.fleet.sites.entries().iter().map(|site| site.id());
        let lacking: Vec<_> = ids.filter(|id| !outcome.known.contains(*id)).collect();
        if let Some(file) = self.from.filter(|_| self.update && !lacking.is_empty()) {
            let (number, names) = (count(lacking.len(), "site"), some_of(&lacking, MOST_LISTED));
            said +=
                &format!("\n{} lacks {number}, which `kweave site rm` can remove: {names}", file.display());
        }

        store::put_packages(&outcome.updated, &mut workspace.resources);
        workspace.resources.extend(outcome.added.into_iter().flatten());
        workspace.save()?;
        terminal::println(said)
    }

    fn sites(&self) -> Result<Vec<NewSite>> {
        let Some(from) = &self.from else {
            let id = self.id.clone().unwrap_or_default();
            return Ok(vec![NewSite { id, metadata: self.metadata.clone(), unset: Vec::new(), line: None }]);
        };
        let file = from.display().to_string();
        csv::read(&file, read_file(from).with_context(|| format!("cannot read {file}"))?)
    }

    /// Each row's fault is an error in the report.
    fn apply(&self, sites: &[NewSite], state: &FleetState, report: &mut Report) -> Result<Outcome> {
        let fleet = &state.fleet;
        let template = self.template.as_ref().map(|id| fleet.templates.find("template", id)).transpose()?;
        let (mut adder, keys) =
            (SiteAdder::new(state, template.map(|found| found.id().into())), Keys::of_sites(fleet));
        let mut outcome = Outcome::default();
        for site in sites {
            let existing = parse_id(&site.id).ok().and_then(|id| fleet.sites.get(&id));
            let is_repeated = existing.is_some_and(|existing| !outcome.known.insert(existing.id().into()));
            let result = match existing.filter(|_| self.update) {
                Some(existing) if is_repeated => {
                    Err(format!("the site {} is listed twice; keep one row", existing.id()).into())
                }
                Some(existing) => {
                    let update = SiteUpdate { set: &site.metadata, unset: &site.unset };
                    update_site(existing, &update, &keys, fleet, report)
                        .map(|package| outcome.updated.extend(package))
                }
                None => adder
                    .add(&site.id, &site.metadata, report)
                    .map(|resources| outcome.added.extend(resources)),
            };
            if let Err(error) = result {
                let place = self
                    .from
                    .as_ref()
                    .zip(site.line)
                    .map(|(file, line)| format!("{}:{line}: ", file.display()));
                report.add(format!("{}{error}", place.unwrap_or_default()).into());
            }
        }
        Ok(outcome)
    }
}
