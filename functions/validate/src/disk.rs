//! Reads the schemas and policies that an option names.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sdk::{Finding, Manifests, Report, Resource, Result};
use walkdir::WalkDir;
use yaml::{Stream, Words};

use crate::SchemaFiles;

pub const CRD: &str = "CustomResourceDefinition";

/// Gives the real path of a path that may be read.
pub struct Disk<'r>(pub &'r (dyn Fn(&Path) -> io::Result<PathBuf> + Sync));

impl Disk<'_> {
    /// The CRDs in a directory or a file. Its files of JSON Schema go into `files`.
    pub fn schemas(&self, path: &str, files: &mut SchemaFiles, report: &mut Report) -> Result<Vec<Resource>> {
        let mut listed = self.list(path)?;
        let count = listed.len();
        for (real, shown) in listed.extract_if(.., |(real, _)| is_json_schema(real)) {
            (self.0)(&real).map_err(|error| unreadable(&shown, &error))?;
            files.add(real, shown);
        }
        let has_files = listed.len() < count;
        // A chart's templates, which are not YAML, often lie beside its CRDs.
        let words = Words::new([CRD]);
        let mut crds = self.read(listed, |text| words.may_be_in(text), report)?;
        crds.retain(|resource| resource.identity().is_crd());
        if crds.is_empty() && !has_files {
            report.add(Finding::warning(format!(
                "{path} holds no {CRD}, and no file such as GROUP/KIND_VERSION.json"
            )));
        }
        Ok(crds)
    }

    /// Every resource in a directory or a file.
    pub fn resources(&self, path: &str, report: &mut Report) -> Result<Vec<Resource>> {
        self.read(self.list(path)?, |_| true, report)
    }

    /// The files that may hold resources, each with its path as the user would write it.
    fn list(&self, path: &str) -> Result<Vec<(PathBuf, String)>> {
        let unreadable =
            |error: &dyn std::fmt::Display| Finding::error(format!("cannot read {path}: {error}"));
        if path.contains("://") || path.contains("{{") {
            return Err(unreadable(&"kweave downloads nothing and fills in no template; name a directory"));
        }
        let root = (self.0)(Path::new(path)).map_err(|error| unreadable(&error))?;
        let mut listed = Vec::new();
        for entry in WalkDir::new(&root)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry.map_err(|error| unreadable(&error))?;
            let is_manifest =
                entry.path().extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json");
            if (is_manifest || entry.depth() == 0) && (entry.file_type().is_file() || entry.path().is_file())
            {
                let below = entry.path().strip_prefix(&root).unwrap_or(entry.path());
                let shown = Path::new(path).join(below).to_string_lossy().trim_end_matches('/').to_owned();
                listed.push((entry.into_path(), shown));
            }
        }
        Ok(listed)
    }

    fn read(
        &self,
        files: Vec<(PathBuf, String)>,
        may_matter: impl Fn(&str) -> bool + Sync,
        report: &mut Report,
    ) -> Result<Vec<Resource>> {
        let read = yaml::parallel::map(files, |(real, shown)| -> Result<_> {
            let bytes =
                (self.0)(&real).and_then(sdk::read_file).map_err(|error| unreadable(&shown, &error))?;
            if str::from_utf8(&bytes).is_ok_and(|text| !text.contains('\0') && !may_matter(text)) {
                return Ok(Default::default());
            }
            let stream =
                Stream::parse(bytes).map_err(|mut errors| Finding::from(errors.remove(0)).in_file(&shown))?;
            let mut own = Report::default();
            let (manifests, resources) =
                Manifests::take_apart(stream, Some(&shown.as_str().into()), &mut own);
            own.findings
                .extend(manifests.other_documents().iter().filter_map(|other| crate::headless(other.root())));
            Ok((resources, Vec::from_iter(own.findings.into_iter().map(|finding| finding.in_file(&shown)))))
        });
        let mut all = Vec::new();
        for outcome in read {
            let (resources, findings) = outcome?;
            all.extend(resources);
            report.findings.extend(findings);
        }
        Ok(all)
    }
}

fn unreadable(file: &str, error: &io::Error) -> Finding {
    Finding::error(format!("cannot read this file: {error}")).in_file(file)
}

/// Outside a catalog's layout, a name such as `crds-v1.json` may be that of a CRD. Its start tells.
fn is_json_schema(file: &Path) -> bool {
    let starts_like_resource = || {
        let mut start = Vec::new();
        let is_read =
            std::fs::File::open(file).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok();
        is_read && String::from_utf8_lossy(&start).contains("\"apiextensions.k8s.io/v1\"")
    };
    SchemaFiles::is_in_catalog(file) || (SchemaFiles::is_named_like_one(file) && !starts_like_resource())
}
