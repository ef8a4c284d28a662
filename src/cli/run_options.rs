//! The options of every command that runs functions on a directory.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use sdk::{Exec, Host};

use super::terminal;
use super::workspace::Workspace;
use crate::fleet_functions::overrides;
use directory::{Access, Directory};

#[derive(Args)]
pub struct RunOptions {
    /// Pass over the files that Git ignores
    #[arg(long)]
    gitignore: bool,
    /// Pass over the files that match, as a line of .gitignore would
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Run the kpt catalog's real images instead of standing in for them; needs --allow-exec
    #[arg(long)]
    containers: bool,
    /// Let pipelines and plugins run programs and containers
    #[arg(long)]
    allow_exec: bool,
    /// How many deployments this run may remove
    #[arg(long, value_name = "COUNT")]
    max_prune: Option<usize>,
    /// Let a deployment's fault stop only that deployment
    #[arg(long)]
    pub keep_going: bool,
}

impl RunOptions {
    pub fn open(&self, directory: &Path, access: Access) -> Result<Workspace> {
        let progress = terminal::progress();
        let directory =
            Directory::open(directory, access, progress.clone())?.excluding(self.gitignore, &self.exclude)?;
        Workspace::read(directory, progress, |_| true)
    }

    pub fn host(&self, workspace: &Workspace) -> Host {
        let mut overrides = vec![("containers", self.containers.to_string())];
        overrides.extend(self.max_prune.map(|count| (overrides::MAX_PRUNE, count.to_string())));
        overrides.extend(self.keep_going.then(|| (overrides::KEEP_GOING, true.to_string())));
        Host {
            directory: workspace.directory.root().into(),
            exec: if self.allow_exec { Exec::Allowed } else { Exec::Refused },
            overrides,
        }
    }
}
