//! `--since`: a fleet as a Git revision has it. Only the files that differ from the working tree's are read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use fleet::{Fleet, FleetState, suggestion};
use foldhash::HashSet;
use git::Git;
use nephio::Area;
use operate::review::OtherFile;
use sdk::{Finding, Manifests, Report, Resource, kustomize, path, secrets};
use worktree::placeholders;
use yaml::Stream;

use super::workspace::Workspace;

pub struct Revision {
    pub commit: String,
    /// The paths that differ from the working tree's, each with its bytes if the revision has it.
    changed: BTreeMap<String, Option<Vec<u8>>>,
    pub resources: Vec<Resource>,
    /// The changed files that hold resources, then or now.
    with_resources: BTreeSet<String>,
    /// The changed files of the revision that were taken for resources.
    read: HashSet<String>,
}

impl Revision {
    pub fn read(name: &str, fleet: &Fleet, workspace: &mut Workspace) -> Result<Self> {
        let (directory, report) = (workspace.directory.root(), &mut workspace.report);
        let git = Git::at(directory);
        let commit = commit_of(name, &git)?;
        let changed = changed_files(&commit, &git)
            .with_context(|| format!("Git cannot read the files of {name}; fetch that revision whole"))?;

        let (outdated, mut resources): (Vec<_>, Vec<_>) =
            workspace.resources.iter().cloned().partition(|resource| changed.contains_key(resource.file()));
        let listed: HashSet<_> = workspace.listing.files.iter().map(String::as_str).collect();
        // A file that is on disk and was not read is ignored, and has not been removed.
        let is_wanted = |file: &str| {
            path::resource_file(file).is_ok() && (listed.contains(file) || !directory.join(file).exists())
        };
        let wanted = changed.iter().filter_map(|(file, bytes)| Some((file, bytes.as_ref()?)));
        let clusters = fleet.directory_of(Area::Clusters, "");
        let parsed = report.map(
            Vec::from_iter(wanted.filter(|(file, _)| is_wanted(file))),
            |(file, bytes), report| {
                let resources = resources_in(file, bytes.clone());
                if resources.is_none() && path::below(&clusters, file).is_some() {
                    let fault = format!("{name} does not have it as valid YAML, so it counts as new");
                    report.add(Finding::warning(fault).in_file(file));
                }
                Ok(resources.unwrap_or_default())
            },
        );
        let earlier: Vec<_> = parsed.into_iter().flatten().flatten().collect();
        let read: HashSet<String> = earlier.iter().map(|resource| resource.file().into()).collect();
        let with_resources =
            outdated.iter().map(|resource| resource.file().into()).chain(read.iter().cloned()).collect();
        if !earlier.is_empty() {
            resources.extend(earlier);
            resources.sort_by(|first, second| first.position().cmp(&second.position()));
        }
        Ok(Self { commit, changed, resources, with_resources, read })
    }

    pub fn has_other_resources(&self) -> bool {
        !self.with_resources.is_empty()
    }

    /// Whether a file has changed that a chart or a plugin may read from disk, where only its present text is.
    pub fn may_affect_programs(&self, fleet: &Fleet) -> bool {
        let is_only_read_by_kweave = |file: &String| {
            let from_root = path::below(fleet.root(), file).unwrap_or_default();
            let mut areas = Area::ALL.map(Area::directory).into_iter().chain(["approvals"]);
            self.with_resources.contains(file)
                && (!from_root.contains('/') || areas.any(|area| path::below(area, from_root).is_some()))
        };
        let is_inert = |file: &String| file.ends_with(".md") || path::file_name(file) == placeholders::FILE;
        !self.changed.keys().all(|file| is_only_read_by_kweave(file) || is_inert(file))
    }

    /// The fleet with nothing but the objects and records that it had. No fault in its sources matters to that.
    pub fn outputs(&self, fleet: &Fleet) -> sdk::Result<FleetState> {
        let [clusters, ledger] =
            [Area::Clusters.directory(), store::ledger::FILE].map(|name| path::join(fleet.root(), name));
        let is_output = |resource: &&Resource| {
            resource.file() == ledger || path::below(&clusters, resource.file()).is_some()
        };
        let outputs: Vec<_> =
            self.resources.iter().filter(is_output).chain([&fleet.resource]).cloned().collect();
        Ok(store::read(&outputs, &mut Report::default())?.remove(0))
    }

