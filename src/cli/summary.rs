//! The lines that say what a render changes.

use std::fmt;

use foldhash::HashSet;
use nephio::annotations::{APPROVED, PREPARED};
use nephio::{Area, Kinds, Layout};
use sdk::{Resource, path};

use super::terminal::{BOLD, count};
use crate::directory::FileChange;
use crate::fleet::schedule;

/// The deployments of every fleet among some resources.
pub struct Deployments {
    has_fleet: bool,
    directories: HashSet<String>,
    waiting: usize,
}

impl Deployments {
    pub fn among(resources: &[Resource]) -> Self {
        let area = |&fleet: &usize| Area::Deployments.below(&resources[fleet]);
        let areas: Vec<_> = Layout::fleets_among(resources).iter().map(area).collect();
        let mut deployments =
            Self { has_fleet: !areas.is_empty(), directories: HashSet::default(), waiting: 0 };
        for resource in resources.iter().filter(|_| !areas.is_empty()) {
            let file = resource.file();
            if resource.identity().is_deployment_resource()
                && areas.iter().any(|area| path::below(area, file).is_some())
            {
                deployments.directories.insert(path::directory(file).into());
                deployments.waiting +=
                    usize::from(resource.get(&PREPARED) != Ok(true) || resource.get(&APPROVED) != Ok(true));
            } else {
                deployments.waiting += schedule::held_in(resource).count();
            }
        }
        deployments
    }
}

pub struct Summary<'a> {
    pub changes: &'a [FileChange],
    pub before: Deployments,
    pub after: Deployments,
    pub is_preview: bool,
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (added, removed) =
            (self.files(|change| change.old.is_none()), self.files(|change| change.new.is_none()));
        let (files, edited) = (count(self.changes.len(), "file"), self.changes.len() - added - removed);
        match (self.changes.is_empty(), if self.is_preview { "would change" } else { "changed" }) {
            (true, _) => writeln!(f, "{BOLD}Nothing to change.{BOLD:#}")?,
            (false, verb) => writeln!(
                f,
                "{BOLD}{files} {verb}:{BOLD:#} {added} added, {edited} edited, {removed} removed"
            )?,
        }
        if !self.after.has_fleet {
            return Ok(());
        }
        let (before, after) = (&self.before.directories, &self.after.directories);
        let stays = |directory: &&str| before.contains(*directory) && after.contains(*directory);
        let changed: HashSet<_> =
            self.changes.iter().filter_map(|change| path::ancestors(&change.path).find(stays)).collect();
        let (added, removed, waiting) =
            (after.difference(before).count(), before.difference(after).count(), self.after.waiting);
        let hint = if waiting > 0 && !self.is_preview { " (`kweave status` says why)" } else { "" };
        let all = count(after.len(), "deployment");
        writeln!(
            f,
            "{BOLD}{all}:{BOLD:#} {added} added, {} changed, {removed} removed, {waiting} waiting{hint}",
            changed.len()
        )
    }
}

impl Summary<'_> {
    fn files(&self, is_counted: impl Fn(&FileChange) -> bool) -> usize {
        self.changes.iter().filter(|change| is_counted(change)).count()
    }
}
