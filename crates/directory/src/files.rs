//! Some files of a directory as they were read, and what must change in them.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use sdk::{Conflict, Manifests, Report, Resource, Result, kustomize, path};
use yaml::Stream;

use super::file::ParsedFile;
use super::unread::Unread;

/// Says why no new file can have this path, if none can.
pub type CheckRoom<'a> = &'a (dyn Fn(&str) -> Result<()> + Sync);

#[derive(Default)]
pub struct Files {
    files: Vec<(Arc<str>, Manifests)>,
    /// The bytes of the files with conflict markers, which `files` has as their "ours" side.
    conflicted: HashMap<Arc<str>, Vec<u8>>,
    pub conflicts: Vec<Conflict>,
    /// The files with something in them that may be meant as a resource, and is none.
    pub unread: Vec<Unread>,
}

pub struct FileChange {
    /// From the directory's root.
    pub path: String,
    /// `None` for a file that does not exist before, or after.
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

impl Files {
    /// Parses these files, whose bytes `read` gives. What cannot be read is an error in the report.
    pub fn read(
        paths: &[&str],
        read: &dyn Fn(&str) -> io::Result<Vec<u8>>,
        report: &mut Report,
    ) -> (Self, Vec<Resource>) {
        Self::of(paths.iter().map(|&file| ParsedFile::read(file.into(), &|| read(file))).collect(), report)
    }

    pub(crate) fn of(parsed: Vec<ParsedFile>, report: &mut Report) -> (Self, Vec<Resource>) {
        let mut all = Self { files: Vec::with_capacity(parsed.len()), ..Self::default() };
        let count = parsed.iter().flat_map(|file| &file.content).map(|(_, found)| found.len()).sum();
        let (mut resources, mut patch_files) = (Vec::with_capacity(count), Vec::new());
        for mut file in parsed {
            if file.content.is_none() && file.report.has_errors() {
                all.read_conflict(&mut file);
            }
            report
                .findings
                .extend(file.report.findings.into_iter().map(|finding| finding.in_file(&file.path)));
            all.unread.extend(file.unread.map(|cause| Unread { path: file.path.to_string(), cause }));
            patch_files.extend(file.patch_files);
            if let Some((manifests, found)) = file.content {
                resources.extend(found);
                all.files.push((file.path, manifests));
            }
        }
        kustomize::mark_patches(&mut resources, patch_files);
        (all, resources)
    }

    /// Reads a file that does not parse as its "ours" side, if conflict markers are the reason.
    fn read_conflict(&mut self, file: &mut ParsedFile) {
        let bytes = std::mem::take(&mut file.unparsed);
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

    /// The files whose bytes differ once they hold `resources`, by path.
    pub fn changes(
        &self,
        resources: &[Resource],
        check_room: CheckRoom,
        report: &mut Report,
    ) -> Vec<FileChange> {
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
            self.change(file, manifests, &resources, check_room).map_err(|error| error.in_file(file))
        });
        changes.into_iter().flatten().flatten().collect()
    }

    fn change(
        &self,
        file: &str,
        manifests: Option<&Manifests>,
        resources: &[&Resource],
        check_room: CheckRoom,
    ) -> Result<Option<FileChange>> {
        if manifests.is_none() {
            path::resource_file(file)?;
            check_room(file)?;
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
}
