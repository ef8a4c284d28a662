//! Runs the engine on a fleet whose generated half is on a shipped branch.

use std::collections::{BTreeMap, BTreeSet};

use directory::{FileChange, Files};
use fleet::objects::images_of;
use fleet::schedule::Proposal;
use fleet::standing::Phase;
use fleet::topology::states_topology;
use fleet::{Fleet, FleetState, Options, Plan, SiteState, Store, Worked, sync};
use git::{Content, Import};
use nephio::{Area, SyncTool};
use sdk::{Host, Report, Resource, Result, path};
use worktree::placeholders;
use yaml::{Digest, Digester};

use crate::format::{self, Hex, IndexEntry, SiteRecord};
use crate::message::{Change, ImageChange, Shipped};
use crate::rollback::{self, Restoring};
use crate::stored::{Blobs, Stored, git_fault};
use crate::{inputs, programs, remembered};

/// Says whether the site with this ID is of interest.
pub type Wanted<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// What is kept of each site's files.
#[derive(Clone, Copy)]
pub enum Keep<'a> {
    /// They are written to Git as the run goes.
    InGit(&'a Import),
    Changes,
    /// The site before and after, in memory.
    States,
}

pub struct Work<'a> {
    pub stored: &'a Stored<'a>,
    pub keep: Keep<'a>,
    pub wanted: Wanted<'a>,
    /// The digest of the programs that may run. Without one, no site's inputs are known.
    pub programs: Option<Digest>,
    /// Whether a site whose inputs are as recorded is passed over.
    pub skips: bool,
}

pub struct SiteResult {
    pub id: String,
    pub entry: IndexEntry,
    /// With paths on the branch.
    pub edits: Vec<(String, Content)>,
    /// With paths among the fleet's resources.
    pub changes: Vec<FileChange>,
    pub shipped: Vec<Shipped>,
    pub failed: usize,
    pub has_broken_freeze: bool,
    pub states: Option<Box<States>>,
}

pub struct States {
    /// As it was shipped.
    pub before: SiteState,
    pub after: SiteState,
    pub proposals: Vec<Proposal>,
}

impl Work<'_> {
    /// `written` is the fleet as the source has it. It has failed if the report has errors afterwards.
    pub fn run(
        &self,
        written: &mut FleetState,
        options: &Options,
        report: &mut Report,
    ) -> Result<(Plan, Vec<SiteResult>)> {
        refuse_generated_files(written)?;
        self.stored.complete(&mut written.fleet)?;
        let with_policy = |digest, policy: &sdk::Resource| {
            Digester::default().digest(digest).digest(policy.digest()).finish()
        };
        let fleet_digest = written.fleet.policies.iter().fold(written.fleet.resource.digest(), with_policy);
        let shared =
            self.programs.map(|programs| Digester::default().digest(programs).digest(fleet_digest).finish());
        let store = OnBranch {
            work: self,
            shared,
            written: &written.sites,
            has_sync: self.stored.has_sync()?,
            host: options.host,
        };
        fleet::run(&mut written.fleet, &store, options, report)
    }
}

/// A merge of an older branch can bring these back. They would have no effect, and look as if they had.
fn refuse_generated_files(written: &FleetState) -> Result<()> {
    let placed = written
        .deployments()
        .filter(|package| package.state.is_placed())
        .filter_map(|package| package.deployment_resource());
    let objects =
        written.sites.values().flat_map(|site| site.objects.iter().chain(&site.sync)).chain(&written.loose);
    let Some(generated) = placed.chain(objects).next() else { return Ok(()) };
    Err(generated.error(
        "with a shipped branch, the source has no clusters/, no sync/ and no generated deployments; delete them, or move a fleet \
         that was rendered in the tree with `kweave ship --init`",
    ))
}

struct OnBranch<'a> {
    work: &'a Work<'a>,
    /// The digest of the inputs that count for all sites: the programs, the Fleet and its policies.
    shared: Option<Digest>,
    /// The hand-written deployments, by site.
    written: &'a BTreeMap<String, SiteState>,
    /// Whether the branch has a `sync/` for this fleet.
    has_sync: bool,
    host: &'a Host,
}

