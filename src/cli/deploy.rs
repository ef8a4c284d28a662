//! `kweave deploy`.

use anyhow::{Result, anyhow, bail};
use clap::Args;
use nephio::{Area, kinds};
use sdk::select::Selector;
use sdk::{Resource, path};
use serde_json::json;
use yaml::{Digest, Document};

use super::site::keys::Keys;
use super::terminal::{self, count};
use super::workspace::Workspace;
use crate::directory::Access;
use crate::fleet::{Fleet, parse_id};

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
        let fleet = workspace.take_fleet()?;
        let template = fleet.templates.find("template", &self.template)?.id();
        self.select.iter().try_for_each(|selector| Keys::of(&fleet).check(selector))?;
        let site_count = match (&self.site, &self.select) {
            (Some(site), _) => fleet.sites.find("site", site).map(|_| 1)?,
            (None, selector) => selector.iter().flat_map(|selector| fleet.sites.select(selector)).count(),
        };

        let is_version = |part: &str| part.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        let base = self
            .name
            .clone()
            .unwrap_or_else(|| template.rsplit('/').find(|part| !is_version(part)).unwrap_or("app").into());
        if parse_id(&base).map_err(anyhow::Error::msg)?.contains('/') {
            bail!("{base:?} cannot name a topology; use a name without / and :");
        }
        let numbered = (2..).map(|number| format!("{base}-{number}")).take_while(|_| self.name.is_none());
        for name in std::iter::once(base.clone()).chain(numbered) {
            let resources = self.topology(&name, &fleet)?;
            let digest = |resources: &[Resource]| {
                Digest::of_all(
                    resources
                        .iter()
                        .filter(|found| found.identity().group() == kinds::TOPOLOGY_GROUP)
                        .map(Resource::digest),
                )
            };
            let directory = fleet.directory_of(Area::Topologies, &name);
            match fleet
                .topologies
                .values()
                .find(|other| other.id == name || path::below(&name, &other.id).is_some())
            {
                Some(other) if digest(&other.resources) == digest(&resources) => {
                    workspace.end_progress();
                    return terminal::println(format_args!("{directory} places it there already."));
                }
                Some(_) => continue,
                None => {}
            }
            fleet.give_back(&mut workspace.resources);
            workspace.resources.extend(resources);
            workspace.save()?;
            if site_count == 0 {
                terminal::warning("no site matches the selector yet");
            }
            let sites = count(site_count, "site");
            return terminal::println(format_args!(
                "Wrote {directory}, for {sites}. Run `kweave render --diff` to see the deployments."
            ));
        }
        Err(anyhow!("the topology {base} exists; choose another --name"))
    }

    fn topology(&self, name: &str, fleet: &Fleet) -> sdk::Result<Vec<Resource>> {
        let sites = match &self.select {
            Some(selector) => ("Sites", json!({"select": {"expression": selector.to_string()}})),
            None => ("Site", json!({"siteId": self.site})),
        };
        let stated = [
            ("Template", "main", json!({"templateId": self.template})),
            (sites.0, "target", sites.1),
            ("Placement", name, json!({"templates": [{"template": "main", "sites": ["target"]}]})),
        ];
        let file = path::join(&fleet.directory_of(Area::Topologies, name), "placement.yaml");
        let api_version = format!("{}/v1alpha1", kinds::TOPOLOGY_GROUP);
        let resource = |(kind, name, spec)| {
            let data =
                json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
            Ok(Resource::new(Document::new(&data.into())?)?.with_path(&*file))
        };
        stated.into_iter().map(resource).collect()
    }
}
