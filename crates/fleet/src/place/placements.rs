//! What the Placements of one package ask for.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nephio::annotations::{APPROVE, Approve, PREPARE, When};
use nephio::{Area, Preparer};
use sdk::{Context, Report, Resource, Result, path};
use yaml::{Digest, Digester};

use super::order::{Names, Need};
use super::recipe::{Child, Merges, Recipe};
use super::sites::{SitesByName, sites_by_name};
use super::versions::{Version, Versions};
use crate::catalog::Entry;
use crate::id::UNSITED;
use crate::id::parse_id;
use crate::model::Fleet;
use crate::package::Package;
use crate::topology::{self, PlacementEntry, PlacementSpec, Sources, Stated, Topology};

/// How many digits of its parent's ID's digest a nested child's name has.
const PARENT_DIGITS: usize = 8;

#[derive(Default)]
pub struct Placed {
    pub children: Vec<Child>,
    /// The Placements that wait, as their children record them.
    pub waiting: Vec<String>,
    /// The names that the deployments of all entries have, on whichever site.
    pub names: Vec<String>,
}

/// `lineage` is that of `parent`, which is in `area`.
pub fn children_of(
    parent: &Package,
    area: Area,
    lineage: &[String],
    fleet: &Fleet,
    report: &mut Report,
) -> Placed {
    let mut placed = Placed::default();
    let Some(topology) = Topology::of(parent, report) else { return placed };
    let mut templates = HashMap::default();
    for Stated { resource, spec } in &topology.templates {
        let versions =
            report.check(Versions::of(spec, fleet).map_err(|error| topology.blame(error, resource)));
        for (place, wave) in versions.iter().flat_map(|versions| &versions.waves).enumerate() {
            if fleet.sites.select(&wave.selector).next().is_none() {
                let message = format!("no site matches {}", fleet.sites.describe(&wave.selector));
                report.add(resource.warning(message).at(format!("spec.rollout[{place}].select")));
            }
        }
        templates.insert(resource.name(), versions);
    }
    let sites = sites_by_name(&topology, fleet, report);
    let is_nested = area == Area::Deployments;
    let suffix = if is_nested {
        format!("-{}", Digest::of_text(&parent.id).short(PARENT_DIGITS))
    } else {
        String::new()
    };
    let names = Names { placements: &topology.placements, suffix };
    placed.names = names.all().collect();
    let planner = Planner { topology: &topology, is_nested, names, lineage, templates, sites, fleet };
    for placement in &topology.placements {
        match planner.placement(placement, report) {
            Some(children) => placed.children.extend(children),
            None => placed.waiting.push(fleet.owner_name(parent, placement.resource)),
        }
    }
    placed
}

struct Planner<'t, 'p, 'f> {
    topology: &'t Topology<'p>,
    is_nested: bool,
    names: Names<'t, 'p>,
    lineage: &'t [String],
    /// `None` after an error.
    templates: HashMap<&'p str, Option<Versions<'f>>>,
    sites: SitesByName<'p, 'f>,
    fleet: &'f Fleet,
}

/// A site's ID, and the site if it exists.
type Destination<'f> = (String, Option<&'f Arc<Entry>>);

/// One entry of a Placement, resolved.
struct Resolved<'f> {
    name: String,
    sites: Vec<(Destination<'f>, Arc<Recipe>)>,
    merges: Arc<Merges>,
    after: Vec<Need>,
}

impl<'f> Planner<'_, '_, 'f> {
    /// `None` if it waits, or after an error.
    fn placement(&self, placement: &Stated<PlacementSpec>, report: &mut Report) -> Option<Vec<Child>> {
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
            for ((site_id, site), recipe) in entry.sites {
                let id = path::join(&site_id, &entry.name);
                let place = *places.entry(id.clone()).or_insert(children.len());
                if place == children.len() {
                    let (merges, after) = Default::default();
                    children.push(Child { id, site: site.cloned(), recipe, merges, after });
                }
                children[place].after.extend(entry.after.iter().cloned());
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
        let versions = topology::lookup(&self.templates, "Template", &entry.template)?;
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
        let (Some(versions), Some(sites)) = (versions, sites) else { return Ok(None) };

        let name = self.names.of(placement.name(), &entry.template);
        if parse_id(&name)?.contains('/') || name.ends_with(['/', ':']) {
            return Err(format!("{name:?} cannot name a directory; take / and : out of the Placement's and the Template's names").into());
        }

        let recipe = |version, wave| self.recipe(placement, entry, version, wave).map(Arc::new);
        let base = recipe(&versions.base, None)?;
        let mut waves = Vec::new();
        for (place, wave) in versions.waves.iter().enumerate() {
            waves.push(recipe(&wave.version, Some(place))?);
        }
        let with_recipe = |(id, site): Destination<'f>| {
            let wave = site.and_then(|site| versions.wave_of(site));
            ((id, site), wave.map_or(&base, |place| &waves[place]).clone())
        };
        let mut names = Vec::new();
        for reference in &entry.merge {
            names.push(self.topology.resolve(reference)?.identity().to_string());
        }
        let sites = sites.into_iter().map(with_recipe).collect();
        let after =
            entry.after.iter().map(|text| self.names.need(text, placement.name())).collect::<Result<_>>()?;
        Ok(Some(Resolved { name, sites, merges: Arc::new(Merges::new(sources, names)), after }))
    }

    fn recipe(
        &self,
        placement: &Resource,
        entry: &PlacementEntry,
        Version { template, spelling }: &Version<'f>,
        wave: Option<usize>,
    ) -> Result<Recipe> {
        let lineage: Arc<[String]> = self.lineage.iter().cloned().chain([template.id().into()]).collect();
        if let Some(first) = self.lineage.iter().position(|id| id == template.id()) {
            return Err(format!(
                "templates place each other in a cycle, {}; take a Placement out of one",
                lineage[first..].join(" -> ")
            )
            .into());
        }
        let parent = self.topology.package;
        let owner = self.fleet.owner_name(parent, placement);
        // The wave is no input, so a site that keeps its template keeps its deployment as it is.
        let mut digester = Digester::default();
        digester.text(&owner).text(spelling).digest(template.digest()).digest(self.fleet.plugins_digest());
        Ok(Recipe {
            placement: placement.clone(),
            owner,
            parent_id: parent.id.clone(),
            template: Arc::clone(template),
            template_id: spelling.clone(),
            template_name: entry.template.clone(),
            wave,
            lineage,
            digest: digester.finish(),
            is_parent: topology::states_topology(&template.package),
        })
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
