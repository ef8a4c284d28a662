//! Lists the files below the named paths, without those that Git or `.krmignore` ignores or the user excludes.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use git::Git;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder, WalkState};
use kweave_images::discovery::{CHART_FILE, Scope, VALUES_FILE};
use sdk::{Finding, Report, kustomize, path};

use super::paths::Paths;

/// How a file came to be listed. Of two reasons the earlier counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Choice {
    /// The user named this very file.
    Named,
    /// It says what a directory that the user named builds.
    Recipe,
    #[default]
    Found,
}

#[derive(Clone, Default)]
pub struct Listed {
    /// From the root.
    pub path: String,
    pub choice: Choice,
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
    for sight in in_parallel(&walk, &|entry| look_at(entry, paths, &excluded)) {
        match sight {
            Sight::File(file) => listed.push(file),
            Sight::PassedOver(warning) => report.add(warning),
            Sight::Fault(error) => return Err(error),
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
        if is_plain_file && paths.hold(&real) && !excluded.hides(&real, false) {
            listed.push(Listed { path, ..Listed::default() });
        }
    }
    listed.sort_unstable_by(|first, second| (&first.path, first.choice).cmp(&(&second.path, second.choice)));
    listed.dedup_by(|second, first| first.path == second.path);
    Ok(listed)
}

enum Sight {
    File(Listed),
    PassedOver(Finding),
    Fault(anyhow::Error),
}

type Visited = Result<DirEntry, ignore::Error>;

/// The files come in any order. The rest are sorted, so that messages do not depend on the threads.
fn in_parallel(walk: &WalkBuilder, look: &(dyn Fn(Visited) -> Option<Sight> + Sync)) -> Vec<Sight> {
    let sights = Mutex::new(Vec::new());
    walk.build_parallel().run(|| {
        Box::new(|entry| {
            if let Some(sight) = look(entry) {
                sights.lock().unwrap_or_else(PoisonError::into_inner).push(sight);
            }
            WalkState::Continue
        })
    });
    let mut sights = sights.into_inner().unwrap_or_else(PoisonError::into_inner);
    sights.sort_by_cached_key(|sight| match sight {
        Sight::File(_) => String::new(),
        Sight::PassedOver(warning) => warning.to_string(),
        Sight::Fault(error) => error.to_string(),
    });
    sights
}

fn look_at(entry: Visited, paths: &Paths, excluded: &Excluded) -> Option<Sight> {
    let entry = match entry {
        Ok(entry) => entry,
        Err(error) => {
            return Some(Sight::PassedOver(Finding::warning(format!("something is passed over: {error}"))));
        }
    };
    let (real, kind, is_named) = (entry.path(), entry.file_type()?, entry.depth() == 0);
    if kind.is_dir() {
        let listing =
            is_named.then(|| real.read_dir().with_context(|| format!("cannot read {}", real.display())))?;
        return listing.err().map(Sight::Fault);
    }
    let from_root = real.strip_prefix(&paths.root).unwrap_or(real);
    let pass_over =
        |why| Some(Sight::PassedOver(Finding::warning(why).in_file(&from_root.to_string_lossy())));
    let is_of_interest = || path::is_resource_file(&from_root.to_string_lossy()) || real.is_dir();
    let leads_outside = || real.canonicalize().is_ok_and(|target| !paths.hold(&target));
    if entry.file_name() == ".krmignore" && real.is_file() && std::fs::read_to_string(real).is_err() {
        return pass_over("its patterns are not followed, since it cannot be read as UTF-8");
    }
    if kind.is_symlink() && is_of_interest() && leads_outside() {
        return pass_over("it is passed over, since links are not followed; name it to have it searched");
    }
    if !kind.is_file() {
        return is_named.then(|| Sight::Fault(anyhow!("{} is not a file; pipe it into -", real.display())));
    }
    if from_root.to_str().is_none() {
        return is_of_interest().then(|| pass_over("it is passed over, since its name is not UTF-8"))?;
    }
    let choice = match entry.depth() {
        0 if excluded.hides(real, false) => return None,
        0 => Choice::Named,
        1 if is_recipe(real) => Choice::Recipe,
        _ => Choice::Found,
    };
    Some(Sight::File(Listed { path: path::with_slashes(from_root), choice, ..Listed::default() }))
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
