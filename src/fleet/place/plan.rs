//! What the Placements of one package ask for.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use kweave_merge::Source;
use nephio::annotations::{APPROVE, Approve, PREPARE, When};
use nephio::{Area, Preparer};
use sdk::{Context, Report, Resource, Result, path};
use yaml::{Digest, DigestVersion, Digester};

use super::sites::{SitesByName, sites_by_name};
use crate::fleet::catalog::Entry;
use crate::fleet::id::UNSITED;
use crate::fleet::topology::{self, PlacementEntry, PlacementSpec, Sources, Stated, TemplateSpec, Topology};
use crate::fleet::{Fleet, Package, parse_id};

/// How many digits of its parent's ID's digest a nested child's name has.
const PARENT_DIGITS: usize = 8;

/// One deployment that a Placement wants.
pub struct Child<'f> {
    pub id: String,
    pub site: Option<&'f Entry>,
    pub recipe: Arc<Recipe<'f>>,
    /// Those of each entry that names this site, in order.
    pub merges: Vec<Arc<Merges>>,
}

/// What the children of one Placement and one template share.
pub struct Recipe<'f> {
    pub placement: Resource,
    /// The Placement, as its children record it.
    pub owner: String,
    pub parent_id: String,
    pub template: &'f Entry,
    /// As the Template spells it.
    pub template_id: String,
    /// The IDs of the templates from the top of the nesting down to this one.
    pub lineage: Arc<[String]>,
    /// By version.
    digests: [Digest; 2],
}

pub struct Merges {
    pub sources: Vec<Source>,
    /// By version.
    digests: [OnceLock<Digest>; 2],
}

impl Child<'_> {
    /// Of everything that the child is made from.
    pub fn inputs_digest(&self, version: DigestVersion) -> Digest {
        let mut digester = Digester::default();
        digester.digest(self.recipe.digests[version as usize]);
        if let Some(site) = self.site {
            digester.digest(site.digest(version));
        }
        for merges in &self.merges {
            digester.digest(merges.digest(version));
        }
        digester.finish()
    }
}

impl Merges {
    fn digest(&self, version: DigestVersion) -> Digest {
        *self.digests[version as usize].get_or_init(|| {
            let mut digester = Digester::default();
            for source in &self.sources {
                digester.digest(source.digest(version));
            }
            digester.finish()
        })
    }
}

#[derive(Default)]
pub struct Plans<'f> {
    pub children: Vec<Child<'f>>,
    /// The Placements that wait, as their children record them.
    pub waiting: Vec<String>,
}

pub fn template_by_id<'f>(text: &str, fleet: &'f Fleet) -> Result<&'f Entry> {
    let id = parse_id(text)?;
    let missing = || {
        format!(
            "there is no template {text:?}{}; add templates/{id}/, or correct the ID",
            fleet.templates.suggestion(&id)
        )
    };
    Ok(fleet.templates.get(&id).ok_or_else(missing)?)
}

fn resolve_template<'f>(spec: &TemplateSpec, fleet: &'f Fleet) -> Result<(&'f Entry, String)> {
    match (&spec.template_id, &spec.select) {
        (Some(id), None) => Ok((template_by_id(id, fleet)?, id.clone())),
        (None, Some(select)) => {
            let found = fleet.templates.select(&select.0).next_back();
            let found = found.ok_or_else(|| {
                format!(
                    "no template matches {}; add one, or correct the selector",
                    fleet.templates.describe(&select.0)
                )
            })?;
            Ok((found, found.id().into()))
        }
        _ => Err("it needs either spec.templateId or spec.select".to_owned().into()),
    }
}

/// `lineage` is that of `parent`, which is in `area`.
pub fn plan<'f>(
    parent: &Package,
    area: Area,
    lineage: &[String],
    fleet: &'f Fleet,
    report: &mut Report,
) -> Plans<'f> {
    let mut plans = Plans::default();
    let Some(topology) = Topology::of(parent, report) else { return plans };
    let mut templates = HashMap::default();
    for Stated { resource, spec } in &topology.templates {
        let found = resolve_template(spec, fleet).map_err(|error| topology.blame(error, resource));
        templates.insert(resource.name(), report.check(found));
    }
    let sites = sites_by_name(&topology, fleet, report);
    let planner = Planner {
        topology: &topology,
        is_nested: area == Area::Deployments,
        lineage,
        templates,
        sites,
        fleet,
    };
    for placement in &topology.placements {
        match planner.placement(placement, report) {
            Some(children) => plans.children.extend(children),
            None => plans.waiting.push(fleet.owner_name(parent, placement.resource)),
        }
    }
    plans
}

struct Planner<'t, 'p, 'f> {
    topology: &'t Topology<'p>,
    is_nested: bool,
    lineage: &'t [String],
    /// `None` after an error.
    templates: HashMap<&'p str, Option<(&'f Entry, String)>>,
    sites: SitesByName<'p, 'f>,
    fleet: &'f Fleet,
}

/// A site's ID, and the site if it exists.
type Destination<'f> = (String, Option<&'f Entry>);

/// One entry of a Placement, resolved.
struct Resolved<'f> {
    recipe: Arc<Recipe<'f>>,
    name: String,
    sites: Vec<Destination<'f>>,
    merges: Arc<Merges>,
}

