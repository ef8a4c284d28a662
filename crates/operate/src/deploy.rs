//! The topology that places one template on some sites.

use nephio::{Area, kinds};
use sdk::select::Selector;
use sdk::{Resource, Result, path};
use serde_json::json;
use yaml::{Digest, Document};

use fleet::{Fleet, parse_id};

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Site(&'a str),
    Matching(&'a Selector),
}

pub struct Placing {
    pub directory: String,
    /// None if the topology in `directory` says the same already.
    pub resources: Vec<Resource>,
    pub site_count: usize,
}

/// Without a `name`, the topology takes the template's, and a number if that is in use.
pub fn plan_topology(template: &str, target: Target, name: Option<&str>, fleet: &Fleet) -> Result<Placing> {
    let template_id = fleet.templates.find("template", template)?.id();
    let site_count = match target {
        Target::Site(site) => fleet.sites.find("site", site).map(|_| 1)?,
        Target::Matching(selector) => fleet.sites.select(selector).count(),
    };
    let is_version = |part: &str| part.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let base = name.or(template_id.rsplit('/').find(|part| !is_version(part))).unwrap_or("app");
    if parse_id(base)?.contains('/') {
        return Err(format!("{base:?} cannot name a topology; use a name without / and :").into());
    }
    let numbered = (2..).map(|number| format!("{base}-{number}")).take_while(|_| name.is_none());
    for name in std::iter::once(base.to_owned()).chain(numbered) {
        let directory = fleet.directory_of(Area::Topologies, &name);
        let resources = topology(&name, template, target, &directory)?;
        let mut others = fleet.topologies.values();
        match others.find(|other| other.id == name || path::below(&name, &other.id).is_some()) {
            None => return Ok(Placing { directory, resources, site_count }),
            Some(other) if digest_of(&other.resources) == digest_of(&resources) => {
                return Ok(Placing { directory, resources: Vec::new(), site_count });
            }
            Some(_) => {}
        }
    }
    Err(format!("the topology {base} exists; choose another --name").into())
}

fn digest_of(resources: &[Resource]) -> Digest {
    let stated = resources.iter().filter(|resource| resource.identity().group() == kinds::TOPOLOGY_GROUP);
    Digest::of_all(stated.map(Resource::digest))
}

fn topology(name: &str, template: &str, target: Target, directory: &str) -> Result<Vec<Resource>> {
    let (sites_kind, sites_spec) = match target {
        Target::Site(site) => ("Site", json!({"siteId": site})),
        Target::Matching(selector) => ("Sites", json!({"select": {"expression": selector.to_string()}})),
    };
    let stated = [
        ("Template", "main", json!({"templateId": template})),
        (sites_kind, "target", sites_spec),
        ("Placement", name, json!({"templates": [{"template": "main", "sites": ["target"]}]})),
    ];
    let api_version = format!("{}/v1alpha1", kinds::TOPOLOGY_GROUP);
    let mut resources = Vec::new();
    for (kind, name, spec) in stated {
        let data = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        let resource = Resource::new(Document::new(&data.into())?)?;
        resources.push(resource.with_path(path::join(directory, "placement.yaml")));
    }
    Ok(resources)
}
