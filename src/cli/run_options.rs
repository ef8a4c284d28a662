//! The options of every command that runs functions on a directory.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use directory::{Access, Directory};
use indicatif::ProgressBar;
use sdk::{Exec, Host};

use super::terminal;
use super::workspace::{Reading, Workspace};
use crate::fleet_functions::overrides;

#[derive(Args, Clone, Default)]
pub struct RunOptions {
    /// Pass over the files that Git ignores
    #[arg(long)]
    gitignore: bool,
    /// Pass over the files that match, as a line of .gitignore would
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Run the kpt catalog's real images instead of standing in for them; needs --allow-exec
    #[arg(long)]
    containers: bool,
    /// Let pipelines and plugins run programs and containers
    #[arg(long)]
    pub allow_exec: bool,
    /// How many deployments this run may remove
    #[arg(long, value_name = "COUNT")]
    pub max_prune: Option<usize>,
    /// Let a deployment's fault stop only that deployment
    #[arg(long)]
    pub keep_going: bool,
}

/// For a command that works a fleet out in memory, to answer a question about some of it.
#[derive(Args, Clone, Copy, Default)]
pub struct ExecOption {
    /// Let charts, pipelines and plugins run
    #[arg(long)]
    pub allow_exec: bool,
}

impl ExecOption {
    /// Nothing is removed and nothing is written, so no other deployment's fault need stop the command.
    pub fn run_options(self) -> RunOptions {
        RunOptions {
            allow_exec: self.allow_exec,
            max_prune: Some(usize::MAX),
            keep_going: true,
            ..RunOptions::default()
        }
    }
}

impl RunOptions {
    pub fn directory(&self, path: &Path, access: Access) -> Result<(Directory, ProgressBar)> {
        let progress = terminal::progress();
        Ok((
            Directory::open(path, access, progress.clone())?.excluding(self.gitignore, &self.exclude)?,
            progress,
        ))
    }

    pub fn open(&self, path: &Path, access: Access) -> Result<Workspace> {
        let (directory, progress) = self.directory(path, access)?;
        let mut workspace = Workspace::read(directory, progress, Reading::WHOLE)?;
        workspace.exec.allow_exec = self.allow_exec;
        Ok(workspace)
    }

    /// The flags that another command needs, to read and render the same fleet.
    pub fn reading_flags(&self) -> Vec<String> {
        let switches = [
            ("--gitignore", self.gitignore),
            ("--containers", self.containers),
            ("--allow-exec", self.allow_exec),
        ];
        let switches = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.into());
        switches.chain(self.exclude.iter().map(|glob| format!("--exclude={glob}"))).collect()
    }

    pub fn host(&self, directory: &Directory) -> Host {
        let mut overrides = vec![("containers", self.containers.to_string())];
        overrides.extend(self.max_prune.map(|count| (overrides::MAX_PRUNE, count.to_string())));
        overrides.extend(self.keep_going.then(|| (overrides::KEEP_GOING, true.to_string())));
        let top = directory.root().ancestors().find(|above| above.join(".git").exists());
        overrides.extend(top.map(|top| (fleet::sync::REPOSITORY, top.to_string_lossy().into())));
        Host {
            directory: directory.root().into(),
            exec: if self.allow_exec { Exec::Allowed } else { Exec::Refused },
            overrides,
        }
    }
}
