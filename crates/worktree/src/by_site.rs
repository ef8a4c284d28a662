//! Renders a fleet with one site's files in memory at a time.
//!
//! This is what the fleet's functions do, through the same engine, but they need every resource at
//! once. It serves the ordinary case: one fleet, in the present format, without Kptfiles or conflicts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use directory::{Directory, FileChange, Files, Listing};
use fleet::{Fleet, Options, Package, SiteState, Store, Worked, site_of};
use foldhash::{HashMap, HashSet};
use nephio::kinds::METADATA_GROUP;
use nephio::{Area, Kinds, Layout};
use sdk::{BuiltIn, Config, Finding, Report, Resource, Result, path, read_file};
use store::ledger::{self, Entry, Ledger};
use store::{Census, Tree, annotations, migration};

use crate::{placeholders, unread};

/// Where the Fleet resource must be for a render to go by site.
const FLEET_FILE: &str = "fleet.yaml";

pub struct Rendered {
    /// By path.
    pub changes: Vec<FileChange>,
    pub before: Census,
    pub after: Census,
}

fn is_generated(file: &str) -> bool {
    [Area::Deployments, Area::Clusters].iter().any(|area| path::below(area.directory(), file).is_some())
}

/// `metadata` is the function that writes the metadata index. The render has failed if the report has
/// errors afterwards. `None` for a directory that must be read whole, and then the report is unchanged.
pub fn render_by_site(
    directory: &Directory,
    options: &Options,
    metadata: BuiltIn,
    report: &mut Report,
) -> anyhow::Result<Option<Rendered>> {
    // A fleet with a shipped branch is turned away below, and this spares reading it twice.
    let is_in_tree = read_file(directory.root().join(FLEET_FILE))
        .is_ok_and(|bytes| !bytes.windows(6).any(|word| word == b" ship:"));
    if !is_in_tree || directory.root().join("Kptfile").exists() {
        return Ok(None);
    }
    let mut found = report.branch();
    let (listing, files, mut resources) =
        directory.read(&|_| true, &|file| !is_generated(file), &mut found)?;
    let is_alone =
        matches!(Layout::fleets_among(&resources)[..], [only] if resources[only].file() == FLEET_FILE);
    let has_kptfile = listing.files.iter().any(|file| path::file_name(file) == "Kptfile");
    unread::check(listing.unread.iter().chain(&files.unread), &resources, &listing, &mut found);
    unread::check_sparse(&resources, directory.root(), &mut found)?;
    // The whole read reports faults in its own way.
    if !is_alone || has_kptfile || !files.conflicts.is_empty() || found.has_errors() {
        return Ok(None);
    }
    let mut before = resources.clone();
    let Some(mut tree) = Tree::take_all(&mut resources, &mut found).ok().and_then(|mut trees| trees.pop())
    else {
        return Ok(None);
    };
    let stored_ledger = ledger::place("", &resources).map(|place| &resources[place]);
    let sites = tree.state.sites.values_mut().filter(|site| !site.sync.is_empty());
    let sync = sites.map(|site| (site.id.clone(), std::mem::take(&mut site.sync))).collect();
    let fleet = &mut tree.state.fleet;
    let is_ordinary = fleet.settings.ship.is_none() && !migration::may_be_old(fleet, stored_ledger);
    let Some(disk) = OnDisk::new(&listing, &tree.ledger, &sync, fleet).filter(|_| is_ordinary) else {
        return Ok(None);
    };
    let outcome = fleet::run(fleet, &disk, options, &mut found);
    if disk.is_unusual.into_inner() {
        return Ok(None);
    }
    let sites = found.check(outcome).map(|(_, sites)| sites).unwrap_or_default();
    report.append(found);

    let (mut changes, mut new_ledger, mut summary) = (Vec::new(), Ledger::new(), Vec::new());
    for site in sites {
        changes.extend(site.changes);
        new_ledger.extend(site.entry.map(|entry| (site.id, entry)));
        before.extend(site.before);
        summary.extend(site.after);
        resources.extend(site.sync);
    }
    if report.has_errors() {
        return Ok(Some(Rendered {
            changes: Vec::new(),
            before: Census::default(),
            after: Census::default(),
        }));
    }
    tree.record(new_ledger, options, &mut resources, report)?;
    tree.give_back(&mut resources);
    resources.extend(summary);
    metadata.call(&Config::default(), &mut resources, options.host, report);
    report.drop_repeats();

    let (before, after) = (Census::among(&before), Census::among(&resources));
    resources.retain(|resource| !is_generated(resource.file()));
    report.findings.extend(resources.iter_mut().filter_map(Resource::take_refusal));
    changes.extend(files.changes(&resources, &|file| listing.check_room(file), report));
    placeholders::add(&mut changes, &resources, &before, &listing);
    Ok(Some(Rendered { changes, before, after }))
}

/// By the site's ID: what kweave wrote for it in `sync/`.
type SyncFiles = BTreeMap<String, Vec<Resource>>;

struct OnDisk<'a> {
    listing: &'a Listing,
    ledger: &'a Ledger,
    sync: &'a SyncFiles,
    /// By the site's ID: the paths of its files in `deployments/` and `clusters/`.
    files: HashMap<&'a str, Vec<&'a str>>,
    deployments: BTreeSet<&'a str>,
    /// Set when a site turns out to need the whole read.
    is_unusual: AtomicBool,
}

/// What is kept of a site once it is worked out.
struct Outcome {
    id: String,
    changes: Vec<FileChange>,
    entry: Option<Entry>,
    /// Its deployments' Deployment resources as they were read.
    before: Vec<Resource>,
    /// Those as they are to be, with the resources that the metadata index is made from.
    after: Vec<Resource>,
    sync: Vec<Resource>,
}

