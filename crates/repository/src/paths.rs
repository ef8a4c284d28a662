//! The paths that the user named, and the directory that holds them all.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kweave_images::discovery::CHART_FILE;

pub struct Paths {
    /// Real and absolute, as `named` are.
    pub root: PathBuf,
    pub named: Vec<PathBuf>,
    /// The way to the root from the working directory, or from `/` if the user wrote it so.
    pub prefix: String,
}

pub fn common<'p>(first: &'p Path, second: &Path) -> &'p Path {
    first.ancestors().find(|above| second.starts_with(above)).unwrap_or(first)
}

/// The way from one real path to another.
pub fn relative(from: &Path, to: &Path) -> String {
    let common = common(from, to).components().count();
    let up = from.iter().skip(common).map(|_| "..".into());
    Vec::from_iter(up.chain(to.iter().skip(common).map(|name| name.to_string_lossy()))).join("/")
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

    /// Whether a real path is one of the named ones, or lies below one.
    pub fn hold(&self, real: &Path) -> bool {
        self.named.iter().any(|named| real.starts_with(named))
    }

    /// The top of the Git repository that holds the root.
    pub fn git_top(&self) -> Option<&Path> {
        self.root.ancestors().find(|directory| directory.join(".git").exists())
    }

    /// The directory that stands for the repository: Git's, or else the working directory or the chart
    /// that holds the root.
    pub fn top(&self) -> PathBuf {
        if let Some(top) = self.git_top() {
            return top.into();
        }
        let here = Path::new(".").canonicalize().ok().filter(|here| self.root.starts_with(here));
        let start = here.unwrap_or_else(|| self.root.clone());
        start.ancestors().find(|above| above.join(CHART_FILE).is_file()).unwrap_or(&start).into()
    }
}
