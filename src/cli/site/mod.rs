//! `kweave site add`.

pub mod keys;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Subcommand};
use kweave_merge::{Source, merge_all};
use nephio::annotations::MERGE;
use nephio::{Area, kinds};
use sdk::{Report, Resource, path, read_file};
use serde_json::{Value as Json, json};
use yaml::{Digest, Document};

use self::keys::{DEFAULT_KIND, Keys};
use super::sites_csv;
use super::terminal::{self, count};
use super::workspace::Workspace;
use crate::directory::Access;
use crate::fleet::{Fleet, parse_id};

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
        let mut adder = Adder::new(&fleet, template);
        let mut added = Vec::new();
        for site in &sites {
            match adder.add(site, &mut workspace.report) {
                Ok(resources) => added.extend(resources),
                Err(error) => {
                    let place = site.line.map(|line| format!("{file}:{line}: ")).unwrap_or_default();
                    workspace.report.add(format!("{place}{error:#}").into());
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

struct Adder<'f> {
    fleet: &'f Fleet,
    template: Option<String>,
    /// The IDs of the sites that exist or have been added, by their spelling in lower case: on many
    /// disks, two IDs that differ only in case are one directory.
    ids: BTreeMap<String, String>,
    keys: Keys<'f>,
}

impl<'f> Adder<'f> {
    fn new(fleet: &'f Fleet, template: Option<String>) -> Self {
        let ids = fleet.sites.entries().iter().map(|site| (site.id().to_lowercase(), site.id().into()));
        Self { fleet, template, ids: ids.collect(), keys: Keys::of(fleet) }
    }

    /// `None` if the site exists with exactly these data.
    fn add(&mut self, site: &NewSite, report: &mut Report) -> Result<Option<Vec<Resource>>> {
        if site.id.contains('=') {
            bail!("{:?} looks like metadata; give the site's ID first", site.id);
        }
        let id = parse_id(&site.id).map_err(anyhow::Error::msg)?;
        let directory = self.fleet.directory_of(Area::Sites, &id);
        let template = self.template.as_ref().and_then(|id| self.fleet.templates.get(id));
        let mut resources = template.map_or(Ok(Vec::new()), |template| template.instantiate(&directory))?;
        let from_template = resources.len();
        merge_all(&self.sources(site, from_template == 0)?, &mut resources, |_| true, &directory, report);
        let added: Vec<_> = resources
            .drain(from_template..)
            .map(|new| new.with_path(path::join(&directory, "metadata.yaml")))
            .collect();
        resources.extend(added);

        let digest = |resources: &[Resource]| Digest::of_all(resources.iter().map(Resource::digest));
        if let Some(existing) = self.fleet.sites.get(&id) {
            if digest(&existing.package.resources) == digest(&resources) {
                return Ok(None);
            }
            bail!("the site {id} exists with other data; edit {directory}, or use `kweave meta set`");
        }
        self.claim(id)?;
        Ok(Some(resources))
    }

    fn claim(&mut self, id: String) -> Result<()> {
        let folded = id.to_lowercase();
        let outer = path::ancestors(&folded).find_map(|outer| self.ids.get(outer));
        let next = self.ids.range(format!("{folded}/")..).next();
        let inner = next.filter(|(inner, _)| path::below(&folded, inner).is_some()).map(|(_, inner)| inner);
        if let Some(other) = outer.or(inner) {
            bail!(
                "the site {id} clashes with {other}, since one site cannot hold another; choose another ID"
            );
        }
        match self.ids.insert(folded, id.clone()) {
            Some(other) if other == id => bail!("the site {id} is listed twice; keep one row"),
            Some(other) => bail!("the site {id} differs from {other} only in letter case; choose another ID"),
            None => Ok(()),
        }
    }

    /// One metadata resource for each kind. A site needs some resource, so `needs_one` adds an empty one.
    fn sources(&self, site: &NewSite, needs_one: bool) -> Result<Vec<Source>> {
        let mut specs: BTreeMap<String, Json> = BTreeMap::new();
        for (key, value) in &site.metadata {
            let full = self.keys.in_full(key)?;
            let mut parts = full.split('.');
            let spec = specs.entry(parts.next().unwrap_or_default().into()).or_default();
            let place = parts
                .try_fold(spec, |place, part| (!place.is_string()).then(|| &mut place[part]))
                .filter(|place| place.is_null());
            *place
                .ok_or_else(|| anyhow!("the key {full} is given twice, or is part of another; keep one"))? =
                value.as_str().into();
        }
        if specs.is_empty() && needs_one {
            specs.insert(DEFAULT_KIND.into(), json!({}));
        }
        let source = |(kind, spec)| {
            let metadata = json!({"name": "metadata", "annotations": {MERGE.key: "Override"}});
            let data = json!({"apiVersion": format!("{}/v1alpha1", kinds::METADATA_GROUP), "kind": kind, "metadata": metadata, "spec": spec});
            Ok(Source::standalone(&Resource::new(Document::new(&data.into())?)?)?)
        };
        specs.into_iter().map(source).collect()
    }
}
