//! The resources of `topology.nephio.org` in one package, typed and checked.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use kweave_merge::{References, Source};
use nephio::annotations::{EXPAND, EXPRESSIONS, MERGE, PREPARE, PREPARED, Strategy, When};
use nephio::{Kinds, Preparer, Settings, kinds};
use sdk::select::{Requirement, Selector};
use sdk::{Context, Finding, Reference, Report, Resource, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::package::{self, Package};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateSpec {
    pub template_id: Option<String>,
    pub select: Option<Select>,
    pub rollout: Vec<WaveSpec>,
}

/// Gives some sites another template.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WaveSpec {
    pub template_id: String,
    pub select: Select,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SiteSpec {
    pub site_id: Option<String>,
    pub select: Option<Select>,
    pub provision_if_not_found: bool,
    pub provision_template_id: Option<String>,
    pub merge: Vec<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SitesSpec {
    pub select: Option<Select>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PlacementSpec {
    pub templates: Vec<PlacementEntry>,
}

#[derive(Deserialize)]
pub struct PlacementEntry {
    /// A Template's name.
    pub template: String,
    /// Names of Site or Sites resources. Without the field, the parent's own site.
    pub sites: Option<Vec<String>>,
    #[serde(default)]
    pub merge: Vec<Reference>,
    /// The deployments that it needs on each site, as `TEMPLATE` or `PLACEMENT/TEMPLATE`.
    #[serde(default)]
    pub after: Vec<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "SelectFields")]
pub struct Select(pub Selector);

#[derive(Default, Deserialize)]
#[serde(default)]
struct SelectFields {
    metadata: BTreeMap<String, String>,
    expression: String,
}

impl TryFrom<SelectFields> for Select {
    type Error = String;

    fn try_from(fields: SelectFields) -> std::result::Result<Self, String> {
        let mut selector = Selector::parse(&fields.expression)?;
        selector.0.extend(fields.metadata.iter().map(|(key, value)| Requirement::equals(key, value)));
        Ok(Self(selector))
    }
}

/// A resource, and its typed spec.
pub struct Stated<'p, T> {
    pub resource: &'p Resource,
    pub spec: T,
}

pub struct Topology<'p> {
    pub package: &'p Package,
    pub templates: Vec<Stated<'p, TemplateSpec>>,
    pub sites: Vec<Stated<'p, SiteSpec>>,
    pub site_sets: Vec<Stated<'p, SitesSpec>>,
    pub placements: Vec<Stated<'p, PlacementSpec>>,
    references: References<'p>,
}

/// The sources that some references name, or the first of them that is not prepared.
pub enum Sources<'p> {
    Ready(Vec<Source>),
    Waiting(&'p Resource),
}

pub fn states_topology(package: &Package) -> bool {
    package.resources.iter().any(is_topology_resource)
}

pub fn is_topology_resource(resource: &Resource) -> bool {
    resource.identity().group() == kinds::TOPOLOGY_GROUP
}

