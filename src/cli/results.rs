//! `--results-dir`, as kpt has it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use pipeline::Results;

use super::run_options::RunOptions;
use super::terminal;

const FILE: &str = "results.yaml";

#[derive(Args)]
pub struct ResultsOption {
    /// Write what each function reported to results.yaml in this directory, as kpt does
    #[arg(long, value_name = "DIR")]
    results_dir: Option<PathBuf>,
    #[arg(skip)]
    results: Results,
}

impl ResultsOption {
    pub fn wanted(&self) -> Option<&Results> {
        self.results_dir.as_ref().map(|_| &self.results)
    }

    /// Makes the directory. If it lies in the one that is `rendered`, earlier results are not read as a resource.
    pub fn prepare(&self, rendered: &Path, run: &mut RunOptions) -> Result<()> {
        let Some(directory) = &self.results_dir else { return Ok(()) };
        let real = fs::create_dir_all(directory).and_then(|()| directory.canonicalize());
        let real = real.with_context(|| format!("cannot create the directory {}", directory.display()))?;
        if let Some(inside) = rendered.canonicalize().ok().and_then(|root| real.strip_prefix(root).ok()) {
            run.exclude.push(format!("/{}", globset::escape(&sdk::path::with_slashes(&inside.join(FILE)))));
        }
        Ok(())
    }

    /// Writes the results, whatever the command's `outcome` is, and passes that on.
    pub fn write(&self, outcome: Result<()>) -> Result<()> {
        let Some(file) = self.results_dir.as_ref().map(|directory| directory.join(FILE)) else {
            return outcome;
        };
        let document = self.results.to_document(outcome.is_err())?;
        let written = File::create(&file)
            .and_then(|mut file| file.write_all(document.text().as_bytes()).and_then(|()| file.sync_all()))
            .with_context(|| format!("cannot write {}", file.display()));
        if let (Err(error), Err(_)) = (&written, &outcome) {
            terminal::error(format_args!("{error:#}"));
        }
        outcome.and(written)
    }
}
