//! `kweave images`: the images of a repository, wherever they are written.

mod check;
mod copies;
mod copy;
mod diff;
mod editing;
mod existence;
mod list;
mod lock;
mod mirror;
mod pin;
mod promote;
mod set;
mod survey;
mod warnings;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use indicatif::ProgressBar;
use kweave_images::discovery::{Note, Searcher};
use kweave_images::{Exceptions, ImagesSpec};
use sdk::{Config, Report, Severity, read_file};

use self::warnings::Detail;
use super::terminal;
use builds::Builder;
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
    /// Show the images in which two environments differ, or each from itself at a revision
    Diff(diff::Diff),
    /// Make one environment build the versions that another does
    Promote(promote::Promote),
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
            Self::Diff(command) => command.run(),
            Self::Promote(command) => command.run(),
            Self::Check(command) => command.run(),
        }
    }
}

/// What every one of the commands takes besides its paths.
#[derive(Args, Clone)]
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
    /// Download remote charts and bases, and build with them
    #[arg(long)]
    fetch: bool,
    /// List every place that a warning is about
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Args)]
struct Building {
    /// Take the images from what kustomize and helm build, and not from the files
    #[arg(long)]
    build: bool,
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
    may_fetch: bool,
    detail: Detail,
}

/// A command that has read its files.
struct Run {
    repository: Repository,
    exceptions: Exceptions,
    report: Report,
    progress: ProgressBar,
    is_strict: bool,
    searcher: Searcher,
    may_fetch: bool,
    detail: Detail,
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
            may_fetch: self.fetch,
            detail: if self.verbose { Detail::EveryPlace } else { Detail::FirstPlaces },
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
            searcher: self.search.searcher,
            may_fetch: self.may_fetch,
            detail: self.detail,
        };
        if run.report.has_errors() {
            run.flush()?;
        }
        Ok(run)
    }
}

impl Run {
    fn builder(&self) -> Result<Builder<'_>> {
        Builder::new(&self.repository, &self.searcher, self.may_fetch, &self.progress)
            .map_err(|why| anyhow!(why))
    }

    fn warn(&mut self, notes: &[Note]) {
        self.report.findings.extend(warnings::grouped(notes, self.detail, &self.repository));
    }

    /// Fails with these errors and the warnings so far, if there is any such error.
    fn refuse(&mut self, notes: &[Note]) -> Result<()> {
        self.report.findings.extend(notes.iter().map(|note| self.repository.finding(note, Severity::Error)));
        if notes.is_empty() { Ok(()) } else { self.finish() }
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
