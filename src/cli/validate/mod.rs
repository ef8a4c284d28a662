//! `kweave validate`: what the API server would refuse in a repository.

mod built;
mod files;
mod results;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use kweave_validate::{Disk, Options, Policies, Release, SchemaFiles, Schemas, Skipped};
use repository::{Objects, Search};
use sdk::{Report, Resource};

use self::results::Results;
use super::findings::Reporting;
use super::terminal;

#[derive(Args)]
pub struct Validate {
    /// Directories and files, or - for standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check what kustomize and helm build, in the place of the files that they build it from
    #[arg(long)]
    build: bool,
    /// With --build: download remote charts and bases
    #[arg(long, requires = "build")]
    fetch: bool,
    /// Further CRDs, or JSON schemas in kubeconform's layout
    #[arg(long, value_name = "DIR")]
    schemas: Vec<String>,
    /// ValidatingAdmissionPolicies, with their bindings and parameters
    #[arg(long, value_name = "PATH")]
    policy: Vec<String>,
    /// Refuse the kinds and fields that this release lacks [default: what any known release has passes]
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<Release>,
    /// Do not check this kind: Widget, Widget.example.com or example.com/v1/Widget
    #[arg(long, value_name = "KIND")]
    skip: Vec<String>,
    /// Pass over the files that this pattern matches, as in a .gitignore
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Also fail on a resource without a schema, a rule that cannot be evaluated, and a warning
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    reporting: Reporting,
}

/// What resources are checked against.
struct Standards {
    schemas: Schemas,
    /// The resources under `--policy`.
    policies: Vec<Resource>,
    skipped: Skipped,
}

impl Validate {
    pub fn run(self) -> Result<()> {
        let (progress, mut report) = (terminal::progress(), Report::default());
        let objects = Objects::read(&self.paths, &self.exclude, &progress, &mut report)?;
        let standards = self.standards(&objects, &progress)?;
        let mut results = Results::new(self.strict);
        results.add_all("file", report.findings);
        progress.set_message("checking");
        let mut built = None;
        if self.build {
            let search = Search {
                paths: self.paths.clone(),
                excluded: self.exclude.clone(),
                searcher: Default::default(),
            };
            built = Some(built::check(&search, self.fetch, &objects, &standards, &progress, &mut results)?);
        } else {
            files::check(&objects, &Vec::from_iter(&objects.files), &standards, &mut results);
        }
        progress.finish_and_clear();

        let mut summary = match built {
            Some(_) => results.summary(0, 0),
            None => results.summary(objects.patches, objects.templates),
        };
        summary.extend(built.map(|built| format!("Built {}.", terminal::count(built, "environment"))));
        summary.extend(self.kubernetes_version.and_then(Release::caveat));
        let outcome = self.reporting.report(results.into_findings(), &summary.join("\n"));
        // The process ends now, and freeing each document would take about as long as checking it.
        std::mem::forget(objects);
        outcome
    }

    /// A fault here stops the command, since no baseline may pass a check that did not run.
    fn standards(&self, objects: &Objects, progress: &indicatif::ProgressBar) -> Result<Standards> {
        let (disk, mut report) = (Disk(&Path::canonicalize), Report::default());
        let (mut files, mut crds, mut policies) = (SchemaFiles::default(), Vec::new(), Vec::new());
        objects.schemas.iter().for_each(|(real, shown)| files.add(real.clone(), shown.clone()));
        for path in &self.schemas {
            crds.extend(disk.schemas(path, &mut files, &mut report)?);
        }
        for path in &self.policy {
            policies.extend(disk.resources(path, &mut report)?);
        }
        let options =
            Options { release: self.kubernetes_version, spares_placeholders: true, allows_hooks: true };
        let found: Vec<_> = objects.files.iter().flat_map(|file| &file.resources).collect();
        let schemas =
            Schemas::new(files, options).with(crds.iter().chain(&policies)).with(found.iter().copied());
        if !self.policy.is_empty() {
            report.findings.extend(Policies::faults_in(&self.policy.join(", "), &policies, &found, &schemas));
        }
        if self.strict {
            report.make_warnings_errors();
        }
        terminal::flush(&mut report, progress)?;
        Ok(Standards { schemas, policies, skipped: Skipped(self.skip.clone()) })
    }
}
