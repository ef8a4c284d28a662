//! The files of a directory as they were read, and what must change in them.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use sdk::{Conflict, Finding, Manifests, Report, Resource, Result, kustomize, path, read_file};
use yaml::Stream;

use super::Directory;
use super::file::ParsedFile;
use super::ignores::Ignores;
use super::walk::walk_without;

/// Git keeps no empty directory. No tool that applies manifests reads a file of this name.
const PLACEHOLDER: &str = ".gitkeep";
const PLACEHOLDER_TEXT: &[u8] =
    b"# kweave keeps this directory while its site exists, so that Flux or Argo CD can prune the cluster.\n";

pub struct Snapshot {
    root: PathBuf,
    files: Vec<(Arc<str>, Manifests)>,
    directories: HashMap<String, Ignores>,
    /// The bytes of the files with conflict markers, which `files` has as their "ours" side.
    conflicted: HashMap<Arc<str>, Vec<u8>>,
    pub conflicts: Vec<Conflict>,
}

pub struct FileChange {
    /// From the directory's root.
    pub path: String,
    /// `None` for a file that does not exist before, or after.
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

impl Directory {
    /// Parses each file of the directories that `enters` accepts, once. What cannot be read is an
    /// error in the report.
    pub fn read(
        &self,
        enters: impl Fn(&str) -> bool + Sync,
        report: &mut Report,
    ) -> anyhow::Result<(Snapshot, Vec<Resource>)> {
        self.progress.set_message("reading");
        let walked = walk_without(&self.exclusions, &self.root, enters, |file, entry| {
            self.progress.inc(1);
            ParsedFile::read(file, &entry.path())
        })?;
        for link in &walked.links {
            let advice = "links are not followed; put a copy there, or list it in .krmignore";
            report.add(Finding::warning(advice).in_file(link));
        }
        let mut snapshot = Snapshot {
            root: self.root.clone(),
            files: Vec::with_capacity(walked.files.len()),
            directories: walked.directories,
            conflicted: HashMap::default(),
            conflicts: Vec::new(),
        };
        let count = walked.files.iter().flat_map(|file| &file.content).map(|(_, found)| found.len()).sum();
        let (mut resources, mut patch_files) = (Vec::with_capacity(count), Vec::new());
        for mut file in walked.files {
            if file.content.is_none() && file.report.has_errors() {
                snapshot.read_conflict(&mut file);
            }
            report
                .findings
                .extend(file.report.findings.into_iter().map(|finding| finding.in_file(&file.path)));
            patch_files.extend(file.patch_files);
            if let Some((manifests, found)) = file.content {
                resources.extend(found);
                snapshot.files.push((file.path, manifests));
            }
        }
        kustomize::mark_patches(&mut resources, patch_files);
        self.progress.set_message("rendering");
        Ok((snapshot, resources))
    }
}

impl Snapshot {
    /// Reads a file that does not parse as its "ours" side, if conflict markers are the reason.
    fn read_conflict(&mut self, file: &mut ParsedFile) {
        let Ok(bytes) = read_file(self.root.join(&*file.path)) else { return };
        let Some(sides) = super::markers::split(&bytes) else { return };
        let [ours, theirs] = [sides.ours, sides.theirs].map(|side| {
            let mut report = Report::default();
            let content = Manifests::take_apart(Stream::parse(side).ok()?, Some(&file.path), &mut report);
            (!report.has_errors()).then_some(content)
        });
        let resources = |side: &Option<(Manifests, Vec<Resource>)>| {
            side.as_ref().filter(|(manifests, _)| !manifests.has_other_data()).map(|(_, found)| found.clone())
        };
        let (line, path) = (sides.line, file.path.to_string());
        self.conflicts.push(Conflict {
            file: path,
            line,
            ours: resources(&ours),
            theirs: resources(&theirs),
        });
        self.conflicted.insert(file.path.clone(), bytes);
        file.content = Some(ours.unwrap_or_else(|| (Manifests::empty(&file.path), Vec::new())));
        file.report = Report::default();
    }

