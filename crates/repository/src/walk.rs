//! Lists the files below the named paths, without those that Git or `.krmignore` ignores or the user excludes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git::Git;
use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use kweave_images::discovery::{CHART_FILE, Scope, VALUES_FILE};
use sdk::{Finding, Report, kustomize, path};

use super::paths::Paths;

#[derive(Clone, Default)]
pub struct Listed {
    /// From the root.
    pub path: String,
    /// Whether the user named this very file.
    pub is_named: bool,
    /// Whether it says what a directory that the user named builds.
    pub is_recipe: bool,
    pub scope: Scope,
    /// Its bytes, if it is in an archive.
    pub unpacked: Option<Vec<u8>>,
}

/// The patterns of `--exclude`. They count from the working directory and from the root.
#[derive(Clone)]
pub struct Excluded {
    patterns: Gitignore,
    root: PathBuf,
    prefix: String,
}

impl Excluded {
    pub fn new(globs: &[String], paths: &Paths) -> Result<Self> {
        let mut patterns = GitignoreBuilder::new("");
        for glob in globs {
            let pattern = glob.strip_prefix("./").map_or(glob.clone(), |rest| format!("/{rest}"));
            patterns
                .add_line(None, &pattern)
                .ok()
                .with_context(|| format!("--exclude {glob:?} is not a glob"))?;
        }
        Ok(Self { patterns: patterns.build()?, root: paths.root.clone(), prefix: paths.prefix.clone() })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn hides(&self, real: &Path, is_directory: bool) -> bool {
        if self.patterns.is_empty() {
            return false;
        }
        let Ok(from_root) = real.strip_prefix(&self.root) else { return false };
        let is_match =
            |path: &Path| self.patterns.matched_path_or_any_parents(path, is_directory).is_ignore();
        let is_below_here = !self.prefix.starts_with('/') && !self.prefix.starts_with("..");
        is_match(from_root) || (is_below_here && is_match(&Path::new(&self.prefix).join(from_root)))
    }
}

/// Sorted, and each file once.
pub fn list(paths: &Paths, globs: &[String], report: &mut Report) -> Result<Vec<Listed>> {
    let excluded = Excluded::new(globs, paths)?;
    let is_in_git = paths.git_top().is_some();
    // Git answers while the directories are walked.
    let git = Git::at(&paths.root);
    let asking = is_in_git.then(|| std::thread::spawn(move || tracked_but_ignored(&git)));
    let mut walk = WalkBuilder::new(&paths.named[0]);
    for other in &paths.named[1..] {
        walk.add(other);
    }
    let filter = excluded.clone();
    walk.hidden(false).ignore(false).require_git(is_in_git).add_custom_ignore_filename(".krmignore");
    walk.filter_entry(move |entry| {
        let is_directory = entry.file_type().is_some_and(|kind| kind.is_dir());
        entry.file_name() != ".git"
            && entry.file_name() != ".kweave"
            && !filter.hides(entry.path(), is_directory)
    });

    let mut listed = Vec::new();
    let is_searched = |real: &Path| paths.named.iter().any(|named| real.starts_with(named));
    for entry in walk.build() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                report.add(Finding::warning(format!("something is passed over: {error}")));
                continue;
            }
        };
        let (real, is_named) = (entry.path(), entry.depth() == 0);
        let from_root = real.strip_prefix(&paths.root).unwrap_or(real);
        let mut pass_over = |why| report.add(Finding::warning(why).in_file(&from_root.to_string_lossy()));
        if entry.file_name() == ".krmignore" && real.is_file() && std::fs::read_to_string(real).is_err() {
            pass_over("its patterns are not followed, since it cannot be read as UTF-8");
        }
        let is_of_interest = || path::is_resource_file(&from_root.to_string_lossy()) || real.is_dir();
        let leads_outside = || real.canonicalize().is_ok_and(|target| !is_searched(&target));
        match (entry.file_type(), from_root.to_str()) {
            (Some(kind), _) if kind.is_dir() && is_named => {
                real.read_dir().with_context(|| format!("cannot read {}", real.display()))?;
            }
            (Some(kind), _) if kind.is_symlink() && is_of_interest() && leads_outside() => {
                pass_over("it is passed over, since links are not followed; name it to have it searched");
            }
            (Some(kind), _) if is_named && !kind.is_file() => {
                anyhow::bail!("{} is not a file; pipe it into -", real.display())
            }
            (Some(kind), Some(path)) if kind.is_file() && !(is_named && excluded.hides(real, false)) => {
                listed.push(Listed {
                    path: path::with_slashes(path.as_ref()),
                    is_named,
                    is_recipe: entry.depth() == 1 && is_recipe(real),
                    ..Listed::default()
                });
            }
            (Some(kind), None) if kind.is_file() && is_of_interest() => {
                pass_over("it is passed over, since its name is not UTF-8")
            }
            _ => {}
        }
    }
    let answer = asking.map(|thread| thread.join().expect("asking Git does not panic"));
    let tracked = answer.unwrap_or(Ok(Vec::new())).unwrap_or_else(|error| {
        report.add(Finding::warning(format!(
            "files that match an ignore rule are passed over even if Git tracks them, because {error}"
        )));
        Vec::new()
    });
    for path in tracked {
        let real = paths.root.join(&path);
        let is_plain_file = real.is_file() && real.canonicalize().is_ok_and(|target| target == real);
        if is_plain_file && is_searched(&real) && !excluded.hides(&real, false) {
            listed.push(Listed { path, ..Listed::default() });
        }
    }
    listed.sort_unstable_by(|first, second| {
        (&first.path, second.is_named).cmp(&(&second.path, first.is_named))
    });
    listed.dedup_by(|second, first| first.path == second.path);
    Ok(listed)
}

/// Git does not ignore a file that it tracks, whatever the patterns say. Only Git knows which those are.
fn tracked_but_ignored(git: &Git) -> Result<Vec<String>, git::Error> {
    let listing = match git.run(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]) {
        Ok(listing) => listing,
        Err(error) if git.is_repository()? => return Err(error),
        Err(_) => return Ok(Vec::new()),
    };
    Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(Into::into).collect())
}

fn is_recipe(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    kustomize::FILE_NAMES.contains(&&*name)
        || ([CHART_FILE, VALUES_FILE].contains(&&*name) && file.with_file_name(CHART_FILE).is_file())
}
