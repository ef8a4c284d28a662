//! Asks Git whether someone changed a key in the overlay file, or the file is merely from an older
//! branch. The file alone cannot tell: both have lost the key.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use super::model::{Key, Values};
use super::overlay;

/// How far back a change is looked for. One that is not found removes nothing.
const MOST_COMMITS: &str = "--max-count=1000";

pub struct History<'a> {
    pub root: &'a Path,
    /// Those that hold the overlay, from the root.
    pub files: &'a BTreeSet<String>,
}

impl History<'_> {
    /// The commit that is checked out.
    pub fn head(&self) -> Option<String> {
        self.commits(&["rev-parse", "--quiet", "--verify", "HEAD"]).pop()
    }

    /// Those of `keys` that have been as they are in `file` in every commit since this branch parted
    /// from `synced_at`, the commit of the last sync.
    pub fn untouched(
        &self,
        mut keys: BTreeSet<Key>,
        file: &Values,
        synced_at: Option<&str>,
    ) -> BTreeSet<Key> {
        if keys.is_empty() || !self.has_branches(synced_at) {
            return BTreeSet::new();
        }
        let base = synced_at.and_then(|commit| self.commits(&["merge-base", "--", commit, "HEAD"]).pop());
        let at_base = base.as_ref().map(|base| self.values_at(base)).unwrap_or_default();
        keys.retain(|key| at_base.get(key) == file.get(key));

        let range = base.as_ref().map(|base| format!("{base}..HEAD"));
        let mut arguments = vec!["rev-list", "--full-history", MOST_COMMITS];
        match &range {
            Some(range) => arguments.extend(["--ancestry-path", range, "--"]),
            None => arguments.extend(["HEAD", "--"]),
        }
        arguments.extend(self.files.iter().map(String::as_str));
        for commit in self.commits(&arguments) {
            if keys.is_empty() {
                break;
            }
            let then = self.values_at(&commit);
            keys.retain(|key| then.get(key) == file.get(key));
        }
        keys
    }

    /// Not outside a repository, nor before its first commit. A repository that Git cannot read may have.
    fn has_branches(&self, synced_at: Option<&str>) -> bool {
        let is_unborn = || {
            self.git(&["rev-parse", "--quiet", "--verify", "HEAD"])
                .is_some_and(|git| git.status.code() == Some(1))
        };
        self.is_in_repository() && (synced_at.is_some() || !is_unborn())
    }

    fn is_in_repository(&self) -> bool {
        self.root.ancestors().any(|directory| directory.join(".git").exists())
    }

    /// A file that is missing or unreadable there holds none.
    fn values_at(&self, commit: &str) -> Values {
        let mut values = Values::new();
        for file in self.files {
            if let Some(bytes) = self.stdout(&["cat-file", "blob", &format!("{commit}:./{file}")]) {
                values.extend(overlay::values_in_file(bytes));
            }
        }
        values
    }

    fn commits(&self, arguments: &[&str]) -> Vec<String> {
        String::from_utf8_lossy(&self.stdout(arguments).unwrap_or_default()).lines().map(Into::into).collect()
    }

    fn stdout(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        self.git(arguments).filter(|git| git.status.success()).map(|git| git.stdout)
    }

    fn git(&self, arguments: &[&str]) -> Option<Output> {
        if !self.is_in_repository() {
            return None;
        }
        let mut git = Command::new("git");
        git.arg("--literal-pathspecs")
            .args(arguments)
            .current_dir(self.root)
            .stdin(Stdio::null())
            .output()
            .ok()
    }
}
