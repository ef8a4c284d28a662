//! `kweave ship`: works the fleet out, and adds at most one commit to the branch.
//!
//! Nothing refers to the new objects until the very last step moves the branch, so a kill, a full disk or
//! a lost race leaves the old commit.

use std::collections::BTreeMap;

use anyhow::Result;
use directory::FileChange;
use fleet::place::provisioner_of;
use fleet::{Fleet, FleetState, Options};
use foldhash::HashSet;
use git::{Content, Import};
use nephio::Area;
use sdk::{Report, Resource, path};
use yaml::{Digest, Digester};

use crate::branch::{Branch, Refs};
use crate::commit::Commit;
use crate::format::{self, FleetRecord, Shard};
use crate::message::{self, Change, Shipped};
use crate::overwrite::Foreign;
use crate::remote::Remote;
use crate::source::{self, SourceCheck};
use crate::stored::Stored;
use crate::work::{Keep, SiteResult, Work};
use crate::{programs, remembered, rollback};

pub struct Shipper<'a> {
    pub branch: &'a Branch,
    /// The remote to start from, and to push to.
    pub remote: Option<&'a str>,
    /// Whether someone else's commits may be undone.
    pub overwrites: bool,
    /// Whether every site is worked out, even one whose inputs are as recorded.
    pub is_full: bool,
    /// The digest of the running kweave, from [`Shipper::own_digest`].
    pub kweave: Option<Digest>,
}

/// Where a ship starts from.
pub struct Plan {
    /// `None` for a working tree that need not be committed, and is not shipped.
    source: Option<Commit>,
    refs: Refs,
    /// The commit that the new one follows.
    tip: Commit,
    /// The tip, less what others have done to kweave's files.
    base: Commit,
}

#[derive(Default)]
pub struct Summary {
    pub deployments: usize,
    pub added: usize,
    pub changed: usize,
    pub removed: usize,
    pub waiting: usize,
    pub failed: usize,
    /// The IDs of the frozen sites whose output is not the one that was frozen.
    pub broken_freezes: Vec<String>,
}

/// A fleet that has been worked out. If the report has errors, it is of no use.
pub struct Shipment {
    pub summary: Summary,
    /// By path. Only a preview has these.
    pub changes: Vec<FileChange>,
    pub needs_commit: bool,
    shipped: Vec<Shipped>,
    /// With paths on the branch.
    edits: Vec<(String, Content)>,
    import: Import,
}

