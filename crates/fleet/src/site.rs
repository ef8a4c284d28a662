//! The generated half of a fleet, site by site.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use nephio::Area;
use nephio::annotations::DEPLOYMENT;
use sdk::{Resource, Result, path};
use yaml::{Digest, Digester};

use crate::id::site_of;
use crate::model::Fleet;
use crate::objects::{Object, SHARED, digest_of_output, seal_of};
use crate::package::Package;
use crate::record::{Record, SiteRecord};
use crate::standing::Phase;
use crate::{hints, limits};

/// All that a store keeps for one site.
#[derive(Clone, Default)]
pub struct SiteState {
    pub id: String,
    /// By ID.
    pub deployments: BTreeMap<String, Package>,
    /// Everything in `clusters/<site id>/`, also what kweave did not write.
    pub objects: Vec<Resource>,
    /// What kweave wrote in `sync/<site id>/`.
    pub sync: Vec<Resource>,
    /// `None` for a site that there is nothing to say about.
    pub record: Option<SiteRecord>,
    /// The IDs of the deployments whose output has conflict markers. `objects` has our side of those.
    pub conflicted: BTreeSet<String>,
    /// Whether one of those conflicts is in `00-shared`.
    pub has_shared_conflict: bool,
    /// On a shipped branch, by name: a digest that is another after each change of a deployment's
    /// output. An approval names it, and so cannot be used twice.
    pub revisions: BTreeMap<String, Digest>,
    /// On a shipped branch: the IDs of the deployments whose output the next ship changes.
    pub ready: BTreeSet<String>,
}

/// An object that an earlier run wrote.
#[derive(Clone)]
pub struct Previous {
    pub resource: Resource,
    /// Joined by commas.
    pub owners: String,
    /// From its first owner's directory; `None` in `00-shared`.
    pub file: Option<String>,
    pub digest: Digest,
}

/// A site's objects, by who wrote them.
#[derive(Default)]
pub struct Outputs {
    pub ours: Vec<Previous>,
    pub foreign: Vec<Resource>,
}

impl Previous {
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.owners.split(',')
    }

    /// The same object, kept for `owner`.
    pub fn kept_for(&self, owner: &str) -> Object {
        let (file, resource) = (self.file.clone(), hints::without(&self.resource));
        Object { owner: owner.into(), file, resource, digest: self.digest, is_kept: true, is_respelt: false }
    }
}

impl Outputs {
    pub fn of<'o>(&'o self, owner: &'o str) -> impl Iterator<Item = &'o Previous> {
        self.ours.iter().filter(move |object| object.owners().any(|found| found == owner))
    }

    /// The digest of each owner's objects. One that has none is not listed.
    pub fn seals(&self) -> HashMap<&str, Digest> {
        let mut digests: HashMap<_, Vec<_>> = HashMap::default();
        for object in &self.ours {
            object.owners().for_each(|owner| digests.entry(owner).or_default().push(object.digest));
        }
        digests.into_iter().map(|(owner, digests)| (owner, seal_of(digests))).collect()
    }
}

impl SiteState {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Whether the site has nothing, and so no store need list it.
    pub fn is_empty(&self) -> bool {
        self.deployments.is_empty()
            && self.objects.is_empty()
            && self.sync.is_empty()
            && self.record.is_none()
    }

    pub fn record_of(&self, deployment: &str) -> Option<&Record> {
        self.record.as_ref()?.deployments.get(path::file_name(deployment))
    }

    pub fn records(&self) -> impl Iterator<Item = (String, &Record)> {
        let records = self.record.iter().flat_map(|record| &record.deployments);
        records.map(|(name, record)| (path::join(&self.id, name), record))
    }

    pub fn revision_of(&self, deployment: &str) -> Digest {
        self.revisions.get(path::file_name(deployment)).copied().unwrap_or_else(|| seal_of([]))
    }

