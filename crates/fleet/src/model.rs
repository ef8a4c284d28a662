//! A fleet's resources, sorted into its packages.

use std::collections::BTreeMap;
use std::sync::Arc;

use nephio::metadata::Overlay;
use nephio::{Area, Layout, Settings};
use sdk::{API_VERSION, Finding, GROUP, Report, Resource, Result, path};
use yaml::{Digest, DigestVersion, Digester};

use super::catalog::Catalog;
use super::freeze::{self, Freezes};
use super::package::Package;
use super::schedule::Ledger;
use crate::limits;

pub struct Fleet {
    /// The Fleet resource.
    pub resource: Resource,
    pub settings: Settings,
    pub overlay: Arc<Overlay>,
    pub templates: Catalog,
    pub sites: Catalog,
    /// By ID.
    pub topologies: BTreeMap<String, Package>,
    pub deployments: BTreeMap<String, Package>,
    /// Everything in `clusters/`.
    pub outputs: Vec<Resource>,
    /// `schedule.yaml`, as it was read.
    pub ledger: Ledger,
    pub freezes: Freezes,
}

impl Fleet {
    /// Takes every fleet's packages out of `resources`, and leaves the rest.
    pub fn take_all(resources: &mut Vec<Resource>, report: &mut Report) -> Result<Vec<Self>> {
        let layout = Layout::of(resources);
        if layout.fleets.is_empty() {
            return Err(no_fleet(resources));
        }
        let overlay = Arc::new(Overlay::of(resources, &layout, report));
        let mut fleets: Vec<Self> = Vec::new();
        for resource in layout.fleets.iter().map(|&place| &resources[place]) {
            if fleets.last().is_some_and(|other| other.root() == path::directory(resource.file())) {
                return Err(resource.error("a directory holds one Fleet; remove this second one"));
            }
            fleets.push(Self::empty(resource, &overlay, resources)?);
        }

        freeze::refuse_strays(&Vec::from_iter(fleets.iter().map(Self::root)), resources)?;

        let mut contents = vec![Vec::new(); layout.packages.len()];
        for (index, resource) in std::mem::take(resources).into_iter().enumerate() {
            match layout.place(index) {
                Some(place)
                    if layout.packages[place].area == Area::Clusters
                        || !layout.packages[place].id.is_empty() =>
                {
                    contents[place].push(resource)
                }
                Some(place) if !resource.identity().is_kptfile() => {
                    let directory = &layout.packages[place].path;
                    report.add(resource.warning(format!(
                        "it is in no package, and has no effect; move it into a directory below {directory}/"
                    )));
                    resources.push(resource);
                }
                _ => resources.push(resource),
            }
        }
        let mut listed: Vec<(Vec<_>, Vec<_>)> = fleets.iter().map(|_| Default::default()).collect();
        for (directory, mut resources) in
            layout.packages.into_iter().zip(contents).filter(|(_, resources)| !resources.is_empty())
        {
            resources.sort_by(|first, second| first.position().cmp(&second.position()));
            let (fleet, (templates, sites)) = (&mut fleets[directory.fleet], &mut listed[directory.fleet]);
            let package = Package::new(directory.id, directory.path, resources);
            match directory.area {
                Area::Templates => templates.push(package),
                Area::Sites => sites.push(package),
                Area::Topologies => _ = fleet.topologies.insert(package.id.clone(), package),
                Area::Deployments => _ = fleet.deployments.insert(package.id.clone(), package),
                Area::Clusters => fleet.outputs = package.resources,
            }
        }
        for (fleet, (templates, sites)) in fleets.iter_mut().zip(listed) {
            fleet.templates.insert(templates, &overlay, report);
            fleet.sites.insert(sites, &overlay, report);
        }
        Ok(fleets)
    }