impl Shipper<'_> {
    /// This reads a large file, so a caller may want to do something else meanwhile.
    pub fn own_digest() -> Option<Digest> {
        programs::of_kweave()
    }

    fn remote(&self) -> Option<Remote<'_>> {
        self.remote.map(|name| Remote { name, branch: self.branch })
    }

    /// Checks that the working tree may be shipped, and finds what it is shipped onto.
    pub fn plan(&self, check: SourceCheck, fleet: &Fleet, resources: &[Resource]) -> Result<Plan> {
        let (branch, mut refs) = (self.branch, self.branch.refs(&self.branch.name)?);
        let tips = self.remote().map(|remote| remote.tips()).transpose()?;
        let has_remote_tip = tips.as_ref().is_some_and(|tips| tips.source.is_some());
        let head = check.verify(fleet, resources, branch, has_remote_tip)?;
        if let Some((remote, tips)) = self.remote().zip(tips) {
            remote.check_source(&tips, &head)?;
            // Where the remote has no such branch yet, only a local one can be the first.
            refs.remote = tips.shipped;
        }
        let tip = branch.newest(&refs)?;
        if let Some(local) = refs.local.as_deref().filter(|_| self.remote.is_none()) {
            anyhow::ensure!(
                branch.git.is_ancestor(local, &tip.id)?,
                "the branch {0} here and the remote's have gone separate ways; ship with --push, which starts from the remote's",
                branch.name
            );
        }

        let foreign = Foreign::above(&tip, branch)?;
        source::check_forward(&head, foreign.as_ref().and_then(Foreign::last_own).unwrap_or(&tip), branch)?;
        let base = match foreign {
            Some(foreign) if self.overwrites => {
                // A newer format is not overwritten.
                Stored::refuse_newer(branch, &tip)?;
                foreign.undone(&tip, branch)?
            }
            Some(foreign) => Stored::open(branch, tip.clone())
                .map_err(Into::into)
                .and_then(|_| foreign.refuse(&tip, branch))?,
            None => tip.clone(),
        };
        self.fetch_for_rollbacks(&base, fleet)?;
        Ok(Plan { source: Some(head), refs, tip, base })
    }

    /// For a working tree as it is, which may be uncommitted and on any branch.
    pub fn plan_preview(&self) -> Result<Plan> {
        let tip = self.branch.tip()?;
        Ok(Plan { source: None, refs: Refs::default(), base: tip.clone(), tip })
    }

    fn fetch_for_rollbacks(&self, base: &Commit, fleet: &Fleet) -> Result<()> {
        let Some(remote) = self.remote().filter(|_| self.branch.is_shallow) else { return Ok(()) };
        let stored = Stored::without_index(self.branch, base.clone())?;
        for (site, freeze) in fleet.freezes.iter().filter(|(_, freeze)| freeze.spec.is_rollback()) {
            if stored.site_record(site)?.and_then(|record| record.restored)
                != rollback::digest_of(&freeze.spec)
            {
                return remote.deepen();
            }
        }
        Ok(())
    }

    /// `written` is the fleet among `resources`. Unless it `is_preview`, its files go into Git, but on no branch.
    pub fn work_out(
        &self,
        plan: &Plan,
        (written, resources): (&mut FleetState, &[Resource]),
        options: &Options,
        is_preview: bool,
        report: &mut Report,
    ) -> Result<Shipment> {
        let (stored, import) = (Stored::open(self.branch, plan.base.clone())?, Import::new(&self.branch.git));
        // What other programs read is known only by what Git has committed.
        let is_knowable = plan.source.is_some() || options.host.exec != sdk::Exec::Allowed;
        let others = if is_knowable {
            programs::of_others(&written.fleet, resources, self.branch, options.host)?
        } else {
            None
        };
        let programs = self
            .kweave
            .zip(others)
            .map(|(kweave, others)| Digester::default().digest(kweave).digest(others).finish());
        let keep = if is_preview { Keep::Changes } else { Keep::InGit(&import) };
        let work = Work {
            stored: &stored,
            keep,
            wanted: &|_| true,
            programs,
            skips: !self.is_full && plan.tip.is_kweaves,
        };
        let in_source: HashSet<_> = written
            .fleet
            .sites
            .entries()
            .iter()
            .filter(|site| provisioner_of(site).is_some())
            .map(|site| site.id().to_owned())
            .collect();
        let (fleet_plan, results) = work.run(written, options, report)?;

        let (summary, changes, shipped, edits) = Default::default();
        let mut shipment =
            Shipment { summary, changes, shipped, edits, needs_commit: !plan.tip.is_kweaves, import };
        if report.has_errors() {
            return Ok(shipment);
        }
        let fleet = &written.fleet;
        let (shards, has_new_parents) = shipment.take_sites(results, &stored);
        let sites = stored
            .shards
            .iter()
            .filter(|(name, _)| !shards.contains_key(*name))
            .map(|(_, shard)| shard)
            .chain(shards.values());
        let entries: Vec<_> = sites.flat_map(Shard::values).collect();
        shipment.summary.deployments = entries.iter().map(|entry| entry.deployments).sum();
        shipment.summary.waiting = entries.iter().map(|entry| entry.waiting).sum();
        let choices = remembered::choices(fleet, fleet_plan.parents())?;
        let provisioned = provisioned_changes(&stored, fleet, &in_source, report)?;
        // Digests of inputs only save time, so they are not worth a commit of their own.
        shipment.needs_commit |= !shipment.changes.is_empty()
            || !shipment.edits.is_empty()
            || !provisioned.is_empty()
            || has_new_parents
            || choices != stored.record.choices;
        if shipment.needs_commit && !is_preview {
            let record = FleetRecord { format_version: format::VERSION, sites: entries.len(), choices };
            shipment.add_records(&record, &shards, provisioned, self.branch)?;
        }
        shipment.changes.sort_unstable_by(|first, second| first.path.cmp(&second.path));
        Ok(shipment)
    }

    /// Commits and pushes. Gives the branch's new tip, unless nothing had to be committed.
    pub fn conclude(&self, plan: Plan, shipment: Shipment) -> Result<Option<Commit>> {
        let (branch, Plan { source, refs, tip, base }) = (self.branch, plan);
        let mut new = None;
        if let Some(source) = source.filter(|_| shipment.needs_commit) {
            let tree = shipment.import.tree(Some(&base.tree), &shipment.edits)?;
            let mut message = message::of(&shipment.shipped, (&source.id, &source.subject));
            if !tip.is_kweaves {
                message += &format!("\n\nOverwrites what others committed, up to {}.", tip.short());
            }
            new = Some(Commit::create(&branch.git, &tree, Some(&tip.id), &message, Some(&source.id))?);
        }
        let last = new.as_ref().unwrap_or(&tip);
        let Some(remote) = self.remote() else {
            return branch.move_local(last, refs.local.as_deref()).map(|()| new);
        };
        if refs.remote.as_ref() != Some(&last.id) {
            remote.push(last)?;
        }
        // The remote has it now. The local branch follows, unless a person's commit is on it, or another run has moved it.
        let is_stale = |local: &str| {
            anyhow::Ok(
                Commit::read(&branch.git, local)?.is_kweaves || branch.git.is_ancestor(local, &last.id)?,
            )
        };
        if refs.local.as_deref().map_or(Ok(true), is_stale)? {
            _ = branch.move_local(last, refs.local.as_deref());
        }
        Ok(new)
    }
}

