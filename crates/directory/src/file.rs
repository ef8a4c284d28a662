//! Reads one file of a directory.

use std::io;
use std::sync::Arc;

use sdk::{Finding, Manifests, NO_KPTFILE, Report, Resource, kustomize, path};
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
    /// Its bytes, if they should hold resources and are not YAML.
    pub unparsed: Vec<u8>,
}

impl ParsedFile {
    /// `read` is called again only for a file that does not parse.
    pub fn read(path: String, read: &dyn Fn() -> io::Result<Vec<u8>>) -> Self {
        let mut file = Self {
            path: path.into(),
            content: None,
            patch_files: Vec::new(),
            report: Report::default(),
            unread: None,
            unparsed: Vec::new(),
        };
        match read().map(Stream::parse) {
            Ok(Ok(stream)) => file.take_apart(stream),
            Ok(Err(errors)) => file.refuse(errors, read()),
            Err(error) => file.report.add(Finding::error(format!("cannot read this file: {error}"))),
        }
        file
    }

    fn refuse(&mut self, errors: Vec<yaml::Error>, bytes: io::Result<Vec<u8>>) {
        if self.is_kptfile() || bytes.as_deref().map_or(true, may_hold_resources) {
            (self.report, self.unparsed) = (errors.into_iter().collect(), bytes.unwrap_or_default());
            return;
        }
        self.unread = Some(Cause::Unparsable);
        self.report.findings.extend(errors.first().map(|error| {
            Finding::warning(format!(
                "it is passed over, since it names no apiVersion and cannot be read ({error})"
            ))
        }));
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

/// For a file that does not parse. Without its zero bytes, a word in UTF-16 or UTF-32 reads as in ASCII.
fn may_hold_resources(bytes: &[u8]) -> bool {
    let letters: Vec<_> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
    letters.windows(b"apiVersion".len()).any(|word| word == b"apiVersion")
}
