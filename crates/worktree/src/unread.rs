//! Unread is not removed: a fleet must not prune, thaw or unapprove anything because a file was passed over.

use std::cell::LazyCell;
use std::path::Path;

use directory::{Cause, Listing, Unread};
use fleet::objects::SHARED;
use fleet::{approval_files, freeze};
use foldhash::HashSet;
use git::Git;
use nephio::metadata::Overlay;
use nephio::{Area, Layout};
use sdk::{Finding, Report, Resource, path, read_file};
use store::ledger;

const CONSEQUENCE: &str = "this is part of the fleet, and would count as removed";

/// Adds an error for each of the `unread` that belongs to a fleet among `resources`.
pub fn check<'u>(
    unread: impl IntoIterator<Item = &'u Unread>,
    resources: &[Resource],
    listing: &Listing,
    report: &mut Report,
) {
    check_freezes(resources, listing, report);
    let unread: Vec<_> = unread.into_iter().collect();
    if unread.is_empty() {
        return;
    }
    for fleet in Layout::fleets_among(resources).into_iter().map(|place| &resources[place]) {
        let root = path::directory(fleet.file());
        let in_use = LazyCell::new(|| InUse::of(fleet, resources, listing));
        for Unread { path: found, cause } in unread.iter().copied() {
            let Some(own) = path::below(root, found) else { continue };
            let on_disk = listing.root().join(found);
            let matters = match part_of(own) {
                Some(Area::Templates | Area::Sites | Area::Topologies) if is_hidden(cause) => {
                    in_use.overlaps(found)
                }
                Some(Area::Clusters) => in_use.overlaps(found),
                _ => is_of_fleet(own) || (!own.contains('/') && mentions(&on_disk, Overlay::KIND)),
            };
            if matters
                && !is_of_chart(found, listing.root())
                && may_hold_resources(&on_disk, cause, part_of(own))
            {
                report.add(Finding::error(format!("{CONSEQUENCE}, because {cause}")).in_file(found));
            }
        }
    }
}

/// For a function that kpt has given `resources` from `directory`: adds an error for each part of a fleet that an
/// ignore rule or a sparse checkout has kept from it. Under Porch and in a container there is no such directory.
pub fn check_given(resources: &[Resource], directory: &Path, report: &mut Report) -> anyhow::Result<()> {
    let (fleets, directory) = (Layout::fleets_among(resources), Path::new(".").join(directory));
    let is_there = |&place: &usize| mentions(&directory.join(resources[place].file()), "Fleet");
    if fleets.is_empty() || !fleets.iter().all(is_there) {
        return Ok(());
    }
    let listing = Listing::of(&directory.canonicalize()?)?;
    // kpt reads some of what the command passes over, such as a subpackage that `.krmignore` lists.
    let given: HashSet<_> = resources
        .iter()
        .flat_map(|resource| path::ancestors(resource.file()).chain([resource.file()]))
        .collect();
    let hidden =
        listing.unread.iter().filter(|unread| is_hidden(&unread.cause) && !given.contains(&*unread.path));
    check(hidden, resources, &listing, report);
    Ok(check_sparse(resources, listing.root(), report)?)
}

/// A write that failed leaves an empty file, and that must not thaw a site.
fn check_freezes(resources: &[Resource], listing: &Listing, report: &mut Report) {
    for place in Layout::fleets_among(resources) {
        let directory = path::join(path::directory(resources[place].file()), freeze::DIRECTORY);
        for file in listing.files.iter().filter(|file| path::below(&directory, file).is_some()) {
            if path::is_resource_file(file)
                && read_file(listing.root().join(file)).is_ok_and(|bytes| bytes.trim_ascii().is_empty())
            {
                report.add(
                    Finding::error("it is empty; put its Freeze back, or delete it to thaw the site")
                        .in_file(file),
                );
            }
        }
    }
}

/// Adds an error if a sparse checkout leaves out a file of a fleet among `resources`.
pub fn check_sparse(resources: &[Resource], directory: &Path, report: &mut Report) -> Result<(), git::Error> {
    let fleets = Layout::fleets_among(resources);
    if fleets.is_empty() || !may_be_sparse(directory) {
        return Ok(());
    }
    let listed = Git::at(directory).run(&["ls-files", "-t", "-z"])?;
    let listed = String::from_utf8_lossy(&listed);
    // Git tags each file that it does not check out with an S.
    let skipped = listed.split('\0').filter_map(|entry| entry.strip_prefix("S "));
    let mut missing = skipped.filter(|file| {
        let own =
            fleets.iter().filter_map(|&place| path::below(path::directory(resources[place].file()), file));
        let is_needed = own.into_iter().any(|own| {
            (path::is_resource_file(own) && (is_of_fleet(own) || !own.contains('/')))
                || is_of_chart(file, directory)
        });
        is_needed && !directory.join(file).exists()
    });
    if let Some(first) = missing.next() {
        let others = match missing.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        report.add(Finding::error(format!(
            "{CONSEQUENCE}, because a sparse checkout leaves out this file{others}; check out the whole fleet, \
             as with `git sparse-checkout disable`"
        )).in_file(first));
    }
    Ok(())
}

