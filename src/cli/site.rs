//! `kweave site add`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Subcommand};
use foldhash::HashMap;
use serde_json::{Value as Json, json};

use super::sites_csv;
use super::terminal::{self, count};
use super::workspace::Workspace;
use crate::fleet::{Fleet, parse_id};
use crate::function::{Arguments, read_file};
use crate::functions::merge::{Source, merge_all};
use crate::krm::annotations::MERGE;
use crate::krm::{Report, Resource, kinds, path};
use crate::packages::Area;
use crate::render::Access;
use crate::yaml::{Digest, Document};

/// The kind of a key that names none: `region` is `Site.region`.
const DEFAULT_KIND: &str = "Site";

#[derive(Subcommand)]
pub enum Site {
    /// Write a site, or many from a CSV file
    Add(Add),
}

#[derive(Args)]
pub struct Add {
    #[arg(required_unless_present = "from", conflicts_with = "from")]
    id: Option<String>,
    /// Metadata, such as Site.region=eu
    #[arg(value_name = "KEY=VALUE", value_parser = Arguments::pair)]
    metadata: Vec<(String, String)>,
    /// Start from this site template
    #[arg(long, value_name = "ID")]
    template: Option<String>,
    /// One site a row; the header names `id` and the metadata keys
    #[arg(long, value_name = "FILE.csv")]
    from: Option<PathBuf>,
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
    /// The IDs of the sites that exist or have been added.
    ids: BTreeSet<String>,
    /// The keys that the fleet's sites use, by their spelling in lower case.
    spellings: HashMap<String, &'f str>,
}

impl<'f> Adder<'f> {
    fn new(fleet: &'f Fleet, template: Option<String>) -> Self {
        let sites = fleet.sites.entries();
        let spellings = sites
            .iter()
            .flat_map(|site| site.metadata.keys())
            .map(|key| (key.to_lowercase(), key.as_str()))
            .collect();
        Self { fleet, template, ids: sites.iter().map(|site| site.id().into()).collect(), spellings }
    }

    /// `None` if the site exists with exactly these data.
    fn add(&mut self, site: &NewSite, report: &mut Report) -> Result<Option<Vec<Resource>>> {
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
        let inner =
            self.ids.range(format!("{id}/")..).next().filter(|inner| path::below(&id, inner).is_some());
        if let Some(other) =
            path::ancestors(&id).find(|outer| self.ids.contains(*outer)).or(inner.map(String::as_str))
        {
            bail!(
                "the site {id} clashes with {other}, since one site cannot hold another; choose another ID"
            );
        }
        if !self.ids.insert(id) {
            bail!("the site {} is listed twice; keep one row", site.id);
        }
        Ok(Some(resources))
    }

    /// A key in full, spelt as the other sites spell it: spreadsheets like to change letter case.
    fn full_key(&self, key: &str) -> String {
        let has_kind = key.contains('.')
            && (key.starts_with(char::is_uppercase) || self.spellings.contains_key(&key.to_lowercase()));
        let key = if has_kind { key.into() } else { format!("{DEFAULT_KIND}.{key}") };
        self.spellings.get(&key.to_lowercase()).map_or(key, |known| (*known).into())
    }

    /// One metadata resource for each kind. A site needs some resource, so `needs_one` adds an empty one.
    fn sources(&self, site: &NewSite, needs_one: bool) -> Result<Vec<Source>> {
        let mut specs: BTreeMap<String, Json> = BTreeMap::new();
        for (key, value) in &site.metadata {
            let full = self.full_key(key);
            if full.split('.').any(str::is_empty)
                || Some(&full)
                    != crate::select::Selector::parse(&full)
                        .ok()
                        .as_ref()
                        .and_then(|parsed| Some(&parsed.0.first()?.key))
            {
                bail!("{key:?} is no metadata key; write one such as Site.region, without spaces or commas");
            }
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
