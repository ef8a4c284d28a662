//! Finds the files that hold resources, as kpt does.

use std::fs::DirEntry;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use foldhash::HashMap;
use sdk::path;
use yaml::parallel;

use super::exclusions::Exclusions;
use super::ignores::{IGNORE_FILE, Ignores};
use super::unread::{Cause, Unread};

pub struct Walked<T> {
    /// By depth, and then by path.
    pub files: Vec<T>,
    /// Every directory that was entered, with the rules for what is in it.
    pub directories: HashMap<String, Ignores>,
    /// The links that stand where a resource file or a directory would be read.
    pub links: Vec<String>,
    /// What else was passed over, although it may hold resources.
    pub unread: Vec<Unread>,
}

struct Listing<T> {
    files: Vec<T>,
    directories: Vec<String>,
    links: Vec<String>,
    unread: Vec<Unread>,
    ignores: Ignores,
}

/// Calls `visit`, on all cores, for each resource file in the directories that `enters` accepts.
/// Both get paths from `root`.
pub fn walk<T: Send>(
    root: &Path,
    enters: impl Fn(&str) -> bool + Sync,
    visit: impl Fn(String, &DirEntry) -> T + Sync,
) -> Result<Walked<T>> {
    walk_without(&Exclusions::default(), root, enters, visit)
}

pub(super) fn walk_without<T: Send>(
    exclusions: &Exclusions,
    root: &Path,
    enters: impl Fn(&str) -> bool + Sync,
    visit: impl Fn(String, &DirEntry) -> T + Sync,
) -> Result<Walked<T>> {
    let mut walked =
        Walked { files: Vec::new(), directories: HashMap::default(), links: Vec::new(), unread: Vec::new() };
    let mut level = vec![(String::new(), Ignores::default())];
    while !level.is_empty() {
        let listings = parallel::map(std::mem::take(&mut level), |(directory, ignores)| {
            (list(root, &directory, ignores, exclusions, &visit), directory)
        });
        for (listing, directory) in listings {
            let Listing { files, directories, links, unread, ignores } = listing?;
            walked.unread.extend(unread);
            walked.links.extend(links);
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
    exclusions: &Exclusions,
    visit: &(impl Fn(String, &DirEntry) -> T + Sync),
) -> Result<Listing<T>> {
    let unreadable = || format!("cannot read {}", root.join(directory).display());
    let (mut entries, mut links, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    for entry in root.join(directory).read_dir().with_context(unreadable)? {
        let entry = entry.with_context(unreadable)?;
        let (name, file_type) = (entry.file_name(), entry.file_type().with_context(unreadable)?);
        if file_type.is_symlink() {
            links.push((path::join(directory, &name.to_string_lossy()), entry.path().is_dir()));
        }
        let is_wanted = |name: &str| match file_type.is_dir() {
            true => name != ".git" && name != ".kweave",
            false => file_type.is_file() && (path::is_resource_file(name) || name == IGNORE_FILE),
        };
        if is_wanted(&name.to_string_lossy()) {
            let name = name
                .into_string()
                .map_err(|name| anyhow!("{}: the name {name:?} is not UTF-8; rename it", unreadable()))?;
            entries.push((path::join(directory, &name), file_type.is_dir(), entry));
        } else if file_type.is_file() && path::is_resource_file(&name.to_string_lossy().to_lowercase()) {
            unread.push(Unread {
                path: path::join(directory, &name.to_string_lossy()),
                cause: Cause::Extension,
            });
        }
    }
    entries.sort_unstable_by(|first, second| first.0.cmp(&second.0));

    let holds = |name: &str| {
        entries.iter().any(|(path, is_directory, _)| !is_directory && path::file_name(path) == name)
    };
    if directory.is_empty() || holds("Kptfile") {
        if let Some((link, _)) = links.iter().find(|(link, _)| path::file_name(link) == IGNORE_FILE) {
            bail!("{link} is a link, and links are not followed; put a copy of the file there");
        }
        ignores = if holds(IGNORE_FILE) { Ignores::read(root, directory)? } else { Ignores::default() };
    }
    links.retain(|(link, is_directory)| {
        (*is_directory || path::is_resource_file(link))
            && !ignores.hide(link, *is_directory)
            && !exclusions.hide(link)
    });
    links.sort_unstable();
    let links = links.into_iter().map(|(link, _)| link).collect();
    let is_chart = holds("Chart.yaml");
    entries.retain(|(path, is_directory, _)| match path::file_name(path) {
        // No rule hides a package's own Kptfile.
        "Kptfile" => true,
        // A chart's templates only become YAML when Helm renders them.
        "templates" if is_chart => false,
        _ => {
            let cause = if ignores.hide(path, *is_directory) {
                Some(Cause::Ignored)
            } else {
                exclusions.hide(path).then_some(Cause::Excluded)
            };
            let is_read = cause.is_none();
            unread.extend(cause.map(|cause| Unread { path: path.clone(), cause }));
            is_read
        }
    });
    let (directories, files): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|(_, is_directory, _)| *is_directory);
    let files = parallel::map(
        files.into_iter().filter(|(path, ..)| path::is_resource_file(path)),
        |(path, _, entry)| visit(path, &entry),
    );
    Ok(Listing {
        files,
        directories: directories.into_iter().map(|(path, ..)| path).collect(),
        links,
        unread,
        ignores,
    })
}
