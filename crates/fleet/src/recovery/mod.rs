//! Repairs what Git's line merges do to the files that kweave generates, before anything reads them.
//!
//! A file with conflict markers arrives as its "ours" side. Settling the conflict means finding that
//! nobody's work is lost by going on from there: the run that follows generates the rest anew.

mod deployments;
mod fields;
mod lineage;
mod outputs;
mod records;

use std::collections::BTreeMap;

use foldhash::HashSet;
use nephio::annotations::{self as marks, DEPLOYMENT};
use nephio::{Area, Layout};
use sdk::{Conflict, Finding, GROUP, Report, Resource, Result, path};

use super::package::STATE_ANNOTATIONS;
use super::schedule;

/// Three revisions of a merge, rebase, revert or cherry-pick that has had conflicts.
pub struct Merge {
    pub ours: String,
    pub theirs: String,
    /// The files as Git left them, markers included.
    pub result: String,
}

/// One way in which a commit, or the files on disk, may have come about.
pub struct Origin {
    /// The commit that it was made on.
    pub ours: String,
    /// What a merge, rebase, revert or cherry-pick brought in: the changes from `bases` to this.
    pub theirs: Option<String>,
    pub bases: Vec<String>,
}

/// The directory's past, as far as version control knows it. Without any, every answer is empty.
pub trait History {
    fn merge(&self) -> Option<Merge>;

    /// Those of `directory` as a revision has it, or with `None` as it is on disk.
    fn origins(&self, revision: Option<&str>, directory: &str) -> Vec<Origin>;

    /// The revisions to look in for an earlier state of `directory`, the likeliest first.
    fn revisions(&self, directory: &str) -> Vec<String>;

    /// The resources that a revision has in the files below `paths` that `is_wanted` accepts.
    fn read(&self, revision: &str, paths: &[&str], is_wanted: &dyn Fn(&str) -> bool) -> Vec<Resource>;
}

pub struct Recovery<'a> {
    pub history: &'a dyn History,
    /// Whether the hand edits of the deployment with this ID are being given up.
    pub is_reset: &'a dyn Fn(&str) -> bool,
}

impl Recovery<'_> {
    /// Each conflict that a person must resolve is an error in the report.
    pub fn run(
        &self,
        resources: &mut Vec<Resource>,
        conflicts: &[Conflict],
        report: &mut Report,
    ) -> Result<()> {
        records::drop_repeats(resources)?;
        let conflicts = &conflicts.iter().map(records::without_repeats).collect::<Result<Vec<_>>>()?;
        let fleets = Layout::fleets_among(resources).into_iter().map(|place| resources[place].clone());
        let mut open: Vec<_> = conflicts.iter().collect();
        let fleets: Vec<_> = fleets.collect();
        for fleet in &fleets {
            let root = path::directory(fleet.file());
            let area = Area::Deployments.below(fleet);
            let inside = open.extract_if(.., |conflict| path::below(&area, &conflict.file).is_some());
            self.settle_deployments(&area, inside.collect(), resources, report)?;
            if !open.is_empty() {
                let provisioned = provisioned_sites(fleet, resources);
                open.retain(|conflict| !conflict.is_generated(fleet, &provisioned));
            }
            outputs::reclaim(root, resources, conflicts)?;
            outputs::restore(root, resources, conflicts, self.history)?;
        }
        for conflict in open {
            report
                .add(conflict.error("resolve it, since kweave settles conflicts only in what it generates"));
        }
        Ok(())
    }
}

fn provisioned_sites(fleet: &Resource, resources: &[Resource]) -> HashSet<String> {
    let area = Area::Sites.below(fleet);
    let marks = resources.iter().filter(|found| found.is(GROUP, "ProvisionedSite"));
    marks
        .filter(|mark| path::below(&area, mark.file()).is_some())
        .map(|mark| path::directory(mark.file()).into())
        .collect()
}

trait Settle {
    fn error(&self, advice: &str) -> Finding;
    fn resources(&self) -> impl Iterator<Item = &Resource>;
    fn is_generated(&self, fleet: &Resource, provisioned: &HashSet<String>) -> bool;
    fn is_in_records_alone(&self) -> bool;
}

impl Settle for Conflict {
    fn error(&self, advice: &str) -> Finding {
        Finding::error(format!("there is a merge conflict on line {}; {advice}", self.line))
            .in_file(&self.file)
    }

    fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.ours.iter().chain(&self.theirs).flatten()
    }

    /// For a file outside `deployments/`.
    fn is_generated(&self, fleet: &Resource, provisioned: &HashSet<String>) -> bool {
        let root = path::directory(fleet.file());
        let is_owned =
            |object: &Resource| object.is_encrypted() || matches!(object.annotation(DEPLOYMENT), Ok(Some(_)));
        let is_index = |resource: &Resource| resource.is(GROUP, "MetadataIndex");
        if path::below(&Area::Clusters.below(fleet), &self.file).is_some() {
            // Git may take a deployment's file for this one under an earlier name, and offer it as a side.
            let owned: HashSet<_> =
                self.resources().filter(|object| is_owned(object)).map(Resource::identity).collect();
            !owned.is_empty() && self.resources().all(|object| owned.contains(object.identity()))
        } else if path::below(&Area::Topologies.below(fleet), &self.file).is_some() {
            self.is_in_records_alone()
        } else {
            self.file == path::join(root, schedule::FILE)
                || (self.resources().next().is_some() && self.resources().all(is_index))
                || (self.ours.is_some() && path::ancestors(&self.file).any(|site| provisioned.contains(site)))
        }
    }

    /// Whether the two sides differ only in annotations that kweave records.
    fn is_in_records_alone(&self) -> bool {
        let is_record = |key: &str| STATE_ANNOTATIONS.contains(&key) && key != marks::DETACH.key;
        let texts = |side: &[Resource]| -> Result<Vec<String>> {
            side.iter()
                .map(|resource| Ok(resource.without_annotations(is_record)?.document().text().into()))
                .collect()
        };
        match (self.ours.as_deref().map(texts), self.theirs.as_deref().map(texts)) {
            (Some(Ok(ours)), Some(Ok(theirs))) => ours == theirs,
            _ => false,
        }
    }
}

/// The same resources as new ones, which take the place of whatever their files hold.
fn as_new<'r>(resources: impl IntoIterator<Item = &'r Resource>) -> Result<Vec<Resource>> {
    resources.into_iter().map(Resource::copy).collect()
}

type ByDirectory<T> = BTreeMap<String, T>;