    /// On a shipped branch: notes that a deployment gets the objects with this digest.
    pub fn note_change(&mut self, deployment: &str, seal: Digest) {
        let revision = Digester::default().digest(self.revision_of(deployment)).digest(seal).finish();
        self.revisions.insert(path::file_name(deployment).into(), revision);
        self.ready.insert(deployment.into());
    }

    /// The objects that are there for this deployment.
    pub fn objects_of(&self, deployment: &str, fleet: &Fleet) -> Result<Vec<&Resource>> {
        let (clusters, mut own) = (fleet.directory_of(Area::Clusters, ""), Vec::new());
        for object in &self.objects {
            let owners = self.owners(object, path::below(&clusters, object.file()).unwrap_or_default())?;
            own.extend(
                owners
                    .is_some_and(|owners| owners.split(',').any(|owner| owner == deployment))
                    .then_some(object),
            );
        }
        Ok(own)
    }

    pub fn outputs(&self, fleet: &Fleet) -> Result<Outputs> {
        let (clusters, mut outputs) = (fleet.directory_of(Area::Clusters, ""), Outputs::default());
        for resource in &self.objects {
            let from_clusters = path::below(&clusters, resource.file()).unwrap_or_default();
            let Some(owners) = self.owners(resource, from_clusters)? else {
                outputs.foreign.push(resource.clone());
                continue;
            };
            let file =
                path::below(owners.split(',').next().unwrap_or_default(), from_clusters).map(Into::into);
            let (resource, digest) = (resource.clone(), digest_of_output(resource));
            outputs.ours.push(Previous { resource, owners: owners.into(), file, digest });
        }
        Ok(outputs)
    }

    /// The IDs, joined by commas, of those that an object is there for. `file` is its path from
    /// `clusters/`. It is kweave's only if it lies where kweave would put it for them.
    pub fn owners<'o>(&self, object: &'o Resource, file: &str) -> Result<Option<Cow<'o, str>>> {
        let owners = object
            .annotation(DEPLOYMENT)?
            .map_or_else(|| self.unnamed_owners(object, file).into(), Cow::from);
        let first = owners.split(',').next().unwrap_or_default();
        let is_in_place = path::below(first, file).is_some()
            || path::below(&self.id, path::directory(file)) == Some(SHARED);
        Ok((path::directory(first) == self.id && is_in_place).then_some(owners))
    }

    /// An encrypted file cannot name its owners, and Git may merge that line out of another file.
    /// Such an object is still ours if the record lists its file, or its deployment has it there.
    fn unnamed_owners(&self, object: &Resource, file: &str) -> String {
        let listed =
            self.records().filter(|(_, record)| record.output.encrypted.iter().any(|own| own == file));
        let listed: Vec<_> = listed.map(|(id, _)| id).collect();
        if object.is_encrypted() && !listed.is_empty() {
            return listed.join(",");
        }
        let has_it = |package: &&Package| {
            let is_same = |own: &Resource| {
                Some(package.file_of(own)) == path::below(&package.id, file)
                    && (object.is_encrypted() || own.identity() == object.identity())
            };
            (object.is_encrypted() || self.record_of(&package.id).is_some())
                && package.resources.iter().any(is_same)
        };
        let package = path::ancestors(file).find_map(|id| self.deployments.get(id));
        package.filter(has_it).map(|package| package.id.clone()).unwrap_or_default()
    }

    /// The digest of every object that the cluster applies, with its file. A freeze records it.
    pub fn output_digest(&self, fleet: &Fleet) -> Digest {
        let directory = fleet.directory_of(Area::Clusters, &self.id);
        Digest::of_all(self.objects.iter().map(|object| {
            let file = path::below(&directory, object.file()).unwrap_or_default();
            Digester::default().text(file).digest(object.digest()).finish()
        }))
    }

    /// Whether the site is frozen, and a merge or a person has changed its output since.
    pub fn has_broken_freeze(&self, fleet: &Fleet) -> bool {
        let Some(freeze) = fleet.freezes.get(&self.id) else { return false };
        !self.conflicted.is_empty()
            || (!freeze.spec.is_rollback()
                && freeze.output.is_some_and(|frozen| frozen != self.output_digest(fleet)))
    }
}

