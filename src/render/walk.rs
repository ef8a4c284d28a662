//! Finds the files that hold resources, as kpt does.

use std::fs::DirEntry;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use foldhash::HashMap;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::krm::path;
use crate::parallel;

const IGNORE_FILE: &str = ".krmignore";

/// The rules of the nearest package's `.krmignore`. As under kpt, a subpackage starts afresh.
#[derive(Clone, Default)]
pub struct Ignores(Option<Arc<Gitignore>>);

impl Ignores {
    fn read(root: &Path, directory: &str) -> Result<Self> {
        let file = path::join(directory, IGNORE_FILE);
        let bytes = crate::function::read_file(root.join(&file))?;
        let (text, _) = crate::yaml::Encoding::decode(bytes).with_context(|| file.clone())?;
        let mut rules = GitignoreBuilder::new(directory);
        text.lines()
            .try_for_each(|line| rules.add_line(None, line).map(drop))
            .with_context(|| file.clone())?;
        Ok(Self(Some(Arc::new(rules.build()?))))
    }

    pub fn hide(&self, path: &str, is_directory: bool) -> bool {
        self.0.as_ref().is_some_and(|rules| rules.matched(path, is_directory).is_ignore())
    }
}

pub struct Walked<T> {
    /// By depth, and then by path.
    pub files: Vec<T>,
    /// Every directory that was entered, with the rules for what is in it.
    pub directories: HashMap<String, Ignores>,
}

struct Listing<T> {
    files: Vec<T>,
    directories: Vec<String>,
    ignores: Ignores,
}

/// Calls `visit`, on all cores, for each resource file in the directories that `enters` accepts.
/// Both get paths from `root`.
pub fn walk<T: Send>(
    root: &Path,
    enters: impl Fn(&str) -> bool + Sync,
    visit: impl Fn(String, &DirEntry) -> T + Sync,
) -> Result<Walked<T>> {
    let mut walked = Walked { files: Vec::new(), directories: HashMap::default() };
    let mut level = vec![(String::new(), Ignores::default())];
    while !level.is_empty() {
        let listings = parallel::map(std::mem::take(&mut level), |(directory, ignores)| {
            let listing = list(root, &directory, ignores, &visit);
            (listing.with_context(|| format!("cannot read {}", root.join(&directory).display())), directory)
        });
        for (listing, directory) in listings {
            let Listing { files, directories, ignores } = listing?;
            walked.files.extend(files);
            level.extend(
                directories.into_iter().filter(|below| enters(below)).map(|below| (below, ignores.clone())),
            );
            walked.directories.insert(directory, ignores);
        }
    }
    Ok(walked)
}

fn list<T: Send>(
    root: &Path,
    directory: &str,
    mut ignores: Ignores,
    visit: &(impl Fn(String, &DirEntry) -> T + Sync),
) -> Result<Listing<T>> {
    let mut entries = Vec::new();
    for entry in root.join(directory).read_dir()? {
        let entry = entry?;
        let (name, file_type) = (entry.file_name(), entry.file_type()?);
        let is_wanted = |name: &str| match file_type.is_dir() {
            true => name != ".git" && name != ".kweave",
            false => file_type.is_file() && (path::is_resource_file(name) || name == IGNORE_FILE),
        };
        if is_wanted(&name.to_string_lossy()) {
            let name =
                name.into_string().map_err(|name| anyhow!("the name {name:?} is not UTF-8; rename it"))?;
            entries.push((path::join(directory, &name), file_type.is_dir(), entry));
        }
    }
    entries.sort_unstable_by(|first, second| first.0.cmp(&second.0));

    let holds = |name: &str| {
        entries.iter().any(|(path, is_directory, _)| !is_directory && path::file_name(path) == name)
    };
    if directory.is_empty() || holds("Kptfile") {
        ignores = if holds(IGNORE_FILE) { Ignores::read(root, directory)? } else { Ignores::default() };
    }
    // No rule hides a package's own Kptfile.
    entries.retain(|(path, is_directory, _)| {
        path::file_name(path) == "Kptfile" || !ignores.hide(path, *is_directory)
    });
    let (directories, files): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|(_, is_directory, _)| *is_directory);
    let files = parallel::map(
        files.into_iter().filter(|(path, ..)| path::is_resource_file(path)),
        |(path, _, entry)| visit(path, &entry),
    );
    Ok(Listing { files, directories: directories.into_iter().map(|(path, ..)| path).collect(), ignores })
}
