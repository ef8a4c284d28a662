//! The files that each site's cluster applies, as a cluster that followed Git would get them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use fleet::{Fleet, FleetState};
use git::{Git, Objects};
use nephio::Area;
use sdk::path;
use worktree::placeholders;

use crate::cli::shipped;
use crate::cli::terminal::some_of;
use crate::cli::workspace::Workspace;

/// The fleet's directories that have a part for each site.
const SITE_DIRECTORIES: [&str; 2] = [Area::Clusters.directory(), fleet::sync::DIRECTORY];
const MOST_LISTED: usize = 10;

pub struct Outputs {
    /// The IDs of those that have a directory. A removed site is among them, so that its cluster is emptied.
    pub sites: BTreeSet<String>,
    /// The sites whose output is not what was approved, or has not been committed, each with what to do about it.
    doubts: BTreeMap<String, &'static str>,
    /// The fleet's directory, from the top of `source`.
    root: String,
    source: Source,
}

enum Source {
    Commit {
        objects: Objects,
        tree: String,
    },
    /// For a fleet that is not in Git: this directory, and those of its files that kweave reads.
    Disk {
        directory: PathBuf,
        files: BTreeSet<String>,
    },
}

impl Outputs {
    pub fn of(workspace: &mut Workspace) -> Result<(Fleet, Self)> {
        let mut state = workspace.written_fleet()?;
        let git = Git::at(workspace.directory.root());
        let mut outputs = if let Some(branch) = shipped::branch_of(&state.fleet, &workspace.directory)? {
            let stored = shipped::at_tip(&branch)?;
            ensure!(
                stored.commit.is_kweaves,
                "the last commit of {} is not kweave's, so nobody has approved it; `kweave ship` says what to do",
                branch.name
            );
            Self::at_commit(
                &git,
                &stored.commit.id,
                stored.site_ids().map(Into::into).collect(),
                &state.fleet,
            )?
        } else {
            workspace.inspect(&mut state)?;
            Self::in_tree(&git, &state, workspace)?
        };
        let known = std::mem::take(&mut outputs.sites);
        for site in known {
            if outputs.has_directory(&site)? {
                outputs.sites.insert(site);
            }
        }
        Ok((state.fleet, outputs))
    }

    fn at_commit(git: &Git, commit: &str, sites: BTreeSet<String>, fleet: &Fleet) -> Result<Self> {
        let (objects, prefix) = (Objects::new(git), git.lines(&["rev-parse", "--show-prefix"])?.concat());
        let (root, tree) = (path::clean(&path::join(&prefix, fleet.root())), objects.tree_of(commit)?);
        Ok(Self { sites, doubts: BTreeMap::new(), root, source: Source::Commit { objects, tree } })
    }

    fn in_tree(git: &Git, state: &FleetState, workspace: &Workspace) -> Result<Self> {
        let (fleet, listing) = (&state.fleet, &workspace.listing);
        let directories = SITE_DIRECTORIES.map(|name| path::join(fleet.root(), name));
        let placeholders: Vec<_> =
            (listing.directories().map(|directory| path::join(directory, placeholders::FILE)))
                .filter(|file| {
                    directories.iter().any(|directory| path::below(directory, file).is_some())
                        && placeholders::removal(file.clone(), listing).is_some()
                })
                .collect();
        let emptied =
            placeholders.iter().filter_map(|file| path::below(&directories[0], path::directory(file)));
        let sites = state.sites.keys().cloned().chain(emptied.map(Into::into)).collect();
        let mut outputs = if git.is_repository()? {
            let head = git.resolve("HEAD^{commit}")?.context("nothing has been committed yet")?;
            let mut outputs = Self::at_commit(git, &head, sites, fleet)?;
            outputs.note_uncommitted(git, fleet)?;
            outputs
        } else {
            let files = listing.files.iter().cloned().chain(placeholders).collect();
            let source = Source::Disk { directory: listing.root().into(), files };
            Self { sites, doubts: BTreeMap::new(), root: fleet.root().into(), source }
        };
        for site in state.sites.values() {
            let is_changed = |record: &fleet::record::SiteRecord| {
                record.has_broken_freeze || record.deployments.values().any(|record| record.is_mixed)
            };
            if !site.conflicted.is_empty() || site.record.as_ref().is_some_and(is_changed) {
                let doubt =
                    "is not the one that was approved or frozen; `kweave render --check` says what to do";
                outputs.doubts.insert(site.id.clone(), doubt);
            }
        }
        Ok(outputs)
    }

