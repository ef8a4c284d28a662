//! The lines that say what a render changes.

use std::fmt;

use foldhash::HashSet;
use sdk::path;

use super::terminal::{BOLD, count};
use directory::FileChange;
use store::Census;

pub struct Summary<'a> {
    pub changes: &'a [FileChange],
    pub before: &'a Census,
    pub after: &'a Census,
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
