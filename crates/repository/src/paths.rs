//! The paths that the user named, and the directory that holds them all.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct Paths {
    /// Real and absolute, as `named` are.
    pub root: PathBuf,
    pub named: Vec<PathBuf>,
    /// The way to the root from the working directory, or from `/` if the user wrote it so.
    pub prefix: String,
}

fn common<'p>(first: &'p Path, second: &Path) -> &'p Path {
    first.ancestors().find(|above| second.starts_with(above)).unwrap_or(first)
}

/// The way from one real path to another.
pub fn relative(from: &Path, to: &Path) -> String {
    let common = common(from, to).components().count();
    let way: PathBuf =
        from.iter().skip(common).map(|_| "..".as_ref()).chain(to.iter().skip(common)).collect();
    way.to_string_lossy().into()
}

impl Paths {
    /// Without any, it is the working directory.
    pub fn new(given: &[PathBuf]) -> Result<Self> {
        let real =
            |path: &Path| path.canonicalize().with_context(|| format!("cannot open {}", path.display()));
        let here = real(".".as_ref())?;
        let mut named = given.iter().map(|path| real(path)).collect::<Result<Vec<_>>>()?;
        if named.is_empty() {
            named.push(here.clone());
        }
        let directories = named.iter().map(|path| path.parent().filter(|_| !path.is_dir()).unwrap_or(path));
        let root = directories.reduce(common).unwrap_or(&here).to_owned();
        let is_absolute = !root.starts_with(&here) && given.iter().all(|path| path.is_absolute());
        let prefix = if is_absolute { root.to_string_lossy().into() } else { relative(&here, &root) };
        Ok(Self { root, named, prefix })
    }

    /// The top of the Git repository that holds the root.
    pub fn git_top(&self) -> Option<&Path> {
        self.root.ancestors().find(|directory| directory.join(".git").exists())
    }

    /// The Git repository, or else the working directory, if the search covers only a part of it.
    pub fn surroundings(&self, has_exclusions: bool) -> Option<PathBuf> {
        let here = || Path::new(".").canonicalize().ok().filter(|here| self.root.starts_with(here));
        let top = self.git_top().map(Path::to_owned).or_else(here).unwrap_or_else(|| self.root.clone());
        (has_exclusions || !self.named.contains(&top)).then_some(top)
    }
}