    fn empty(resource: &Resource, overlay: &Arc<Overlay>, all: &[Resource]) -> Result<Self> {
        let ledger = Ledger::find(path::directory(resource.file()), all);
        ledger.check_version()?;
        Ok(Self {
            settings: Settings::of(resource)?,
            resource: resource.clone(),
            overlay: overlay.clone(),
            templates: Catalog::default(),
            sites: Catalog::default(),
            topologies: BTreeMap::new(),
            deployments: BTreeMap::new(),
            outputs: Vec::new(),
            ledger,
            freezes: freeze::find(path::directory(resource.file()), all)?,
        })
    }

    /// Puts its packages back among `resources`.
    pub fn give_back(self, resources: &mut Vec<Resource>) {
        let listed = self.templates.into_packages().chain(self.sites.into_packages());
        let packages = listed.chain(self.topologies.into_values()).chain(self.deployments.into_values());
        resources.extend(packages.flat_map(|package| package.resources).chain(self.outputs));
    }

    /// Adds a topology or deployment, in the place of any that has its ID.
    pub fn put(&mut self, area: Area, package: Package) {
        let packages = if area == Area::Topologies { &mut self.topologies } else { &mut self.deployments };
        packages.insert(package.id.clone(), package);
    }

    /// The template that a deployment's output came from, as its Template spelt it.
    pub fn scheduled_template(&self, deployment: &str) -> Option<&str> {
        self.ledger.get(deployment)?.output.template.as_deref()
    }

    /// The deployments that a site has, by ID.
    pub fn deployments_of<'f>(&'f self, site: &'f str) -> impl Iterator<Item = &'f Package> {
        let following = self.deployments.range(format!("{site}/")..).map(|(_, package)| package);
        following
            .take_while(move |package| path::below(site, &package.id).is_some())
            .filter(move |package| path::directory(&package.id) == site)
    }

    /// The deployment that holds this one's Placement, then the one that holds that one's, and so on.
    pub fn parents_of<'f>(&'f self, package: &'f Package) -> impl Iterator<Item = &'f Package> {
        let parent = |child: &&'f Package| self.deployments.get(child.parent_deployment()?);
        // A hand edit can make the records a cycle.
        std::iter::successors(parent(&package), parent).take(limits::PLACEMENT_DEPTH.get())
    }

    /// Whether the deployment with this ID is on a frozen site.
    pub fn is_frozen(&self, deployment: &str) -> bool {
        self.freezes.contains_key(path::directory(deployment))
    }

    /// Its directory, from the root of the resources.
    pub fn root(&self) -> &str {
        path::directory(self.resource.file())
    }

    pub fn directory_of(&self, area: Area, id: &str) -> String {
        path::join(&path::join(self.root(), area.directory()), id)
    }

    /// A Placement or Site of `package`, as what it makes records it: `topologies/edge/web`.
    pub fn owner_name(&self, package: &Package, resource: &Resource) -> String {
        path::join(path::below(self.root(), &package.directory).unwrap_or_default(), resource.name())
    }

    /// Of the plugins' config, which is an input of every deployment.
    pub fn plugins_digest(&self, version: DigestVersion) -> Digest {
        match self.resource.root().at(&["spec", "plugins"]) {
            Ok(Some(plugins)) if !plugins.is_empty() => Digester::new(version).node(plugins).finish(),
            _ => Digest::of_text(""),
        }
    }
}

fn no_fleet(resources: &[Resource]) -> Finding {
    let is_candidate =
        |resource: &&Resource| resource.is(GROUP, "Fleet") || resource.path() == Some("fleet.yaml");
    match resources.iter().find(is_candidate) {
        Some(fleet) if fleet.path().is_none() => fleet
            .error("a fleet is a directory, and these resources have no files; use `kweave render` or kpt"),
        Some(other) => other.error(format!(
            "there is no Fleet resource; if this is it, write apiVersion: {API_VERSION} and kind: Fleet"
        )),
        None => Finding::error(format!(
            "there is no Fleet resource; run `kweave init`, or write fleet.yaml with \
             {{apiVersion: {API_VERSION}, kind: Fleet, metadata: {{name: my-fleet}}}}"
        )),
    }
}
