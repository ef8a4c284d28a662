//! What a new site needs.

use std::collections::BTreeMap;

use kweave_merge::{Source, merge_all};
use nephio::annotations::MERGE;
use nephio::{Area, kinds};
use sdk::{Report, Resource, Result, path};
use serde_json::{Value as Json, json};
use yaml::{Digest, Document};

use crate::keys::{DEFAULT_KIND, Keys};
use fleet::{Fleet, FleetState, UNSITED, parse_id};

/// Makes the resources of new sites, and refuses IDs and keys that would clash.
pub struct SiteAdder<'f> {
    state: &'f FleetState,
    fleet: &'f Fleet,
    template: Option<String>,
    /// The IDs of the sites that exist or have been added, by their spelling in lower case: on many
    /// disks, two IDs that differ only in case are one directory.
    ids: BTreeMap<String, String>,
    keys: Keys,
}

impl<'f> SiteAdder<'f> {
    pub fn new(state: &'f FleetState, template: Option<String>) -> Self {
        let fleet = &state.fleet;
        let ids = fleet.sites.entries().iter().map(|site| (site.id().to_lowercase(), site.id().into()));
        Self { state, fleet, template, ids: ids.collect(), keys: Keys::of_sites(fleet) }
    }

    /// `None` if the site exists with exactly these data.
    pub fn add(
        &mut self,
        id: &str,
        metadata: &[(String, String)],
        report: &mut Report,
    ) -> Result<Option<Vec<Resource>>> {
        if id.contains('=') {
            return Err(format!("{id:?} looks like metadata; give the site's ID first").into());
        }
        let id = parse_id(id)?;
        let directory = self.fleet.directory_of(Area::Sites, &id);
        let template = self.template.as_ref().and_then(|id| self.fleet.templates.get(id));
        let mut resources = template.map_or(Ok(Vec::new()), |template| template.instantiate(&directory))?;
        let from_template = resources.len();
        merge_all(
            &sources(metadata, &self.keys, from_template == 0)?,
            &mut resources,
            |_| true,
            &directory,
            report,
        );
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
            return Err(format!(
                "the site {id} exists with other data; add --update to change its metadata, or edit {directory}"
            )
            .into());
        }
        self.check_renders(&id)?;
        self.claim(id)?;
        Ok(Some(resources))
    }

    /// An ID is also a directory below `deployments/` and `clusters/`, and part of each deployment's ID.
    fn check_renders(&self, id: &str) -> Result<()> {
        let is_deployment = |directory: &&str| self.state.deployment(directory).is_some();
        let fault = if id.contains(',') {
            "commas separate the owners of an object in clusters/".into()
        } else if id.split('/').next() == Some(UNSITED) {
            format!("{UNSITED} is for deployments that have no site")
        } else if id.split('/').any(|part| part == "Kptfile") {
            "kpt would take its directory for a Kptfile".into()
        } else if let Some(deployment) = std::iter::once(id).chain(path::ancestors(id)).find(is_deployment) {
            format!("deployments/{deployment} is a deployment, and cannot hold others")
        } else {
            return Ok(());
        };
        Err(format!("{id:?} cannot name a site, because {fault}; choose another ID").into())
    }

    fn claim(&mut self, id: String) -> Result<()> {
        let folded = id.to_lowercase();
        let outer = path::ancestors(&folded).find_map(|outer| self.ids.get(outer));
        let next = self.ids.range(format!("{folded}/")..).next();
        let inner = next.filter(|(inner, _)| path::below(&folded, inner).is_some()).map(|(_, inner)| inner);
        if let Some(other) = outer.or(inner) {
            return Err(format!(
                "the site {id} clashes with {other}, since one site cannot hold another; choose another ID"
            )
            .into());
        }
        match self.ids.insert(folded, id.clone()) {
            Some(other) if other == id => Err(format!("the site {id} is listed twice; keep one row").into()),
            Some(other) => {
                Err(format!("the site {id} differs from {other} only in letter case; choose another ID")
                    .into())
            }
            None => Ok(()),
        }
    }
}

/// One metadata resource for each kind among the keys. `needs_one` adds an empty one if there is none.
pub(super) fn sources(metadata: &[(String, String)], keys: &Keys, needs_one: bool) -> Result<Vec<Source>> {
    let mut specs: BTreeMap<String, Json> = BTreeMap::new();
    for (key, value) in metadata {
        let full = keys.in_full(key)?;
        let mut parts = full.split('.');
        let spec = specs.entry(parts.next().unwrap_or_default().into()).or_default();
        let place = parts
            .try_fold(spec, |place, part| (!place.is_string()).then(|| &mut place[part]))
            .filter(|place| place.is_null());
        *place.ok_or_else(|| format!("the key {full} is given twice, or is part of another; keep one"))? =
            value.as_str().into();
    }
    if specs.is_empty() && needs_one {
        specs.insert(DEFAULT_KIND.into(), json!({}));
    }
    let source = |(kind, spec)| {
        let metadata = json!({"name": "metadata", "annotations": {MERGE.key: "Override"}});
        let data = json!({"apiVersion": format!("{}/v1alpha1", kinds::METADATA_GROUP), "kind": kind, "metadata": metadata, "spec": spec});
        Source::standalone(&Resource::new(Document::new(&data.into())?)?)
    };
    specs.into_iter().map(source).collect()
}
