//! `kweave images`: the images of a repository, wherever they are written.

mod check;
mod copies;
mod copy;
mod editing;
mod existence;
mod list;
mod lock;
mod mirror;
mod pin;
mod set;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use indicatif::ProgressBar;
use kweave_images::discovery::{Note, Searcher};
use kweave_images::{Exceptions, ImagesSpec};
use sdk::{Config, Report, Severity, read_file};

use super::terminal;
use directory::Access;
use repository::{Repository, Search};

#[derive(Subcommand)]
pub enum Images {
    /// Show each image with its files, lines and fields
    List(list::List),
    /// Give images a new name, tag or digest
    Set(set::Set),
    /// Move images to another registry
    Mirror(mirror::Mirror),
    /// Copy the images that a mirror must hold, with every platform and signature
    Copy(copy::Copy),
    /// Ask the registries for each tag's digest, and write it after the tag
    Pin(pin::Pin),
    /// Exit 1 if an image breaks a policy
    Check(check::Check),
}

impl Images {
    pub fn run(self) -> Result<()> {
        match self {
            Self::List(command) => command.run(),
            Self::Set(command) => command.run(),
            Self::Mirror(command) => command.run(),
            Self::Copy(command) => command.run(),
            Self::Pin(command) => command.run(),
            Self::Check(command) => command.run(),
        }
    }
}

/// What every one of the commands takes besides its paths.
#[derive(Args)]
struct Options {
    /// Pass over the files that this pattern matches, as in a .gitignore
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Leave alone the images that this pattern matches, such as 'registry.example.com/*'
    #[arg(long, value_name = "GLOB")]
    except: Vec<String>,
    /// An Images config, for its resourceSelector; `set` also takes its rules, and `check` its policy
    #[arg(long, value_name = "FILE")]
    config: Option<String>,
    /// Fail, and write nothing, if there is a warning
    #[arg(long)]
    strict: bool,
}

#[derive(Args)]
struct Paths {
    /// Directories and files, or - for standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

/// A command between reading its options and reading the files.
struct Setup {
    config: Config,
    spec: ImagesSpec,
    search: Search,
    exceptions: Exceptions,
    report: Report,
}

/// A command that has read its files.
struct Run {
    repository: Repository,
    exceptions: Exceptions,
    report: Report,
    progress: ProgressBar,
    is_strict: bool,
}

impl Options {
    fn setup(self, paths: Vec<PathBuf>) -> Result<Setup> {
        let mut report = Report::default();
        let config = match &self.config {
            Some(file) => Config::of(Config::read(file, |file| read_file(file))?)?,
            None => Config::default(),
        };
        let mut spec = ImagesSpec::read(&config, &mut report)?;
        spec.strict |= self.strict;
        let searcher = self.config.map(|_| Searcher::new(spec.resource_selector.clone())).unwrap_or_default();
        let exceptions = Exceptions::new(&self.except).map_err(|message| anyhow!("--except {message}"))?;
        Ok(Setup {
            config,
            spec,
            exceptions,
            search: Search { paths, excluded: self.exclude, searcher },
            report,
        })
    }
}

impl Setup {
    fn read(self) -> Result<Run> {
        self.open(Access::Read, false)
    }

    fn open(mut self, access: Access, is_editing: bool) -> Result<Run> {
        let progress = terminal::progress();
        let repository = Repository::read(&self.search, access, is_editing, &progress, &mut self.report)?;
        let mut run = Run {
            repository,
            exceptions: self.exceptions,
            report: self.report,
            progress,
            is_strict: self.spec.strict,
        };
        if run.report.has_errors() {
            run.flush()?;
        }
        Ok(run)
    }
}

impl Run {
    fn tell(&mut self, notes: &[Note], severity: Severity) {
        self.report.findings.extend(notes.iter().map(|note| self.repository.finding(note, severity)));
    }

    /// Prints what has been found so far, and fails if there is an error among it.
    fn flush(&mut self) -> Result<()> {
        if self.is_strict {
            self.report.make_warnings_errors();
        }
        terminal::flush(&mut self.report, &self.progress)
    }

    /// Flushes and clears the progress bar, before output that is to stay.
    fn finish(&mut self) -> Result<()> {
        self.progress.finish_and_clear();
        self.flush()
    }
}
