//! Builds a repository's environments with the real `kustomize` and `helm`, in a scratch copy.
//!
//! On that stand the images that are really built, the proof of an edit, and the search for the values that
//! move a remote chart's images.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod bases;
mod cache;
mod comparison;
mod defaults;
mod kustomize;
mod output;
mod programs;
mod proof;
mod release;
mod sources;
mod tree;
mod workshop;

use std::path::Path;
use std::sync::OnceLock;

use indicatif::ProgressBar;
use kweave_images::discovery::{Cause, Environment, Inventory, Location, Note, Searcher};
use repository::Repository;
use yaml::parallel;

use self::cache::Cache;
pub use self::output::{BuiltUse, Output};
pub use self::proof::Proof;
use self::sources::Sources;
use self::workshop::Workshop;

/// Why an environment has no output.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The cause is in the repository, or is that nothing may be downloaded.
    Unbuildable(Cause, String),
    /// The machine or a server has failed, so no answer can be trusted.
    Failed(String),
}

impl Fault {
    fn unbuildable(why: impl Into<String>) -> Self {
        Self::Unbuildable(Cause::NotBuilt, why.into())
    }

    /// An error has the cause [`Cause::Refused`].
    pub fn note(&self, environment: &Environment) -> Note {
        match self {
            Self::Unbuildable(cause, why) => {
                note(environment, *cause, format!("this is not built, because {why}"))
            }
            Self::Failed(why) => note(environment, Cause::Refused, why.clone()),
        }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(format!("cannot use a temporary directory for the builds: {error}"))
    }
}

/// A note at the place that declares an environment.
pub fn note(environment: &Environment, cause: Cause, message: String) -> Note {
    Note { source: environment.source, line: environment.line, at: Location::default(), message, cause }
}

pub struct Builder<'r> {
    repository: &'r Repository,
    inventory: &'r Inventory,
    top: &'r Path,
    searcher: &'r Searcher,
    progress: &'r ProgressBar,
    /// `None` if nothing may be downloaded.
    cache: Option<Cache>,
    sources: OnceLock<Sources>,
}

impl<'r> Builder<'r> {
    pub fn new(
        repository: &'r Repository,
        searcher: &'r Searcher,
        may_fetch: bool,
        progress: &'r ProgressBar,
    ) -> Result<Self, String> {
        let top = repository.top().ok_or("standard input cannot be built; name a directory or a file")?;
        let cache = may_fetch.then(Cache::of_user).transpose()?;
        Ok(Self {
            repository,
            inventory: &repository.inventory,
            top,
            searcher,
            progress,
            cache,
            sources: OnceLock::new(),
        })
    }

    /// Builds all that the named paths do. `keep` takes what is wanted of each output, so that only a few are in
    /// memory at once.
    pub fn build_all<T: Send>(
        &self,
        keep: impl Fn(&Environment, Output) -> T + Send + Sync,
    ) -> Vec<(&'r Environment, Result<T, Fault>)> {
        let environments: Vec<_> = self.inventory.reached_environments().collect();
        let workshop = Workshop::new(self, &environments, &[]);
        self.each("building", &environments, |environment| {
            Ok(keep(environment, workshop.as_ref().map_err(Fault::clone)?.build(environment)?))
        })
    }

    fn each<T: Send>(
        &self,
        activity: &'static str,
        environments: &[&'r Environment],
        work: impl Fn(&'r Environment) -> T + Send + Sync,
    ) -> Vec<(&'r Environment, T)> {
        self.progress.set_message(activity);
        self.progress.set_position(0);
        self.progress.set_length(environments.len() as u64);
        parallel::map_slow(environments, |&environment| {
            let outcome = work(environment);
            self.progress.inc(1);
            (environment, outcome)
        })
    }

    fn file_of(&self, source: usize) -> &'r str {
        &self.inventory.sources()[source].file
    }
}
