//! Git keeps no empty directory, and Flux prunes nothing from a cluster whose path is gone. So a site
//! without any output has a placeholder in `clusters/`, and under `sync: flux` one in `sync/`, also once the
//! site is removed.

use directory::{FileChange, Listing};
use foldhash::HashSet;
use nephio::{Area, Layout, Settings, SyncTool};
use sdk::{Resource, path, read_file};
use store::{Census, ledger};

/// No tool that applies manifests reads a file of this name.
pub const FILE: &str = ".gitkeep";
pub const TEXT: &[u8] =
    b"# kweave keeps this directory while its site exists, so that Flux or Argo CD can prune the cluster.\n";

/// Adds the placeholders that come and go to a render's `changes`, and sorts those by path. `resources`
/// are those after the render, or at least its written half, and `before` is the census from before it.
pub fn add(changes: &mut Vec<FileChange>, resources: &[Resource], before: &Census, listing: &Listing) {
    // kpt cannot write placeholders, and a fleet that it has rendered must count as up to date.
    if !changes.is_empty() {
        changes.extend(needed(resources, before, changes, listing));
    }
    changes.sort_unstable_by(|first, second| first.path.cmp(&second.path));
}

fn needed(
    resources: &[Resource],
    before: &Census,
    changes: &[FileChange],
    listing: &Listing,
) -> Vec<FileChange> {
    let layout = Layout::of(resources);
    let mut placeholders = Vec::new();
    for (number, fleet) in layout.fleets.iter().map(|&place| &resources[place]).enumerate() {
        let root = path::directory(fleet.file());
        if ledger::place(root, resources).is_none() {
            continue;
        }
        let clusters = Area::Clusters.below(fleet);
        let sync = path::join(root, fleet::sync::DIRECTORY);
        let has_sync = Settings::of(fleet).is_ok_and(|settings| settings.sync == Some(SyncTool::Flux));
        let is_inside = |file: &&str| path::below(&clusters, file).or(path::below(&sync, file)).is_some();
        let removed = changes.iter().filter(|change| change.new.is_none()).map(|change| change.path.as_str());
        let removed: HashSet<_> = removed.filter(is_inside).collect();
        let written = changes.iter().filter(|change| change.new.is_some()).map(|change| change.path.as_str());
        let kept = listing.files.iter().map(String::as_str).filter(|file| !removed.contains(file));
        let (occupied, emptied) =
            (holders(kept.chain(written).filter(is_inside)), holders(removed.iter().copied()));

        let sites =
            layout.packages.iter().filter(|package| package.fleet == number && package.area == Area::Sites);
        let present = sites.filter(|site| !site.id.is_empty()).map(|site| path::join(&clusters, &site.id));
        let former =
            before.cluster_directories.iter().filter(|directory| emptied.contains(directory.as_str()));
        let freezes = fleet::freeze::find(root, resources.iter()).unwrap_or_default();
        for directory in HashSet::from_iter(present.chain(former.cloned())) {
            let site = path::below(&clusters, &directory).unwrap_or_default();
            if freezes.contains_key(site) {
                continue;
            }
            for (directory, is_followed) in [(path::join(&sync, site), has_sync), (directory.clone(), true)] {
                let file = path::join(&directory, FILE);
                if !is_followed || occupied.contains(directory.as_str()) {
                    placeholders.extend(removal(file, listing));
                } else if listing.check_room(&file).is_ok() {
                    placeholders.push(FileChange { path: file, old: None, new: Some(TEXT.into()) });
                }
            }
        }
    }
    placeholders
}

/// Every directory that holds one of these files, at any depth.
fn holders<'f>(files: impl Iterator<Item = &'f str>) -> HashSet<&'f str> {
    let mut directories = HashSet::default();
    for file in files {
        _ = path::ancestors(file).all(|directory| directories.insert(directory));
    }
    directories
}

/// The change that deletes this file, if it is kweave's placeholder.
pub fn removal(file: String, listing: &Listing) -> Option<FileChange> {
    let on_disk = listing.root().join(&file);
    let bytes = on_disk.symlink_metadata().ok()?.is_file().then(|| read_file(on_disk))?.ok()?;
    is_ours(&bytes).then_some(FileChange { path: file, old: Some(bytes), new: None })
}

pub fn is_ours(bytes: &[u8]) -> bool {
    bytes.trim_ascii() == TEXT.trim_ascii()
}
