//! `kweave site add`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use sdk::read_file;

use super::sites_csv;
use super::terminal::{self, count};
use super::workspace::Workspace;
use crate::directory::Access;
use crate::fleet::operate::SiteAdder;

#[derive(Subcommand)]
pub enum Site {
    /// Write a site, or many from a CSV file
    Add(Add),
}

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
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as Site.region=eu")?;
    Ok((key.into(), value.into()))
}

/// A site that is to be added.
pub struct NewSite {
    pub id: String,
    pub metadata: Vec<(String, String)>,
    /// Its line in the CSV file.
    pub line: Option<usize>,
}

impl Site {
    pub fn run(self) -> Result<()> {
        let Self::Add(add) = self;
        let file = add.from.as_ref().map(|file| file.display().to_string()).unwrap_or_default();
        let sites = match &add.from {
            Some(from) => {
                sites_csv::read(&file, read_file(from).with_context(|| format!("cannot read {file}"))?)?
            }
            None => vec![NewSite { id: add.id.unwrap_or_default(), metadata: add.metadata, line: None }],
        };
        let mut workspace = Workspace::open(".".as_ref(), Access::Write)?;
        let fleet = workspace.take_fleet()?;
        let template = add
            .template
            .as_ref()
            .map(|id| fleet.templates.find("template", id).map(|found| found.id().to_owned()))
            .transpose()?;
        let mut adder = SiteAdder::new(&fleet, template);
        let mut added = Vec::new();
        for site in &sites {
            match adder.add(&site.id, &site.metadata, &mut workspace.report) {
                Ok(resources) => added.extend(resources),
                Err(error) => {
                    let place = site.line.map(|line| format!("{file}:{line}: ")).unwrap_or_default();
                    workspace.report.add(format!("{place}{error}").into());
                }
            }
        }
        workspace.check(Ok(()))?;
        fleet.give_back(&mut workspace.resources);
        let (new, known) = (count(added.len(), "site"), sites.len() - added.len());
        workspace.resources.extend(added.into_iter().flatten());
        workspace.save()?;
        let known = if known > 0 { format!("; {known} existed already") } else { String::new() };
        terminal::println(format_args!(
            "Added {new}{known}. Run `kweave render --diff` to see what is placed there."
        ))
    }
}
