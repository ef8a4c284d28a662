//! A fleet as one commit of its shipped branch has it.

use std::collections::BTreeMap;

use directory::Files;
use fleet::place::MARK_KIND;
use fleet::record::{self, Record};
use fleet::{Fleet, Package, SiteState, follow, sync};
use foldhash::HashMap;
use git::Entry;
use nephio::Area;
use nephio::annotations::APPROVE;
use sdk::{Finding, GROUP, Report, Resource, Result, path};
use yaml::{Digest, Digester};

use crate::branch::Branch;
use crate::commit::Commit;
use crate::format::{self, FleetRecord, IndexEntry, Shard, SiteRecord};

/// Stands for the Placement of a deployment that a person wrote, and has deleted.
const NO_PLACEMENT: &str = "by-hand";

pub struct Stored<'b> {
    pub branch: &'b Branch,
    pub commit: Commit,
    pub(crate) record: FleetRecord,
    /// By the file's name.
    pub(crate) shards: HashMap<String, Shard>,
}

/// The files of a directory, by their paths among the fleet's resources.
#[derive(Clone, Default)]
pub struct Blobs {
    /// Those that can hold resources, and the placeholder.
    pub read: BTreeMap<String, Vec<u8>>,
    pub others: Vec<String>,
}

pub fn git_fault(error: git::Error) -> Finding {
    Finding::error(error.to_string())
}

impl Blobs {
    pub fn resource_files(&self) -> impl Iterator<Item = &str> {
        self.read.keys().map(String::as_str).filter(|file| path::is_resource_file(file))
    }

    /// Makes the changes that leave the files, which were parsed as `files`, with these resources.
    pub fn write(&mut self, files: &Files, resources: &[Resource], report: &mut Report) {
        let check_room = |file: &str| {
            let is_in_the_way = |other: &&String| {
                *other == file || path::below(other, file).is_some() || path::below(file, other).is_some()
            };
            let obstacle = self.others.iter().chain(self.read.keys()).find(is_in_the_way);
            obstacle.map_or(Ok(()), |other| {
                Err(Finding::error(format!("it would be written, but the branch has {other} in its way")))
            })
        };
        for change in files.changes(resources, &check_room, report) {
            match change.new {
                Some(bytes) => self.read.insert(change.path, bytes),
                None => self.read.remove(&change.path),
            };
        }
    }

    pub fn parse(&self, branch: &Branch) -> Result<(Files, Vec<Resource>)> {
        let mut found = Report::default();
        let (files, resources) = Files::read(
            &Vec::from_iter(self.resource_files()),
            &|file| Ok(self.read[file].clone()),
            &mut found,
        );
        let conflict = files.conflicts.first().map(|conflict| conflict.error("resolve it"));
        match found.errors().next().cloned().or(conflict) {
            Some(error) => Err(error.during(format!("on the branch {}", branch.name))),
            None => Ok((files, resources)),
        }
    }
}

impl<'b> Stored<'b> {
    /// Reads the fleet's record and the index.
    pub fn open(branch: &'b Branch, commit: Commit) -> Result<Self> {
        let mut stored = Self::without_index(branch, commit)?;
        let files = branch
            .objects
            .files(&stored.commit.tree, &branch.own(format::INDEX_DIRECTORY))
            .map_err(git_fault)?;
        let contents = branch
            .objects
            .read(&Vec::from_iter(files.iter().map(|(_, entry)| entry.id.as_str())))
            .map_err(git_fault)?;
        let shards = yaml::parallel::map(files.into_iter().zip(contents), |((name, _), bytes)| {
            let shard = format::decode(bytes)
                .map_err(|error| stored.damage(&path::join(format::INDEX_DIRECTORY, &name), error));
            shard.map(|shard: Shard| (name, shard))
        });
        stored.shards = shards.into_iter().collect::<Result<_>>()?;
        let (count, expected) = (stored.site_ids().count(), stored.record.sites);
        if count != expected {
            return Err(stored.damage(
                format::INDEX_DIRECTORY,
                format!("it lists {count} sites, and should list {expected}").into(),
            ));
        }
        Ok(stored)
    }

    /// For a caller that asks only about sites that it names.
    pub fn without_index(branch: &'b Branch, commit: Commit) -> Result<Self> {
        let mut stored = Self { branch, commit, record: FleetRecord::default(), shards: HashMap::default() };
        let missing =
            || "it is missing; if the fleet has moved to another directory, move it back".to_owned().into();
        let record = stored.file(format::FLEET_FILE)?.ok_or_else(missing).and_then(format::decode_fleet);
        stored.record = record.map_err(|error| stored.damage(format::FLEET_FILE, error))?;
        Ok(stored)
    }