/// Git keeps a sparse checkout's patterns in one file. Where there is none, Git need not be asked, and a
/// render works without it.
fn may_be_sparse(directory: &Path) -> bool {
    let has_patterns = |git_directory: &Path| git_directory.join("info/sparse-checkout").exists();
    match directory.ancestors().map(|above| above.join(".git")).find(|found| found.exists()) {
        Some(found) if found.is_dir() => has_patterns(&found),
        // In a linked worktree or a submodule, this file names the real directory.
        Some(file) => std::fs::read_to_string(&file).is_ok_and(|text| {
            text.strip_prefix("gitdir:")
                .is_some_and(|named| has_patterns(&file.with_file_name("").join(named.trim())))
        }),
        None => std::env::var_os("GIT_DIR").is_some_and(|named| has_patterns(named.as_ref())),
    }
}

fn is_hidden(cause: &Cause) -> bool {
    matches!(cause, Cause::Ignored | Cause::Excluded)
}

/// `own` is a path from the fleet's directory.
fn part_of(own: &str) -> Option<Area> {
    Area::ALL.into_iter().find(|area| own.split('/').next() == Some(area.directory()))
}

/// Whether this path, from a fleet's directory, is in one of the directories that a fleet is made of.
pub fn is_of_fleet(own: &str) -> bool {
    let first = own.split('/').next().unwrap_or_default();
    part_of(own).is_some() || [freeze::DIRECTORY, approval_files::DIRECTORY, ledger::FILE].contains(&first)
}

pub fn is_of_chart(found: &str, root: &Path) -> bool {
    std::iter::once(found)
        .chain(path::ancestors(found))
        .any(|directory| root.join(directory).join("Chart.yaml").is_file())
}

/// Without its zero bytes, a word in UTF-16 reads as in ASCII.
fn mentions(file: &Path, word: &str) -> bool {
    let Ok(mut bytes) = read_file(file) else { return false };
    bytes.retain(|&byte| byte != 0);
    bytes.windows(word.len()).any(|found| found.eq_ignore_ascii_case(word.as_bytes()))
}

fn may_hold_resources(on_disk: &Path, cause: &Cause, area: Option<Area>) -> bool {
    match cause {
        Cause::Link | Cause::Lacks { .. } => true,
        Cause::Unparsable => mentions(on_disk, "kind:"),
        // Other tools keep files of their own in `clusters/`.
        _ if area == Some(Area::Clusters) => {
            has_file_that_mentions(on_disk, &[nephio::annotations::DEPLOYMENT])
        }
        _ => has_file_that_mentions(on_disk, &["apiVersion", "kind"]),
    }
}

fn has_file_that_mentions(on_disk: &Path, words: &[&str]) -> bool {
    let name = on_disk.to_string_lossy();
    match on_disk.symlink_metadata() {
        Ok(found) if found.is_file() => {
            (path::is_resource_file(&name) || path::is_resource_file(&name.to_lowercase()))
                && words.iter().all(|word| mentions(on_disk, word))
        }
        Ok(found) if found.is_dir() && !on_disk.join("Chart.yaml").exists() => {
            // What cannot be listed may hold anything.
            on_disk.read_dir().map_or(true, |mut entries| {
                entries.any(|entry| entry.map_or(true, |entry| has_file_that_mentions(&entry.path(), words)))
            })
        }
        _ => false,
    }
}

/// The directories whose files decide what a site gets. A draft that is hidden whole, and that was
/// never in use, is not among them.
struct InUse {
    directories: HashSet<String>,
    /// The directories that hold those.
    above: HashSet<String>,
    /// Whether what has been deployed is recorded elsewhere, so that anything may be in use.
    is_unknown: bool,
}

impl InUse {
    fn of(fleet: &Resource, resources: &[Resource], listing: &Listing) -> Self {
        let root = path::directory(fleet.file());
        let directory_of = |area: Area, id: &str| path::join(&area.below(fleet), &nephio::path_of_id(id));
        let read = Layout::of(resources).packages.into_iter().filter(|package| !package.id.is_empty());
        let mut directories: HashSet<_> = read.map(|package| package.path).collect();
        let stored = ledger::place(root, resources).map(|place| ledger::read(resources[place].root()));
        for (site, entry) in stored.iter().flatten() {
            directories.insert(directory_of(Area::Sites, site));
            directories.insert(path::join(&directory_of(Area::Clusters, site), SHARED));
            for (name, record) in &entry.record.deployments {
                directories.insert(path::join(&directory_of(Area::Clusters, site), name));
                let templates = record.template.iter().chain(&record.output.template);
                directories.extend(templates.map(|template| directory_of(Area::Templates, template)));
            }
        }
        // A topology gets its Deployment resource at its first render.
        let topologies = Area::Topologies.below(fleet);
        let hidden = listing.unread.iter().map(|unread| &unread.path);
        let hidden =
            hidden.filter(|found| **found == topologies || path::below(&topologies, found).is_some());
        let was_rendered = |found: &&String| {
            has_file_that_mentions(&listing.root().join(found), &[nephio::kinds::DEPLOYMENT_GROUP])
        };
        directories.extend(hidden.filter(was_rendered).cloned());

        let above =
            directories.iter().flat_map(|directory| path::ancestors(directory)).map(Into::into).collect();
        let is_unknown = matches!(fleet.root().at(&["spec", "ship"]), Ok(Some(_)));
        Self { directories, above, is_unknown }
    }

    fn overlaps(&self, found: &str) -> bool {
        self.is_unknown
            || self.above.contains(found)
            || std::iter::once(found)
                .chain(path::ancestors(found))
                .any(|directory| self.directories.contains(directory))
    }
}
