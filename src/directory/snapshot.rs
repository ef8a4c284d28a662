//! The files of a directory as they were read, and what must change in them.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use sdk::{Finding, Manifests, Report, Resource, Result, path, read_file};
use yaml::Stream;

use super::Directory;
use super::ignores::Ignores;
use super::walk::walk;
use crate::pipeline::NO_KPTFILE;

pub struct Snapshot {
    root: PathBuf,
    files: Vec<(Arc<str>, Manifests)>,
    directories: HashMap<String, Ignores>,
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
        let walked = walk(&self.root, enters, |file, entry| {
            self.progress.inc(1);
            let (file, mut report) = (Arc::from(file), Report::default());
            let bytes = read_file(entry.path())
                .map_err(|error| vec![Finding::error(format!("cannot read this file: {error}"))]);
            let stream = bytes.and_then(|bytes| {
                Stream::parse(bytes).map_err(|errors| errors.into_iter().map(Finding::from).collect())
            });
            let stream = stream.map_err(|errors| report.findings = errors).ok();
            (stream.map(|stream| Manifests::take_apart(stream, Some(&file), &mut report)), file, report)
        })?;
        for link in &walked.links {
            let advice = "links are not followed; put a copy there, or list it in .krmignore";
            report.add(Finding::warning(advice).in_file(link));
        }
        let mut snapshot = Snapshot {
            root: self.root.clone(),
            files: Vec::with_capacity(walked.files.len()),
            directories: walked.directories,
        };
        let mut resources = Vec::with_capacity(
            walked.files.iter().flat_map(|(read, ..)| read).map(|(_, found)| found.len()).sum(),
        );
        for (read, file, problems) in walked.files {
            problems.findings.into_iter().for_each(|finding| report.add(finding.in_file(&file)));
            if let Some((manifests, found)) = read {
                if found.is_empty() && path::file_name(&file) == "Kptfile" {
                    report.add(Finding::error(NO_KPTFILE).in_file(&file));
                }
                resources.extend(found);
                snapshot.files.push((file, manifests));
            }
        }
        self.progress.set_message("rendering");
        Ok((snapshot, resources))
    }
}

impl Snapshot {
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
        let mut touched: Vec<_> = files.into_iter().filter(|(_, content)| !is_untouched(content)).collect();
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
            self.check_new(file)?;
        }
        let (old, empty) = (manifests.map(Manifests::original), Manifests::empty(file));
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
    fn check_new(&self, file: &str) -> Result<()> {
        path::resource_file(file)?;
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
