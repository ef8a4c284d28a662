//! A scratch copy of the files that some environments are built from. The programs never see the user's own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use directory::FileChange;
use ignore::WalkBuilder;
use kweave_images::discovery::Environment;
use sdk::path;
use tempfile::TempDir;

use crate::Builder;

pub struct Tree {
    scratch: TempDir,
    /// The copy of the repository's top.
    pub root: PathBuf,
}

impl Tree {
    pub fn copy(
        builder: &Builder,
        environments: &[&Environment],
        changes: &[FileChange],
    ) -> io::Result<Self> {
        let scratch = tempfile::Builder::new().prefix("kweave-build-").tempdir()?;
        let root = scratch.path().canonicalize()?.join("tree");
        fs::create_dir(&root)?;
        let (inventory, tree) = (builder.inventory, Self { scratch, root });
        let contents = inventory.contents(environments.iter().copied());
        let mut files = BTreeSet::new();
        // A kustomization may read any file beside it, also in ways that kweave does not follow.
        let kustomized =
            contents.kustomizations.iter().map(|&source| path::directory(builder.file_of(source)));
        for directory in outermost(kustomized.collect()) {
            files.extend(files_below(builder.top, directory, true));
        }
        for directory in outermost(contents.charts.iter().map(String::as_str).collect()) {
            files.extend(files_below(builder.top, directory, false));
        }
        for source in contents.sources.iter().copied().chain(environments.iter().map(|built| built.source)) {
            let source = &inventory.sources()[source];
            let named = source.linked_paths().into_iter().chain([source.file.clone()]);
            files.extend(named.filter(|file| !file.starts_with("..")).map(PathBuf::from));
        }
        for file in files.iter().filter(|file| builder.top.join(file).is_file()) {
            copy_file(&builder.top.join(file), &tree.root.join(file))?;
        }
        for change in changes.iter().filter(|change| files.contains(Path::new(&change.path))) {
            fs::write(tree.root.join(&change.path), change.new.as_deref().unwrap_or_default())?;
        }
        Ok(tree)
    }

    /// An empty directory outside the copy.
    pub fn temporary(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(self.scratch.path())
    }

    /// A copy of a directory that stands beside it, so that its paths upwards lead to the same files.
    pub fn twin_of(&self, directory: &str) -> io::Result<TempDir> {
        let original = self.root.join(directory);
        let twin =
            tempfile::Builder::new().prefix(TWIN).tempdir_in(original.parent().unwrap_or(&self.root))?;
        copy_directory(&original, twin.path())?;
        Ok(twin)
    }
}

const TWIN: &str = ".kweave-twin-";

fn outermost(directories: BTreeSet<&str>) -> Vec<&str> {
    let is_inside = |directory: &str| {
        !directory.is_empty() && path::ancestors(directory).any(|above| directories.contains(above))
    };
    directories.iter().copied().filter(|directory| !is_inside(directory)).collect()
}

/// By their paths from `top`. What cannot be listed is left to the build to miss.
fn files_below(top: &Path, directory: &str, follows_git: bool) -> Vec<PathBuf> {
    let mut walk = WalkBuilder::new(top.join(directory));
    walk.standard_filters(false).git_ignore(follows_git).parents(follows_git).follow_links(true);
    walk.filter_entry(|entry| {
        entry.file_name() != ".git" && !entry.file_name().to_string_lossy().starts_with(TWIN)
    });
    let files = walk
        .build()
        .filter_map(Result::ok)
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files.filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.to_owned())).collect()
}

/// The copy can be written, whatever the original's mode.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    io::copy(&mut fs::File::open(from)?, &mut fs::File::create(to)?).map(drop)
}

pub fn copy_directory(from: &Path, to: &Path) -> io::Result<()> {
    files_below(from, "", false).iter().try_for_each(|file| copy_file(&from.join(file), &to.join(file)))
}