    /// The changed files in `clusters/` that hold no resource which kweave reads.
    pub fn other_files(&self, fleet: &Fleet, workspace: &Workspace) -> Result<Vec<OtherFile>> {
        let (root, clusters) = (workspace.directory.root(), fleet.directory_of(Area::Clusters, ""));
        let read_now: HashSet<_> = workspace.resources.iter().map(Resource::file).collect();
        let mut files = Vec::new();
        for (file, bytes) in
            self.changed.iter().filter(|(file, _)| path::file_name(file) != placeholders::FILE)
        {
            let Some(from_clusters) = path::below(&clusters, file) else { continue };
            let before = if self.read.contains(file) { None } else { bytes.clone() };
            let after = if read_now.contains(file.as_str()) {
                None
            } else {
                on_disk(&root.join(file)).with_context(|| format!("cannot read {file}"))?
            };
            if before != after {
                files.push(OtherFile {
                    path: from_clusters.into(),
                    before,
                    after,
                    is_secret: self.is_secret(file, root),
                });
            }
        }
        Ok(files)
    }

    /// Whether it is an env file, or a `secretGenerator` in a directory above it reads it or did.
    fn is_secret(&self, file: &str, root: &Path) -> bool {
        let lists_it = |directory: &str, bytes: Vec<u8>| {
            let documents = Stream::parse(bytes).map(|stream| stream.documents).unwrap_or_default();
            let mut listed = documents.iter().flat_map(|document| secrets::generator_files(document.root()));
            listed.any(|listed| path::resolve(directory, listed).as_deref() == Some(file))
        };
        let has_generator = |directory: &str| {
            kustomize::FILE_NAMES.iter().map(|name| path::join(directory, name)).any(|kustomization| {
                let versions =
                    [self.changed.get(&kustomization).cloned(), on_disk(&root.join(&kustomization)).ok()];
                versions.into_iter().filter_map(Option::flatten).any(|bytes| lists_it(directory, bytes))
            })
        };
        path::file_name(file).split('.').any(|part| part == "env") || path::ancestors(file).any(has_generator)
    }
}

/// A link is not followed, and stands for where it leads.
fn on_disk(file: &Path) -> std::io::Result<Option<Vec<u8>>> {
    match file.symlink_metadata() {
        Ok(found) if found.is_file() => std::fs::read(file).map(Some),
        Ok(found) if found.is_symlink() => {
            Ok(Some(format!("a link to {}\n", file.read_link()?.display()).into()))
        }
        _ => Ok(None),
    }
}

/// Those that Git does not track yet count too, unless it ignores them.
fn changed_files(commit: &str, git: &Git) -> Result<BTreeMap<String, Option<Vec<u8>>>, git::Error> {
    let differing =
        ["--no-optional-locks", "diff", "--name-only", "--no-renames", "--relative", "-z", commit, "--"];
    let mut changed = BTreeMap::new();
    for listing in [git.run(&differing)?, git.run(&["ls-files", "--others", "--exclude-standard", "-z"])?] {
        let names = listing.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        changed.extend(names.map(|name| (String::from_utf8_lossy(name).into_owned(), None)));
    }
    if !changed.is_empty() {
        let files = git.files(commit, &["."], &|file| changed.contains_key(file))?;
        changed.extend(files.into_iter().map(|(file, bytes)| (file, Some(bytes))));
    }
    Ok(changed)
}

/// The resources in one of [`Git::files`]. `None` if it is not YAML.
fn resources_in(file: &str, bytes: Vec<u8>) -> Option<Vec<Resource>> {
    let stream = Stream::parse(bytes).ok()?;
    Some(Manifests::take_apart(stream, Some(&Arc::from(file)), &mut Report::default()).1)
}

pub fn commit_of(revision: &str, git: &Git) -> Result<String> {
    ensure!(git.is_repository()?, "--since needs `git`, and a directory that is in a Git repository");
    if let Some(commit) = git.resolve(&format!("{revision}^{{commit}}"))? {
        return Ok(commit);
    }
    let names = git.lines(&["for-each-ref", "--format=%(refname:short)"])?;
    let nearest = suggestion(revision, names.iter().map(String::as_str).chain(["HEAD"]));
    bail!(
        "there is no revision {revision:?}{nearest}; name a branch, tag or commit that this clone has fetched"
    )
}
