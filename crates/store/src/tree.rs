//! A fleet whose generated half lies in its own directory, as resources in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use fleet::approval_files::Approvals;
use fleet::catalog::Catalog;
use fleet::overrides::Overrides;
use fleet::{Fleet, FleetState, Options, Package, SiteState, freeze, site_of, sync};
use foldhash::HashSet;
use nephio::annotations::DEPLOYMENT;
use nephio::metadata::Overlay;
use nephio::{Area, Layout, Settings};
use sdk::{API_VERSION, Finding, GROUP, Report, Resource, Result, path};

use crate::ledger::{self, Entry, Ledger};
use crate::merges::Conflicts;
use crate::{annotations, gates, in_memory, migration};

/// The host's option by which the command has the functions pass over a fleet with a shipped branch,
/// because it works that fleet out itself.
pub const LEAVES_SHIPPED: &str = "leavesShipped";

pub struct Tree {
    pub state: FleetState,
    /// As it was read.
    pub ledger: Ledger,
    /// The resources in `overrides/`. No run changes them.
    overrides: Vec<Resource>,
}

/// The fleets among `resources`, with their state read and brought to the present format.
pub fn read(resources: &[Resource], report: &mut Report) -> Result<Vec<FleetState>> {
    Ok(Tree::take_all(&mut resources.to_vec(), report)?.into_iter().map(|tree| tree.state).collect())
}

/// Puts these packages among `resources`, in the place of what their directories hold.
pub fn put_packages<'p>(packages: impl IntoIterator<Item = &'p Package>, resources: &mut Vec<Resource>) {
    let packages: Vec<_> = packages.into_iter().collect();
    let directories: HashSet<_> = packages.iter().map(|package| package.directory.as_str()).collect();
    resources.retain(|resource| {
        !path::ancestors(resource.file()).any(|directory| directories.contains(directory))
    });
    resources.extend(packages.iter().flat_map(|package| package.resources.iter().cloned()));
}

/// Runs the engine on each fleet among `resources`. The host in `options` is rooted where they are.
pub fn run(resources: &mut Vec<Resource>, options: &Options, report: &mut Report) -> Result<()> {
    let mut trees = Tree::take_all(resources, report)?;
    for tree in &mut trees {
        let host = options.host.below(tree.state.fleet.root());
        tree.run(resources, &Options { host: &host, ..*options }, report)?;
        if report.has_errors() {
            return Ok(());
        }
    }
    if options.steps.prepares() || options.steps.schedules() {
        gates::update(resources, &Vec::from_iter(trees.iter().map(|tree| &tree.state)))?;
    }
    trees.into_iter().for_each(|tree| tree.give_back(resources));
    Ok(())
}

impl Tree {
    /// Takes every fleet's packages out of `resources`, and leaves the rest.
    pub fn take_all(resources: &mut Vec<Resource>, report: &mut Report) -> Result<Vec<Self>> {
        let layout = Layout::of(resources);
        if layout.fleets.is_empty() {
            return Err(no_fleet(resources));
        }
        let overlay = Arc::new(Overlay::of(resources, &layout, report));
        let fleets: Vec<_> = layout.fleets.iter().map(|&place| resources[place].clone()).collect();
        let roots: Vec<_> = fleets.iter().map(|fleet| path::directory(fleet.file())).collect();
        if let Some(second) = (1..roots.len()).find(|&place| roots[place] == roots[place - 1]) {
            return Err(fleets[second].error("a directory holds one Fleet; remove this second one"));
        }
        freeze::refuse_strays(&roots, resources)?;

        let contents = take_packages(&layout, resources, report);
        let mut packages: Vec<Vec<_>> = vec![Vec::new(); fleets.len()];
        for (directory, mut resources) in
            layout.packages.into_iter().zip(contents).filter(|(_, found)| !found.is_empty())
        {
            resources.sort_by(|first, second| first.position().cmp(&second.position()));
            packages[directory.fleet]
                .push((directory.area, Package::new(directory.id, directory.path, resources)));
        }
        let build =
            |(fleet, packages): (Resource, _)| Self::new(fleet, packages, &overlay, resources, report);
        let mut trees: Vec<_> = fleets.into_iter().zip(packages).map(build).collect::<Result<_>>()?;
        trees.iter_mut().for_each(|tree| tree.take_sync(resources));
        Ok(trees)
    }