pub struct Loaded {
    /// As they were shipped.
    shipped: (Blobs, Option<SiteRecord>),
    /// The same after a rollback, if this run carries one out.
    restored: Option<(Blobs, SiteRecord)>,
    files: Files,
    sync: SyncDirectory,
    /// The site that the engine was given.
    given: SiteState,
}

impl OnBranch<'_> {
    fn inputs_of(&self, site: &str, plan: &Plan, fleet: &Fleet) -> Option<Hex> {
        Some(Hex(inputs::of_site(site, self.shared?, self.written.get(site), plan, fleet)))
    }
}

impl Store for OnBranch<'_> {
    type Loaded = Loaded;
    type Outcome = SiteResult;

    fn sites(&self) -> Vec<&str> {
        self.work.stored.site_ids().chain(self.written.keys().map(String::as_str)).collect()
    }

    fn deployments(&self) -> BTreeSet<&str> {
        self.written.values().flat_map(|site| site.deployments.keys()).map(String::as_str).collect()
    }

    fn parents(&self) -> BTreeSet<String> {
        let recorded = self
            .work
            .stored
            .shards
            .values()
            .flat_map(|shard| shard.values())
            .flat_map(|entry| &entry.parents);
        let written = self
            .written
            .values()
            .flat_map(|site| site.deployments.values())
            .filter(|package| states_topology(package));
        recorded.chain(written.map(|package| &package.id)).cloned().collect()
    }

    fn wants(&self, site: &str, plan: &Plan, fleet: &Fleet) -> bool {
        let recorded = || self.work.stored.index_entry(site).and_then(|entry| entry.inputs);
        let is_as_recorded =
            || recorded().is_some_and(|recorded| self.inputs_of(site, plan, fleet) == Some(recorded));
        (self.work.wanted)(site) && !(self.work.skips && is_as_recorded())
    }

    fn load(&self, id: &str, fleet: &Fleet) -> Result<(SiteState, Loaded)> {
        let stored = self.work.stored;
        let shipped = (stored.cluster_files(id)?, stored.site_record(id)?);
        let (mut restored, mut changed) = (None, BTreeSet::new());
        let done = shipped.1.as_ref().and_then(|record| record.restored);
        if let Some(freeze) = fleet
            .freezes
            .get(id)
            .filter(|freeze| freeze.spec.is_rollback() && rollback::digest_of(&freeze.spec) != done)
        {
            let mut restoring = Restoring {
                id,
                blobs: shipped.0.clone(),
                record: shipped.1.clone().unwrap_or_default(),
                changed,
            };
            restoring.carry_out(freeze, stored, fleet)?;
            (restored, changed) = (Some((restoring.blobs, restoring.record)), restoring.changed);
        }
        let (blobs, record) = restored
            .as_ref()
            .map_or((&shipped.0, shipped.1.as_ref()), |(blobs, record)| (blobs, Some(record)));
        let (files, objects) = blobs.parse(stored.branch)?;
        let mut site = SiteState { ready: changed, ..stored.state_of(id, record, objects, fleet)? };
        for mut package in
            self.written.get(id).into_iter().flat_map(|site| site.deployments.values().cloned())
        {
            // Only the files in `approvals/` approve.
            package.state.approval = Default::default();
            site.deployments.insert(package.id.clone(), package);
        }
        let sync = if self.has_sync {
            SyncDirectory::load(&mut site, stored, fleet)?
        } else {
            SyncDirectory::default()
        };
        Ok((site.clone(), Loaded { shipped, restored, files, sync, given: site }))
    }

    fn finish(&self, worked: Worked, loaded: Loaded, report: &mut Report) -> Result<SiteResult> {
        let Worked { mut site, proposals, plan, fleet } = worked;
        let (stored, old_record) = (self.work.stored, loaded.shipped.1.clone().unwrap_or_default());
        let given_record = loaded.restored.as_ref().map_or(&old_record, |(_, record)| record);
        let mut record = remembered::of_site(&site, given_record, &proposals, fleet)?;
        record.restored = fleet.freezes.get(&site.id).and_then(|freeze| rollback::digest_of(&freeze.spec));
        let before = match &loaded.restored {
            Some(_) => stored.state_of(
                &site.id,
                Some(&old_record),
                loaded.shipped.0.parse(stored.branch)?.1,
                fleet,
            )?,
            None => loaded.given.clone(),
        };
        // The engine has not seen which objects the rollback moved.
        if loaded.restored.is_some() {
            sync::update(&mut site, &before.objects, fleet, self.host, &mut Report::default())?;
        }

        let mut result = self.counted(&site, plan, fleet);
        if let Keep::States = self.work.keep {
            result.states = Some(Box::new(States { before, after: site, proposals }));
            return Ok(result);
        }
        result.shipped = shipped(&before, &site, &old_record, &record, fleet)?;
        result.changes = self.changes(&site, loaded, fleet, report)?;
        // A site that has only a schedule plugin's objects needs a record too.
        if record != old_record || (before.record.is_none() && !site.ready.is_empty()) {
            let path = path::join(fleet.root(), &format::site_file(&site.id));
            let old = before.record.is_some().then(|| format::encode(&old_record)).transpose()?;
            result.changes.push(FileChange { path, old, new: Some(format::encode(&record)?) });
        }
        if let Keep::InGit(import) = self.work.keep {
            for FileChange { path, new, .. } in std::mem::take(&mut result.changes) {
                let content =
                    new.map_or(Ok(Content::Nothing), |bytes| import.blob(&bytes)).map_err(git_fault)?;
                result.edits.push((stored.branch.path_of(&path), content));
            }
        }
        Ok(result)
    }
}

