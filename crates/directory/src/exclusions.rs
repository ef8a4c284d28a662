//! The files that a caller leaves out: by `--exclude`, or because Git ignores them.

use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashSet;
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;

/// The files and directories that remain, from the root; `None` if nothing is left out.
#[derive(Default)]
pub struct Exclusions(Option<HashSet<String>>);

impl Exclusions {
    /// `globs` are patterns as in a `.gitignore` at the root.
    pub fn new(root: &Path, follows_git: bool, globs: &[String]) -> Result<Self> {
        if !follows_git && globs.is_empty() {
            return Ok(Self(None));
        }
        let mut overrides = OverrideBuilder::new(root);
        for glob in globs {
            let pattern = glob.strip_prefix("./").map_or(glob.clone(), |rest| format!("/{rest}"));
            overrides
                .add(&format!("!{pattern}"))
                .ok()
                .with_context(|| format!("--exclude {glob:?} is not a glob"))?;
        }
        let walk = WalkBuilder::new(root)
            .standard_filters(follows_git)
            .hidden(false)
            .ignore(false)
            .require_git(root.ancestors().any(|directory| directory.join(".git").exists()))
            .overrides(overrides.build()?)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        // What cannot be listed here is reported by the walk that reads the files.
        let remaining = walk
            .flatten()
            .filter_map(|entry| Some(sdk::path::with_slashes(entry.path().strip_prefix(root).ok()?)));
        Ok(Self(Some(remaining.collect())))
    }

    /// For a path that exists.
    pub fn hide(&self, path: &str) -> bool {
        self.0.as_ref().is_some_and(|remaining| !remaining.contains(path))
    }
}
