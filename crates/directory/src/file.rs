//! Reads one file of a directory.

use std::path::Path;
use std::sync::Arc;

use sdk::{Finding, Manifests, NO_KPTFILE, Report, Resource, kustomize, path, read_file};
use yaml::Stream;

use super::unread::Cause;

pub struct ParsedFile {
    /// From the directory's root.
    pub path: Arc<str>,
    /// `None` if it cannot be read.
    pub content: Option<(Manifests, Vec<Resource>)>,
    /// Those that it lists, if it is a kustomization.
    pub patch_files: Vec<String>,
    pub report: Report,
    /// Why some of it is not taken for a resource, although it may be meant as one.
    pub unread: Option<Cause>,
}

impl ParsedFile {
    pub fn read(path: String, on_disk: &Path) -> Self {
        let mut file = Self {
            path: path.into(),
            content: None,
            patch_files: Vec::new(),
            report: Report::default(),
            unread: None,
        };
        match read_file(on_disk).map(Stream::parse) {
            Ok(Ok(stream)) => file.take_apart(stream),
            Ok(Err(errors)) if file.is_kptfile() || may_hold_resources(on_disk) => {
                file.report = errors.into_iter().collect()
            }
            Ok(Err(errors)) => {
                file.unread = Some(Cause::Unparsable);
                file.report.findings.extend(errors.first().map(|error| {
                    Finding::warning(format!(
                        "it is passed over, since it names no apiVersion and cannot be read ({error})"
                    ))
                }));
            }
            Err(error) => file.report.add(Finding::error(format!("cannot read this file: {error}"))),
        }
        file
    }

    fn is_kptfile(&self) -> bool {
        path::file_name(&self.path) == "Kptfile"
    }

    fn take_apart(&mut self, stream: Stream) {
        if let Some(kustomization) =
            stream.documents.first().filter(|_| kustomize::is_kustomization_file(&self.path))
        {
            self.patch_files = kustomize::patch_files(kustomization.root(), &self.path);
        }
        let (manifests, resources) = Manifests::take_apart(stream, Some(&self.path), &mut self.report);
        if resources.is_empty() && self.is_kptfile() {
            self.report.add(Finding::error(NO_KPTFILE));
        }
        self.unread =
            manifests.other_documents().into_iter().find_map(|document| Cause::of_document(document.root()));
        self.content = Some((manifests, resources));
    }
}

/// Of a file that does not parse. Without its zero bytes, a word in UTF-16 or UTF-32 reads as in ASCII.
fn may_hold_resources(file: &Path) -> bool {
    let Ok(mut bytes) = read_file(file) else { return true };
    let is_cut_off = bytes.len() > yaml::limits::INPUT_BYTES.get();
    bytes.retain(|&byte| byte != 0);
    is_cut_off || bytes.windows(b"apiVersion".len()).any(|word| word == b"apiVersion")
}