impl<'f> Planner<'_, '_, 'f> {
    /// `None` if it waits, or after an error.
    fn placement(&self, placement: &Stated<PlacementSpec>, report: &mut Report) -> Option<Vec<Child<'f>>> {
        if placement.resource.get(&APPROVE) == Ok(Approve::Manual) {
            report.add(placement.resource.warning(
                "Manual does not reach its deployments from here; annotate a resource of the template, or one that it merges",
            ));
        }
        let mut entries = Vec::new();
        for (index, entry) in placement.spec.templates.iter().enumerate() {
            let resolved = self.entry(placement.resource, entry, report);
            entries.push(
                report
                    .check(
                        resolved
                            .map_err(|error| error.or_in(format!("spec.templates[{index}]")))
                            .on(placement.resource),
                    )
                    .flatten(),
            );
        }
        let (mut children, mut places) = (Vec::new(), HashMap::default());
        for entry in entries.into_iter().collect::<Option<Vec<_>>>()? {
            for (site_id, site) in entry.sites {
                let id = path::join(&site_id, &entry.name);
                let place = *places.entry(id.clone()).or_insert(children.len());
                if place == children.len() {
                    children.push(Child { id, site, recipe: entry.recipe.clone(), merges: Vec::new() });
                }
                children[place]
                    .merges
                    .extend((!entry.merges.sources.is_empty()).then(|| entry.merges.clone()));
            }
        }
        Some(children)
    }

    fn entry(
        &self,
        placement: &Resource,
        entry: &PlacementEntry,
        report: &mut Report,
    ) -> Result<Option<Resolved<'f>>> {
        let template = topology::lookup(&self.templates, "Template", &entry.template)?;
        let sites = self.sites_of(entry)?;
        self.warn_of_early_preparers(placement, entry, report)?;
        let sources = match self.topology.sources(&entry.merge, &self.fleet.settings)? {
            Sources::Ready(sources) => sources,
            Sources::Waiting(source) => {
                let source = source.identity();
                report.add(placement.warning(format!(
                    "it waits until the merge source {source} is prepared; its deployments stay as they are"
                )));
                return Ok(None);
            }
        };
        let (Some((template, template_id)), Some(sites)) = (template, sites) else { return Ok(None) };

        let parent = self.topology.package;
        let suffix = if self.is_nested {
            format!("-{}", Digest::of_text(&parent.id).short(PARENT_DIGITS))
        } else {
            String::new()
        };
        let name = format!("{}-{}{suffix}", placement.name(), entry.template);
        if parse_id(&name)?.contains('/') || name.ends_with(['/', ':']) {
            return Err(format!("{name:?} cannot name a directory; take / and : out of the Placement's and the Template's names").into());
        }
        let lineage: Arc<[String]> = self.lineage.iter().cloned().chain([template.id().into()]).collect();
        if let Some(first) = self.lineage.iter().position(|id| id == template.id()) {
            return Err(format!(
                "templates place each other in a cycle, {}; take a Placement out of one",
                lineage[first..].join(" -> ")
            )
            .into());
        }

        let owner = self.fleet.owner_name(parent, placement);
        let digests = [DigestVersion::V1, DigestVersion::V2].map(|version| {
            let mut digester = Digester::default();
            digester.text(&owner).text(template_id);
            digester.digest(template.digest(version)).digest(self.fleet.plugins_digest(version)).finish()
        });
        let (placement, parent_id, template_id) = (placement.clone(), parent.id.clone(), template_id.clone());
        let recipe =
            Arc::new(Recipe { placement, owner, parent_id, template, template_id, lineage, digests });
        Ok(Some(Resolved {
            recipe,
            name,
            sites,
            merges: Arc::new(Merges { sources, digests: Default::default() }),
        }))
    }

    /// `None` if one of them waits to be provisioned.
    fn sites_of(&self, entry: &PlacementEntry) -> Result<Option<Vec<Destination<'f>>>> {
        let Some(names) = &entry.sites else {
            let id = self.topology.package.site_id().filter(|_| self.is_nested);
            return Ok(Some(vec![(
                id.unwrap_or(UNSITED).into(),
                id.and_then(|id| self.fleet.sites.get(id)),
            )]));
        };
        let found = names
            .iter()
            .map(|name| match self.fleet.sites.get(name).filter(|_| !self.sites.contains_key(name.as_str())) {
                Some(_) => Err(format!("{name:?} is a site's ID, not the name of a Site or Sites resource; add a Site of that name with spec.siteId: {name}").into()),
                None => topology::lookup(&self.sites, "Site or Sites", name),
            })
            .collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::default();
        Ok(found.into_iter().map(Option::as_ref).collect::<Option<Vec<_>>>().map(|lists| {
            let sites = lists.into_iter().flatten().filter(|site| seen.insert(site.id()));
            sites.map(|&site| (site.id().into(), Some(site))).collect()
        }))
    }

    fn warn_of_early_preparers(
        &self,
        placement: &Resource,
        entry: &PlacementEntry,
        report: &mut Report,
    ) -> Result<()> {
        for reference in &entry.merge {
            let source = self.topology.resolve(reference)?;
            let preparer = Preparer::of(source, &self.fleet.settings)?;
            if preparer.is_some_and(|preparer| preparer != Preparer::Plugin)
                && source.get(&PREPARE)? == When::Here
            {
                report.add(source.warning(format!(
                    "the Placement {} merges it, but it runs here and not in the deployments; annotate it {}: Postpone",
                    placement.name(),
                    PREPARE.key
                )));
            }
        }
        Ok(())
    }
}