    /// Gives each site what kweave wrote for it in `sync/`. That directory may hold other things too.
    fn take_sync(&mut self, others: &mut Vec<Resource>) {
        let (root, sites) = (self.state.fleet.root(), &mut self.state.sites);
        for resource in others.extract_if(.., |resource| sync::site_of(resource, root).is_some()) {
            let id = sync::site_of(&resource, root).unwrap_or_default().to_owned();
            sites.entry(id).or_insert_with_key(|id| SiteState::new(id)).sync.push(resource);
        }
    }

    /// `others` are the resources that are in no package.
    fn new(
        resource: Resource,
        mut packages: Vec<(Area, Package)>,
        overlay: &Arc<Overlay>,
        others: &[Resource],
        report: &mut Report,
    ) -> Result<Self> {
        let root = path::directory(resource.file()).to_owned();
        let stored_ledger = ledger::place(&root, others).map(|place| &others[place]);
        stored_ledger.map(ledger::check_version).transpose()?;
        let with_state =
            packages.iter_mut().filter(|(area, _)| matches!(area, Area::Topologies | Area::Deployments));
        report.map(Vec::from_iter(with_state), |(_, package), _| annotations::read(package));
        let settings = Settings::of(&resource)?;
        let all = others.iter().chain(packages.iter().flat_map(|(_, package)| &package.resources));
        let policies = fleet::policies::find(&root, &settings.policies, all);
        let mut take = |wanted: Area| -> Vec<Package> {
            packages.extract_if(.., |(area, _)| *area == wanted).map(|(_, package)| package).collect()
        };
        let mut catalog = |area| {
            let mut catalog = Catalog::default();
            catalog.insert(take(area), overlay, report);
            catalog
        };
        let (templates, sites) = (catalog(Area::Templates), catalog(Area::Sites));
        let overrides: Vec<_> =
            take(Area::Overrides).into_iter().flat_map(|package| package.resources).collect();
        let fleet = Fleet {
            approval_files: settings
                .ship
                .as_ref()
                .map(|_| Approvals::find(&root, others.iter()))
                .transpose()?,
            choices: BTreeMap::new(),
            overlay: overlay.clone(),
            templates,
            sites,
            topologies: take(Area::Topologies)
                .into_iter()
                .map(|package| (package.id.clone(), package))
                .collect(),
            overrides: Overrides::new(&Area::Overrides.below(&resource), overrides.clone()),
            freezes: freeze::find(&root, others.iter())?,
            policies,
            settings,
            resource,
        };

        let ledger = stored_ledger.map(|found| ledger::read(found.root())).unwrap_or_default();
        let state = FleetState { fleet, sites: BTreeMap::new(), loose: Vec::new() };
        let mut tree = Self { state, ledger, overrides };
        let deployments = take(Area::Deployments);
        tree.sort_into_sites(
            deployments,
            take(Area::Clusters).into_iter().flat_map(|package| package.resources).collect(),
        );
        Conflicts::find(&root, others)?.mark(&mut tree.state);
        migration::migrate(&mut tree.state, stored_ledger, report)?;
        Ok(tree)
    }