    fn note_uncommitted(&mut self, git: &Git, fleet: &Fleet) -> Result<()> {
        for name in SITE_DIRECTORIES {
            let directory = path::join(fleet.root(), name);
            let status = [
                "--no-optional-locks",
                "status",
                "--porcelain",
                "--no-renames",
                "-uall",
                "-z",
                "--",
                &directory,
            ];
            // Each entry is two letters, a space, and the path from the top of the repository.
            for entry in String::from_utf8_lossy(&git.run(&status)?).split('\0') {
                let file = entry.get(3..).and_then(|file| path::below(&path::join(&self.root, name), file));
                if let Some(site) =
                    path::ancestors(file.unwrap_or_default()).find(|id| self.sites.contains(*id))
                {
                    self.doubts.insert(site.into(), "has changes that are not committed; commit them first");
                }
            }
        }
        Ok(())
    }

    /// Fails unless the output of each of these sites is beyond doubt.
    pub fn check(&self, sites: &BTreeSet<&str>) -> Result<()> {
        let doubted = || self.doubts.iter().filter(|(site, _)| sites.contains(site.as_str()));
        let Some((_, first)) = doubted().next() else { return Ok(()) };
        let alike: Vec<_> = doubted().filter(|(_, doubt)| *doubt == first).map(|(site, _)| site).collect();
        bail!("nothing was pushed, because the output of {} {first}", some_of(&alike, MOST_LISTED))
    }

    fn directories_of(&self, site: &str) -> [String; 2] {
        SITE_DIRECTORIES.map(|name| path::join(&path::join(&self.root, name), site))
    }

    fn has_directory(&self, site: &str) -> Result<bool> {
        let [directory, _] = self.directories_of(site);
        Ok(!site.is_empty()
            && (self.doubts.contains_key(site)
                || match &self.source {
                    Source::Commit { objects, tree } => objects.find(tree, &directory)?.is_some(),
                    Source::Disk { files, .. } => files_below(files, &directory).next().is_some(),
                }))
    }

    /// By their paths in Git.
    pub fn files_of(&self, site: &str) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut found = BTreeMap::new();
        for own in self.directories_of(site) {
            match &self.source {
                Source::Commit { objects, tree } => {
                    let entries = objects.files(tree, &own)?;
                    if let Some((file, _)) = entries.iter().find(|(_, entry)| !entry.is_regular_file()) {
                        bail!("{own}/{file} is a link or a submodule, which an artifact cannot hold");
                    }
                    let contents =
                        objects.read(&Vec::from_iter(entries.iter().map(|(_, entry)| entry.id.as_str())))?;
                    found.extend(entries.iter().map(|(file, _)| path::join(&own, file)).zip(contents));
                }
                Source::Disk { directory, files } => {
                    for file in files_below(files, &own) {
                        let bytes = std::fs::read(directory.join(file))
                            .with_context(|| format!("cannot read {file}"))?;
                        found.insert(file.clone(), bytes);
                    }
                }
            }
        }
        Ok(found)
    }
}

fn files_below<'f>(files: &'f BTreeSet<String>, directory: &str) -> impl Iterator<Item = &'f String> {
    let start = format!("{directory}/");
    files.range(start.clone()..).take_while(move |file| file.starts_with(&start))
}