/// A fleet with its generated half, for the commands that answer questions about it.
pub struct FleetState {
    pub fleet: Fleet,
    /// By the site's ID.
    pub sites: BTreeMap<String, SiteState>,
    /// What lies in `clusters/` and belongs to no site.
    pub loose: Vec<Resource>,
}

impl FleetState {
    pub fn site_of(&self, deployment: &str) -> Option<&SiteState> {
        self.sites.get(site_of(deployment))
    }

    pub fn deployment(&self, id: &str) -> Option<&Package> {
        self.site_of(id)?.deployments.get(id)
    }

    pub fn deployment_mut(&mut self, id: &str) -> Option<&mut Package> {
        self.sites.get_mut(site_of(id))?.deployments.get_mut(id)
    }

    pub fn deployments(&self) -> impl Iterator<Item = &Package> {
        self.sites.values().flat_map(|site| site.deployments.values())
    }

    pub fn deployments_of(&self, site: &str) -> impl Iterator<Item = &Package> + use<'_> {
        self.sites.get(site).into_iter().flat_map(|site| site.deployments.values())
    }

    pub fn record_of(&self, deployment: &str) -> Option<&Record> {
        self.site_of(deployment)?.record_of(deployment)
    }

    /// The template that a deployment's output came from, as its Template spelt it.
    pub fn scheduled_template(&self, deployment: &str) -> Option<&str> {
        self.record_of(deployment)?.output.template.as_deref()
    }

    /// Adds a shell for each deployment that is gone, and whose output is held on its cluster.
    pub fn add_leaving(&mut self) -> Result<()> {
        for site in self.sites.values_mut() {
            let held = site.records().filter(|(_, record)| record.phase == Some(Phase::Held));
            for (id, record) in Vec::from_iter(held.map(|(id, record)| (id, record.clone()))) {
                if site.deployments.contains_key(&id) {
                    continue;
                }
                let mut shell =
                    Package::new(id.clone(), self.fleet.directory_of(Area::Deployments, &id), Vec::new());
                shell.set_spec(&[("templateId", record.output.template.as_deref())])?;
                // Nothing is left for a person to do about it, but to take away what needs it.
                (shell.state.is_prepared, shell.state.approval.is_given) = (true, true);
                site.deployments.insert(id, shell);
            }
        }
        Ok(())
    }

    /// Takes out the deployments that go once their removal, or a parent's, is approved.
    pub fn assume_removals(&mut self) -> Vec<Package> {
        let is_marked = |package: &Package| package.state.is_removed && !self.fleet.is_frozen(&package.id);
        let parent = |child: &&Package| self.deployment(child.state.parent_deployment()?);
        let leaves = |package: &&Package| {
            // A hand edit can make the records a cycle.
            let mut parents =
                std::iter::successors(parent(package), parent).take(limits::PLACEMENT_DEPTH.get());
            is_marked(package)
                || (package.is_as_generated() && !self.fleet.is_frozen(&package.id) && parents.any(is_marked))
        };
        let leaving: foldhash::HashSet<_> =
            self.deployments().filter(leaves).map(|found| found.id.clone()).collect();
        let taken = self
            .sites
            .values_mut()
            .flat_map(|site| site.deployments.extract_if(.., |id, _| leaving.contains(id)));
        taken.map(|(_, package)| package).collect()
    }

    /// Adds a deployment, in the place of any that has its ID.
    pub fn put(&mut self, package: Package) {
        let id = site_of(&package.id);
        self.sites
            .entry(id.into())
            .or_insert_with(|| SiteState::new(id))
            .deployments
            .insert(package.id.clone(), package);
    }
}