impl OnBranch<'_> {
    fn counted(&self, site: &SiteState, plan: &Plan, fleet: &Fleet) -> SiteResult {
        let in_phase = |phases: &[Phase]| {
            site.records()
                .filter(|(_, record)| record.phase.is_some_and(|phase| phases.contains(&phase)))
                .count()
        };
        let has_broken_freeze = site.record.as_ref().is_some_and(|record| record.has_broken_freeze);
        let failed = in_phase(&[Phase::Failed]);
        // A fault is tried again, and told again, at every run.
        let is_known = failed == 0
            && !has_broken_freeze
            && !site.deployments.values().any(|package| programs::has_moving_chart(package, fleet));
        let parents = plan.parents_of(&site.id).filter_map(|(_, package)| package.as_ref());
        let entry = IndexEntry {
            inputs: self.inputs_of(&site.id, plan, fleet).filter(|_| is_known),
            deployments: site.deployments.len(),
            waiting: site.deployments.len().saturating_sub(in_phase(&[
                Phase::Scheduled,
                Phase::Frozen,
                Phase::Unsited,
            ])),
            parents: parents
                .filter(|package| states_topology(package) || package.state.is_shell())
                .map(|package| package.id.clone())
                .collect(),
        };
        let (edits, changes, shipped) = Default::default();
        SiteResult {
            id: site.id.clone(),
            entry,
            edits,
            changes,
            shipped,
            failed,
            has_broken_freeze,
            states: None,
        }
    }

    /// What changes in the site's directory.
    fn changes(
        &self,
        site: &SiteState,
        loaded: Loaded,
        fleet: &Fleet,
        report: &mut Report,
    ) -> Result<Vec<FileChange>> {
        let (shipped, _) = loaded.shipped;
        let mut now = loaded.restored.map_or_else(|| shipped.clone(), |(blobs, _)| blobs);
        now.write(&loaded.files, &site.objects, report);

        // Flux prunes nothing from a cluster whose path is gone.
        let placeholder = path::join(&fleet.directory_of(Area::Clusters, &site.id), placeholders::FILE);
        let is_new = fleet.sites.get(&site.id).is_some() && self.work.stored.index_entry(&site.id).is_none();
        let is_empty = now.resource_files().next().is_none();
        if is_empty && (is_new || shipped.resource_files().next().is_some()) {
            now.read.entry(placeholder).or_insert_with(|| placeholders::TEXT.into());
        } else if now.read.get(&placeholder).is_some_and(|bytes| placeholders::is_ours(bytes))
            && (!is_empty || self.work.stored.is_to_forget(&site.id, fleet)?)
        {
            now.read.remove(&placeholder);
        }
        let is_followed = fleet.settings.sync == Some(SyncTool::Flux) && !now.read.is_empty();
        let mut changes = difference(shipped.read, now.read);
        changes.extend(loaded.sync.changes(site, is_followed, fleet, report));
        Ok(changes)
    }
}