    fn sort_into_sites(&mut self, deployments: Vec<Package>, objects: Vec<Resource>) {
        let FleetState { fleet, sites, loose } = &mut self.state;
        fn site<'s>(sites: &'s mut BTreeMap<String, SiteState>, id: &str) -> &'s mut SiteState {
            sites.entry(id.into()).or_insert_with(|| SiteState::new(id))
        }
        for package in deployments {
            site(sites, site_of(&package.id)).deployments.insert(package.id.clone(), package);
        }
        for (id, entry) in &self.ledger {
            entry.give_to(site(sites, id));
        }
        let clusters = fleet.directory_of(Area::Clusters, "");
        for object in objects {
            let file = path::below(&clusters, object.file()).unwrap_or_default();
            let is_known = |id: &&str| {
                sites.contains_key(*id) || fleet.sites.get(id).is_some() || fleet.freezes.contains_key(*id)
            };
            match Self::named_site(&object, file).or_else(|| path::ancestors(file).find(is_known)) {
                Some(id) => site(sites, id).objects.push(object.clone()),
                None => loose.push(object),
            }
        }
    }

    /// The site of an object's owners, if the object lies in that site. `file` is from `clusters/`.
    pub fn named_site<'o>(object: &'o Resource, file: &str) -> Option<&'o str> {
        let first_owner = object.annotation(DEPLOYMENT).ok()??.split(',').next()?;
        Some(path::directory(first_owner))
            .filter(|site| !site.is_empty() && path::below(site, file).is_some())
    }

    fn run(&mut self, others: &mut Vec<Resource>, options: &Options, report: &mut Report) -> Result<()> {
        let fleet = &self.state.fleet;
        if let Some(ship) = &fleet.settings.ship {
            let fault = if options.host.override_of(LEAVES_SHIPPED) != Some(true) {
                format!(
                    "what this fleet generates is kept on the branch {}, which a function cannot reach; run `kweave ship`",
                    ship.branch
                )
            } else if options.helm.is_some() || options.max_prune.is_some() {
                "with a shipped branch, a function's config cannot set `helm` or `maxPrune`; put it in the Fleet".into()
            } else {
                return Ok(());
            };
            return Err(fleet.resource.error(fault).at("spec.ship"));
        }
        in_memory::work_out(&mut self.state, options, report)?;
        let packages = self.state.sites.values_mut().flat_map(|site| site.deployments.values_mut());
        report.map(Vec::from_iter(packages), annotations::write);
        let ledger =
            self.state.sites.values().filter_map(|site| Some((site.id.clone(), Entry::of(site)?))).collect();
        if options.steps.schedules() {
            Conflicts::keep_unsettled(&self.state, others)?;
        }
        self.record(ledger, options, others, report)
    }

    /// Writes the topologies' states, and the ledger if the run has anything to put into it.
    pub fn record(
        &mut self,
        ledger: Ledger,
        options: &Options,
        others: &mut Vec<Resource>,
        report: &mut Report,
    ) -> Result<()> {
        let fleet = &mut self.state.fleet;
        if options.steps.places() {
            fleet.topologies.values_mut().try_for_each(|topology| annotations::write(topology, report))?;
        }
        let has_new_trial = || {
            ledger.iter().any(|(id, entry)| self.ledger.get(id).is_some_and(|old| old.trials != entry.trials))
        };
        if options.steps.schedules() || has_new_trial() {
            ledger::write(&ledger, fleet.root(), others)?;
        }
        Ok(())
    }

    /// Puts the fleet's packages back among `resources`.
    pub fn give_back(self, resources: &mut Vec<Resource>) {
        let FleetState { fleet, sites, loose } = self.state;
        resources.extend(
            fleet
                .templates
                .packages()
                .chain(fleet.sites.packages())
                .flat_map(|package| package.resources.iter().cloned()),
        );
        resources.extend(
            fleet.topologies.into_values().flat_map(|package| package.resources).chain(self.overrides),
        );
        let mut objects = loose;
        for site in sites.into_values() {
            resources.extend(site.deployments.into_values().flat_map(|package| package.resources));
            objects.extend(site.objects);
            resources.extend(site.sync);
        }
        resources.extend(objects);
    }
}

/// The resources of each of the layout's packages.
fn take_packages(layout: &Layout, resources: &mut Vec<Resource>, report: &mut Report) -> Vec<Vec<Resource>> {
    let mut contents = vec![Vec::new(); layout.packages.len()];
    for (index, resource) in std::mem::take(resources).into_iter().enumerate() {
        let Some(place) = layout.place(index) else {
            resources.push(resource);
            continue;
        };
        let package = &layout.packages[place];
        if matches!(package.area, Area::Clusters | Area::Overrides) || !package.id.is_empty() {
            contents[place].push(resource);
            continue;
        }
        if !resource.identity().is_kptfile() {
            let advice = format!("move it into a directory below {}/", package.path);
            report.add(resource.warning(format!("it is in no package, and has no effect; {advice}")));
        }
        resources.push(resource);
    }
    contents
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