    /// Gives each site's empty directory a placeholder, and takes it from every other.
    pub fn placeholder_changes(&self, areas: &[String], empty: &[String]) -> Vec<FileChange> {
        if areas.is_empty() {
            return Vec::new();
        }
        let empty: foldhash::HashSet<_> = empty.iter().collect();
        let mut changes = Vec::new();
        for file in empty.iter().map(|directory| path::join(directory, PLACEHOLDER)) {
            if self.check_room(&file).is_ok() {
                changes.push(FileChange { path: file, old: None, new: Some(PLACEHOLDER_TEXT.into()) });
            }
        }
        // A directory that holds a resource file is a deployment's.
        let is_candidate = |directory: &&String| {
            areas.iter().any(|area| path::below(area, directory).is_some()) && !empty.contains(directory)
        };
        let with_files: foldhash::HashSet<_> =
            self.files.iter().map(|(file, _)| path::directory(file)).collect();
        for directory in
            self.directories.keys().filter(is_candidate).filter(|found| !with_files.contains(found.as_str()))
        {
            let file = path::join(directory, PLACEHOLDER);
            if self.root.join(&file).symlink_metadata().is_ok_and(|found| found.is_file())
                && let Ok(bytes) = read_file(self.root.join(&file))
                && bytes.trim_ascii() == PLACEHOLDER_TEXT.trim_ascii()
            {
                changes.push(FileChange { path: file, old: Some(bytes), new: None });
            }
        }
        changes
    }

    /// The files whose bytes differ once they hold `resources`, by path.
    pub fn changes(&self, resources: &[Resource], report: &mut Report) -> Vec<FileChange> {
        let mut files: HashMap<&str, (Option<&Manifests>, Vec<&Resource>)> =
            self.files.iter().map(|(file, manifests)| (&**file, (Some(manifests), Vec::new()))).collect();
        for same_file in resources.chunk_by(|first, second| first.path() == second.path()) {
            files.entry(same_file[0].file()).or_default().1.extend(same_file);
        }
        let is_untouched = |(manifests, resources): &(Option<&Manifests>, Vec<&Resource>)| {
            manifests.is_some_and(|manifests| manifests.resource_count() == resources.len())
                && resources.iter().all(|resource| resource.is_untouched())
        };
        let mut touched: Vec<_> = files
            .into_iter()
            .filter(|(file, content)| !is_untouched(content) || self.conflicted.contains_key(*file))
            .collect();
        touched.sort_unstable_by_key(|(file, _)| *file);
        let changes = report.map(touched, |(file, (manifests, resources)), _| {
            self.change(file, manifests, &resources).map_err(|error| error.in_file(file))
        });
        changes.into_iter().flatten().flatten().collect()
    }

    fn change(
        &self,
        file: &str,
        manifests: Option<&Manifests>,
        resources: &[&Resource],
    ) -> Result<Option<FileChange>> {
        if manifests.is_none() {
            path::resource_file(file)?;
            self.check_room(file)?;
        }
        let old = self.conflicted.get(file).cloned().or_else(|| manifests.map(Manifests::original));
        let empty = Manifests::empty(file);
        let manifests = manifests.unwrap_or(&empty);
        let is_kept = !resources.is_empty() || manifests.has_other_data();
        let new = is_kept
            .then(|| manifests.put_together(resources.iter().copied().cloned().collect()))
            .transpose()?
            .map(|stream| stream.to_bytes());
        Ok((old != new).then(|| FileChange { path: file.into(), old, new }))
    }

    /// A new file must be one that the next run reads, and must not take the place of, or lie
    /// behind, anything that this run passed over.
    fn check_room(&self, file: &str) -> Result<()> {
        let mut first_new = file;
        for directory in path::ancestors(file) {
            let Some(ignores) = self.directories.get(directory) else {
                first_new = directory;
                continue;
            };
            let mut new_paths =
                std::iter::once(file).chain(path::ancestors(file)).take_while(|new| *new != directory);
            if let Some(hidden) = new_paths.find(|new| ignores.hide(new, *new != file)) {
                return Err(format!(
                    "it would be written, but .krmignore hides {hidden}; take that rule out"
                )
                .into());
            }
            break;
        }
        match self.root.join(first_new).symlink_metadata() {
            Ok(_) => Err(format!("it would be written, but {first_new} is a link or something else that is not read; move that away").into()),
            Err(_) => Ok(()),
        }
    }
}