/// A site's directory in `sync/`, as it was shipped.
#[derive(Default)]
struct SyncDirectory {
    blobs: Blobs,
    files: Files,
    /// The resources that kweave did not write.
    foreign: Vec<Resource>,
}

impl SyncDirectory {
    /// Gives the site what kweave wrote there.
    fn load(site: &mut SiteState, stored: &Stored, fleet: &Fleet) -> Result<Self> {
        let blobs = stored.sync_files(&site.id)?;
        let (files, mut foreign) = blobs.parse(stored.branch)?;
        site.sync =
            foreign.extract_if(.., |resource| sync::site_of(resource, fleet.root()).is_some()).collect();
        Ok(Self { blobs, files, foreign })
    }

    /// A directory that `is_followed` by a cluster stays, even if it is empty.
    fn changes(
        mut self,
        site: &SiteState,
        is_followed: bool,
        fleet: &Fleet,
        report: &mut Report,
    ) -> Vec<FileChange> {
        let mut now = self.blobs.clone();
        self.foreign.extend(site.sync.iter().cloned());
        now.write(&self.files, &self.foreign, report);
        let placeholder = path::join(&sync::directory_of(&site.id, fleet), placeholders::FILE);
        if is_followed && self.foreign.is_empty() {
            now.read.entry(placeholder).or_insert_with(|| placeholders::TEXT.into());
        } else {
            now.read.remove(&placeholder);
        }
        difference(self.blobs.read, now.read)
    }
}

fn difference(mut old: BTreeMap<String, Vec<u8>>, new: BTreeMap<String, Vec<u8>>) -> Vec<FileChange> {
    let mut changes: Vec<_> = new
        .into_iter()
        .map(|(path, bytes)| FileChange { old: old.remove(&path), path, new: Some(bytes) })
        .collect();
    changes.retain(|change| change.old != change.new);
    changes.extend(old.into_iter().map(|(path, bytes)| FileChange { path, old: Some(bytes), new: None }));
    changes
}

/// The deployments whose output differs between two states of a site.
fn shipped(
    before: &SiteState,
    after: &SiteState,
    old: &SiteRecord,
    new: &SiteRecord,
    fleet: &Fleet,
) -> Result<Vec<Shipped>> {
    let mut all = Vec::new();
    for id in &after.ready {
        let name = path::file_name(id);
        let Some(record) = new.deployments.get(name) else { continue };
        let change = Change::between(old.deployments.get(name), record);
        let images =
            |site: &SiteState| site.objects_of(id, fleet).map(|objects: Vec<&Resource>| images_of(objects));
        let images = if matches!(change, Change::Change | Change::Rollback) {
            ImageChange::between(&images(before)?, &images(after)?)
        } else {
            Vec::new()
        };
        let has_detail = !images.is_empty() || record.last_change != Default::default();
        all.push(Shipped {
            deployment: id.clone(),
            change,
            template: record.output.as_ref().and_then(|output| output.template.clone()),
            detail: has_detail.then(|| Box::new((record.last_change.clone(), images))),
        });
    }
    Ok(all)
}