    fn damage(&self, file: &str, error: Finding) -> Finding {
        let (name, commit, file) = (&self.branch.name, self.commit.short(), self.branch.own(file));
        Finding::error(format!(
            "the record {file} on the branch {name}, at {commit}, cannot be used: {error}"
        ))
    }

    fn entry(&self, file: &str) -> Result<Option<Entry>> {
        self.branch.objects.find(&self.commit.tree, &self.branch.own(file)).map_err(git_fault)
    }

    fn file(&self, file: &str) -> Result<Option<Vec<u8>>> {
        let Some(entry) = self.entry(file)? else { return Ok(None) };
        Ok(self.branch.objects.read(&[&entry.id]).map_err(git_fault)?.pop())
    }

    pub fn site_ids(&self) -> impl Iterator<Item = &str> {
        self.shards.values().flat_map(Shard::keys).map(String::as_str)
    }

    pub(crate) fn index_entry(&self, site: &str) -> Option<&IndexEntry> {
        self.shards.get(&format::shard_of(site))?.get(site)
    }

    pub(crate) fn site_record(&self, site: &str) -> Result<Option<SiteRecord>> {
        let file = format::site_file(site);
        self.file(&file)?.map(format::decode).transpose().map_err(|error| self.damage(&file, error))
    }

    /// Whether the site's deployment of this name has an output, or with `None` whether any has.
    pub fn has_output(&self, site: &str, name: Option<&str>) -> Result<bool> {
        let deployments = self.site_record(site)?.unwrap_or_default().deployments;
        Ok(deployments
            .iter()
            .any(|(own, record)| name.is_none_or(|name| name == own) && record.output.is_some()))
    }

    /// Whether the site has ever had an output for a deployment of this name, or with `None` for any.
    pub fn has_had(&self, site: &str, name: Option<&str>) -> Result<bool> {
        let record = if path::confined(site).is_ok_and(|clean| clean == site) {
            self.site_record(site)?
        } else {
            None
        };
        Ok(record.is_some_and(|record| name.is_none_or(|name| record.deployments.contains_key(name))))
    }

    /// A damaged record can be overwritten, but not one that a newer kweave wrote.
    pub(crate) fn refuse_newer(branch: &'b Branch, commit: &Commit) -> Result<()> {
        let stored = Self {
            branch,
            commit: commit.clone(),
            record: FleetRecord::default(),
            shards: HashMap::default(),
        };
        stored
            .file(format::FLEET_FILE)?
            .map_or(Ok(()), format::refuse_newer)
            .map_err(|error| stored.damage(format::FLEET_FILE, error))
    }

    /// The files below a directory of the fleet, with paths that begin with `shown_as`.
    fn blobs(branch: &Branch, tree: &str, directory: &str, shown_as: &str) -> Result<Blobs> {
        let objects = &branch.objects;
        let files = objects.files(tree, &branch.own(directory)).map_err(git_fault)?;
        let (wanted, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|(file, entry)| {
            entry.is_regular_file() && (path::is_resource_file(file) || file == worktree::placeholders::FILE)
        });
        let contents = objects
            .read(&Vec::from_iter(wanted.iter().map(|(_, entry)| entry.id.as_str())))
            .map_err(git_fault)?;
        let shown = |(file, _): (String, Entry)| path::join(&path::join(&branch.root, shown_as), &file);
        Ok(Blobs {
            read: wanted.into_iter().map(shown).zip(contents).collect(),
            others: others.into_iter().map(shown).collect(),
        })
    }

    /// The files in a directory below `clusters/`: a site's, or a deployment's.
    pub(crate) fn cluster_files(&self, id: &str) -> Result<Blobs> {
        Self::cluster_files_in(self.branch, &self.commit.tree, id)
    }

    pub(crate) fn cluster_files_in(branch: &Branch, tree: &str, id: &str) -> Result<Blobs> {
        let directory = path::join(Area::Clusters.directory(), id);
        Self::blobs(branch, tree, &directory, &directory)
    }

    pub(crate) fn has_sync(&self) -> Result<bool> {
        Ok(self.entry(sync::DIRECTORY)?.is_some())
    }

    /// The files in a site's directory below `sync/`.
    pub(crate) fn sync_files(&self, site: &str) -> Result<Blobs> {
        let directory = path::join(sync::DIRECTORY, site);
        Self::blobs(self.branch, &self.commit.tree, &directory, &directory)
    }

