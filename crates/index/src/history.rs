//! Asks Git whether someone changed a key in the overlay file, or the file is merely from an older
//! branch. The file alone cannot tell: both have lost the key.

use std::collections::BTreeSet;

use git::Git;

use super::model::{Key, Values};
use super::overlay;

/// How far back a change is looked for. One that is not found removes nothing.
const MOST_COMMITS: &str = "--max-count=1000";

pub struct History<'a> {
    /// At the fleet's root.
    pub git: Git,
    /// Those that hold the overlay, from the root.
    pub files: &'a BTreeSet<String>,
}

impl History<'_> {
    /// The commit that is checked out.
    pub fn head(&self) -> Option<String> {
        self.git.resolve("HEAD").ok().flatten()
    }

    /// Why Git cannot read the repository. The other methods then find no commit, which removes no row.
    pub fn refusal(&self) -> Option<git::Error> {
        self.git.is_repository().err()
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
        let is_unborn = || matches!(self.git.resolve("HEAD"), Ok(None));
        self.is_in_repository() && (synced_at.is_some() || !is_unborn())
    }

    /// A checkout is one even where Git is not installed, and `GIT_DIR` can name one that has no `.git`.
    fn is_in_repository(&self) -> bool {
        self.git.directory().ancestors().any(|directory| directory.join(".git").exists())
            || self.git.is_repository().unwrap_or(true)
    }

    /// A file that is missing or unreadable there holds none.
    fn values_at(&self, commit: &str) -> Values {
        let mut values = Values::new();
        for file in self.files {
            if let Ok(bytes) = self.git.run(&["cat-file", "blob", &format!("{commit}:./{file}")]) {
                values.extend(overlay::values_in_file(bytes));
            }
        }
        values
    }

    fn commits(&self, arguments: &[&str]) -> Vec<String> {
        self.git.lines(arguments).unwrap_or_default()
    }
}