impl<'a> OnDisk<'a> {
    /// `None` if the paths alone do not say which site each file belongs to.
    fn new(listing: &'a Listing, ledger: &'a Ledger, sync: &'a SyncFiles, fleet: &Fleet) -> Option<Self> {
        let in_area = |area: Area| {
            listing
                .files
                .iter()
                .filter_map(move |file| Some((file.as_str(), path::below(area.directory(), file)?)))
        };
        let occupied: HashSet<_> = in_area(Area::Deployments).map(|(_, own)| path::directory(own)).collect();
        let mut files: HashMap<_, Vec<_>> =
            ledger.keys().chain(sync.keys()).map(|site| (site.as_str(), Vec::new())).collect();
        let mut deployments = BTreeSet::new();
        for (file, own) in in_area(Area::Deployments) {
            let id = path::ancestors(own)
                .filter(|directory| occupied.contains(directory))
                .last()
                .filter(|id| !id.is_empty())?;
            deployments.insert(id);
            files.entry(site_of(id)).or_default().push(file);
        }
        for (file, own) in in_area(Area::Clusters) {
            let is_known = |id: &&str| {
                files.contains_key(id) || fleet.sites.get(id).is_some() || fleet.freezes.contains_key(*id)
            };
            let site = path::ancestors(own).find(is_known)?;
            files.entry(site).or_default().push(file);
        }
        Some(Self { listing, ledger, sync, files, deployments, is_unusual: AtomicBool::new(false) })
    }

    /// `None` if the resources are not laid out as their paths suggested, or are of an older format.
    fn sort(&self, id: &str, resources: Vec<Resource>) -> Result<Option<SiteState>> {
        let (mut site, mut packages) = (SiteState::new(id), BTreeMap::<_, Vec<_>>::new());
        for resource in resources {
            if let Some(own) = path::below(Area::Deployments.directory(), resource.file()) {
                let deployment = path::ancestors(own).find_map(|directory| self.deployments.get(directory));
                packages.entry(deployment.copied().unwrap_or_default()).or_default().push(resource);
                continue;
            }
            let own = path::below(Area::Clusters.directory(), resource.file()).unwrap_or_default();
            if Tree::named_site(&resource, own).is_some_and(|named| named != id) {
                return Ok(None);
            }
            site.objects.push(resource);
        }
        site.objects.sort_by(|first, second| first.position().cmp(&second.position()));
        for (deployment, mut resources) in packages {
            resources.sort_by(|first, second| first.position().cmp(&second.position()));
            let mut package = Package::new(
                deployment.into(),
                path::join(Area::Deployments.directory(), deployment),
                resources,
            );
            let is_topmost =
                package.resources.iter().any(|resource| !package.file_of(resource).contains('/'));
            if !is_topmost || migration::has_old_records(&package) {
                return Ok(None);
            }
            annotations::read(&mut package)?;
            site.deployments.insert(package.id.clone(), package);
        }
        site.sync = self.sync.get(id).cloned().unwrap_or_default();
        self.ledger.get(id).into_iter().for_each(|entry| entry.give_to(&mut site));
        Ok(Some(site))
    }
}

impl Store for OnDisk<'_> {
    type Loaded = (Files, Vec<Resource>);
    type Outcome = Outcome;

    fn sites(&self) -> Vec<&str> {
        self.files.keys().copied().collect()
    }

    fn deployments(&self) -> BTreeSet<&str> {
        self.deployments.clone()
    }

    fn parents(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }

    fn wants(&self, _: &str, _: &fleet::Plan, _: &Fleet) -> bool {
        !self.is_unusual.load(Relaxed)
    }

    fn load(&self, id: &str, _: &Fleet) -> Result<(SiteState, Self::Loaded)> {
        let mut found = Report::default();
        let (files, resources) = Files::read(
            self.files.get(id).map_or(&[], Vec::as_slice),
            &|file| read_file(self.listing.root().join(file)),
            &mut found,
        );
        let is_plain = found.findings.is_empty() && files.conflicts.is_empty() && files.unread.is_empty();
        let states = resources
            .iter()
            .filter(|resource| resource.identity().is_deployment_resource())
            .cloned()
            .collect();
        // A merge can repeat an annotation, which the whole read mends.
        match self.sort(id, resources).ok().flatten() {
            Some(site) if is_plain => Ok((site, (files, states))),
            _ => {
                self.is_unusual.store(true, Relaxed);
                Err(Finding::error(format!("the site {id} needs the whole fleet to be read")))
            }
        }
    }

    fn finish(
        &self,
        Worked { mut site, .. }: Worked,
        (files, before): Self::Loaded,
        report: &mut Report,
    ) -> Result<Outcome> {
        site.deployments.values_mut().try_for_each(|package| annotations::write(package, report))?;
        let entry = Entry::of(&site);
        let mut resources: Vec<_> =
            site.deployments.into_values().flat_map(|package| package.resources).collect();
        let is_summary = |resource: &&Resource| {
            resource.identity().is_deployment_resource() || resource.identity().group() == METADATA_GROUP
        };
        resources.extend(site.objects);
        report.findings.extend(resources.iter_mut().filter_map(Resource::take_refusal));
        let after = resources.iter().filter(is_summary).cloned().collect();
        Ok(Outcome {
            id: site.id,
            changes: files.changes(&resources, &|file| self.listing.check_room(file), report),
            entry,
            before,
            after,
            sync: site.sync,
        })
    }
}