    /// The files of all provisioned sites, as if they lay in `sites/`.
    pub(crate) fn provisioned_files(&self) -> Result<Blobs> {
        Self::blobs(self.branch, &self.commit.tree, format::PROVISIONED_DIRECTORY, Area::Sites.directory())
    }

    /// Stands for all that the branch has of a site. A request to forget the site names it, and so is used once.
    pub fn site_digest(&self, site: &str) -> Result<Digest> {
        let mut digester = Digester::default();
        for file in [
            path::join(Area::Clusters.directory(), site),
            format::site_file(site),
            path::join(format::PROVISIONED_DIRECTORY, site),
        ] {
            digester.text(&self.entry(&file)?.map(|entry| entry.id).unwrap_or_default());
        }
        Ok(digester.finish())
    }

    /// Whether a file in `approvals/` asks to forget the site as it is now.
    pub(crate) fn is_to_forget(&self, site: &str, fleet: &Fleet) -> Result<bool> {
        let named = fleet.approval_files.as_ref().map_or(&[][..], |approvals| approvals.forgetting(site));
        Ok(!named.is_empty() && named.contains(&self.site_digest(site)?.to_string()))
    }

    /// Gives the fleet what the branch remembers for it: its Sites' choices, and its provisioned sites.
    pub fn complete(&self, fleet: &mut Fleet) -> Result<()> {
        fleet.choices = self.record.choices.clone();
        let (_, resources) = self.provisioned_files()?.parse(self.branch)?;
        let area = fleet.directory_of(Area::Sites, "");
        let marks = resources.iter().filter(|resource| resource.is(GROUP, MARK_KIND));
        let mut sites: BTreeMap<_, _> =
            marks.map(|mark| (path::directory(mark.file()).to_owned(), Vec::new())).collect();
        for resource in resources {
            let directory = path::ancestors(resource.file())
                .find(|directory| sites.contains_key(*directory))
                .map(String::from);
            let stray = || {
                self.damage(
                    format::PROVISIONED_DIRECTORY,
                    format!("{} is in no provisioned site", resource.file()).into(),
                )
            };
            sites.entry(directory.ok_or_else(stray)?).or_default().push(resource);
        }
        let mut packages = Vec::new();
        for (directory, resources) in sites {
            let id = path::below(&area, &directory).unwrap_or_default().to_owned();
            // A site of that ID in the source takes its place.
            if fleet.sites.get(&id).is_none() && !self.is_to_forget(&id, fleet)? {
                packages.push(Package::new(id, directory, resources));
            }
        }
        if !packages.is_empty() {
            fleet.sites.insert(packages, &fleet.overlay, &mut Report::default());
        }
        Ok(())
    }

    /// A site as it was shipped. Its deployments are shells, since the branch keeps only their output.
    pub fn site(&self, id: &str, fleet: &Fleet) -> Result<SiteState> {
        let (_, objects) = self.cluster_files(id)?.parse(self.branch)?;
        self.state_of(id, self.site_record(id)?.as_ref(), objects, fleet)
    }

    pub(crate) fn state_of(
        &self,
        id: &str,
        record: Option<&SiteRecord>,
        objects: Vec<Resource>,
        fleet: &Fleet,
    ) -> Result<SiteState> {
        let mut site = SiteState { objects, ..SiteState::new(id) };
        let Some(record) = record else {
            let has_ours = !site.objects.is_empty() && !site.outputs(fleet)?.ours.is_empty();
            let lost = || {
                self.damage(
                    &format::site_file(id),
                    "it is missing, although the site has an output".to_owned().into(),
                )
            };
            return if has_ours { Err(lost()) } else { Ok(site) };
        };
        let mut records = record::SiteRecord::default();
        for (name, deployment) in &record.deployments {
            site.revisions.extend(deployment.revision.map(|revision| (name.clone(), revision.0)));
            let Some(output) = &deployment.output else { continue };
            let deployment = path::join(id, name);
            let (placement, directory) = (
                output.placement.as_deref().unwrap_or(NO_PLACEMENT),
                fleet.directory_of(Area::Deployments, &deployment),
            );
            let mut shell = follow::shell(&deployment, placement, output.template.as_deref(), directory)?;
            shell
                .resources
                .iter_mut()
                .try_for_each(|resource| resource.annotate(&[(APPROVE.key, output.approve.as_deref())]))?;
            site.deployments.insert(deployment, shell);
            let phase = Some(fleet::standing::Phase::Scheduled);
            records.deployments.insert(
                name.clone(),
                Record { phase, output: Box::new(output.to_output()), ..Record::default() },
            );
        }
        site.record = Some(records);
        Ok(site)
    }
}