impl<'p> Topology<'p> {
    /// `None` after any error. A resource that is postponed is for another package, and left out.
    pub fn of(package: &'p Package, report: &mut Report) -> Option<Self> {
        fn add<'p, T: DeserializeOwned + Default>(
            list: &mut Vec<Stated<'p, T>>,
            resource: &'p Resource,
        ) -> Result<()> {
            resource.check_fields(&["apiVersion", "kind", "metadata", "spec", "status"])?;
            resource.spec().map(|spec| list.push(Stated { resource, spec }))
        }
        let mut topology = Self {
            package,
            templates: Vec::new(),
            sites: Vec::new(),
            site_sets: Vec::new(),
            placements: Vec::new(),
            references: References::of(&package.resources),
        };
        let mut names = HashSet::default();
        let mut read = |resource: &'p Resource| {
            let kind = resource.identity().kind.as_str();
            match kind {
                _ if resource.get(&PREPARE)? != When::Here => Ok(()),
                _ if resource.name().is_empty() => Err(resource.error("it has no name; add metadata.name")),
                // A Placement names a Site and a Sites in the same way.
                _ if !names.insert((kind.trim_end_matches('s'), resource.name())) => {
                    Err(resource.error("the package has another of this name; rename one of them"))
                }
                "Template" => add(&mut topology.templates, resource),
                "Site" => add(&mut topology.sites, resource),
                "Sites" => add(&mut topology.site_sets, resource),
                "Placement" => add(&mut topology.placements, resource),
                _ => Err(resource.error(yaml::unknown_name(
                    "kind",
                    kind,
                    &["Template", "Site", "Sites", "Placement"],
                ))),
            }
        };
        let stated =
            package.resources.iter().filter(|resource| resource.identity().group() == kinds::TOPOLOGY_GROUP);
        let failures = stated.filter(|resource| report.check(read(resource)).is_none()).count();
        (failures == 0).then_some(topology)
    }

    /// Makes an error one about a Template, Site or Sites, and names the Placements that use it.
    pub fn blame(&self, error: impl Into<Finding>, resource: &Resource) -> Finding {
        let uses = |entry: &PlacementEntry| match resource.identity().kind == "Template" {
            true => entry.template == resource.name(),
            false => entry.sites.iter().flatten().any(|site| site == resource.name()),
        };
        let users = self.placements.iter().filter(|placement| placement.spec.templates.iter().any(uses));
        match users.map(|placement| placement.resource.name()).collect::<Vec<_>>().join(", ").as_str() {
            "" => error.into().on(resource),
            users => error.into().during(format!("for the Placement {users}")).on(resource),
        }
    }

    pub fn resolve(&self, reference: &Reference) -> Result<&'p Resource> {
        Ok(&self.package.resources[self.references.find(reference, "")?])
    }

    pub fn sources(&self, references: &[Reference], settings: &Settings) -> Result<Sources<'p>> {
        let originals =
            references.iter().map(|reference| self.resolve(reference)).collect::<Result<Vec<_>>>()?;
        let mut sources = Vec::new();
        for original in originals {
            let stateless = package::without_state(original)?;
            if !nephio::is_prepared(&stateless, settings)? {
                return Ok(Sources::Waiting(original));
            }
            sources.push(Source::new(&without_expanded_mark(stateless, settings)?)?);
        }
        Ok(Sources::Ready(sources))
    }
}

/// An `Override` that was expanded here must not tell its target that the target's own expressions
/// are expanded too.
fn without_expanded_mark(source: Resource, settings: &Settings) -> Result<Resource> {
    let is_expanded =
        source.get(&PREPARED)? && Preparer::of(&source, settings)? == Some(Preparer::Expressions);
    if !is_expanded || source.get(&MERGE)? != Strategy::Override {
        return Ok(source);
    }
    let unmarked = source.annotated(&[(PREPARED.key, None), (EXPAND.key, None), (EXPRESSIONS, None)])?;
    match expressions::texts_with_braces(unmarked.root()) {
        results if source.identity().is_helm_chart() => expressions::quote(&unmarked, &results),
        results if results.is_empty() => Ok(unmarked),
        // Whether its target expands is not known here, and a result must never be evaluated.
        _ => Ok(source),
    }
}

impl Stated<'_, SiteSpec> {
    /// The site that it chose or made at an earlier run.
    pub fn chosen(&self) -> Result<Option<&str>> {
        self.resource.root().text_at(&["status", "siteId"]).on(self.resource)
    }
}

/// The value for `name`, or an error that lists the names there are.
pub fn lookup<'m, T>(named: &'m HashMap<&str, T>, what: &str, name: &str) -> Result<&'m T> {
    named.get(name).ok_or_else(|| {
        let mut known: Vec<_> = named.keys().copied().collect();
        known.sort_unstable();
        format!("this package has no such {what} resource: {}", yaml::unknown_name("name", name, &known))
            .into()
    })
}