impl Shipment {
    /// Gives the files of the index that change, and says whether any site has other parents than before.
    fn take_sites(&mut self, results: Vec<SiteResult>, stored: &Stored) -> (BTreeMap<String, Shard>, bool) {
        let (mut shards, mut has_new_parents) = (BTreeMap::new(), false);
        for result in results {
            for shipped in &result.shipped {
                *match shipped.change {
                    Change::First => &mut self.summary.added,
                    Change::Removal => &mut self.summary.removed,
                    Change::Change | Change::Rollback => &mut self.summary.changed,
                } += 1;
            }
            self.summary.failed += result.failed;
            self.summary.broken_freezes.extend(result.has_broken_freeze.then(|| result.id.clone()));
            self.changes.extend(result.changes);
            self.edits.extend(result.edits);
            self.shipped.extend(result.shipped);
            let old = stored.index_entry(&result.id);
            if old != Some(&result.entry) {
                has_new_parents |= old.map_or(&[][..], |old| &old.parents) != result.entry.parents;
                let shard = shards.entry(format::shard_of(&result.id));
                shard
                    .or_insert_with_key(|name| stored.shards.get(name).cloned().unwrap_or_default())
                    .insert(result.id, result.entry);
            }
        }
        (shards, has_new_parents)
    }

    fn add_records(
        &mut self,
        record: &FleetRecord,
        shards: &BTreeMap<String, Shard>,
        provisioned: Vec<(String, Option<Vec<u8>>)>,
        branch: &Branch,
    ) -> Result<()> {
        let mut files = provisioned;
        files.push((format::FLEET_FILE.into(), Some(format::encode(record)?)));
        for encoded in
            yaml::parallel::map(shards, |(name, shard)| format::encode(shard).map(|bytes| (name, bytes)))
        {
            let (name, bytes) = encoded?;
            files.push((path::join(format::INDEX_DIRECTORY, name), Some(bytes)));
        }
        for (file, bytes) in files {
            self.edits.push((
                branch.own(&file),
                bytes.map_or(Ok(Content::Nothing), |bytes| self.import.blob(&bytes))?,
            ));
        }
        Ok(())
    }
}

/// The files of provisioned sites that change, with their paths in the fleet's directory on the branch.
/// `in_source` are the IDs of those that the source branch holds itself.
fn provisioned_changes(
    stored: &Stored,
    fleet: &Fleet,
    in_source: &HashSet<String>,
    report: &mut Report,
) -> Result<Vec<(String, Option<Vec<u8>>)>> {
    let (files, _) = stored.provisioned_files()?.parse(stored.branch)?;
    let sites = fleet
        .sites
        .entries()
        .iter()
        .filter(|site| provisioner_of(site).is_some() && !in_source.contains(site.id()));
    let resources: Vec<_> = sites.flat_map(|site| site.package.resources.iter().cloned()).collect();
    let area = fleet.directory_of(Area::Sites, "");
    let on_branch = |change: FileChange| {
        (
            path::join(format::PROVISIONED_DIRECTORY, path::below(&area, &change.path).unwrap_or_default()),
            change.new,
        )
    };
    Ok(files.changes(&resources, &|_| Ok(()), report).into_iter().map(on_branch).collect())
}
