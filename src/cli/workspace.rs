//! What every command does first and last: open and read a directory, and write it back.

use std::path::Path;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use nephio::Area;
use sdk::{Report, Resource};

use super::history::Git;
use super::terminal;
use directory::{Access, Directory, FileChange, Snapshot};
use fleet::Fleet;
use fleet::recovery::Recovery;
use operate::SiteDirectories;

pub struct Workspace {
    pub directory: Directory,
    pub resources: Vec<Resource>,
    pub report: Report,
    snapshot: Snapshot,
    pub progress: ProgressBar,
    /// Whether functions run on it. A command that takes the fleet leaves `clusters/` to the next render.
    is_rendering: bool,
}

impl Workspace {
    pub fn open(path: &Path, access: Access) -> Result<Self> {
        let progress = terminal::progress();
        Self::read(Directory::open(path, access, progress.clone())?, progress, |_| true)
    }

    /// For a command that writes nothing, and needs nothing from the `clusters/` of a fleet at `path`.
    pub fn open_without_outputs(path: &Path) -> Result<Self> {
        let progress = terminal::progress();
        let directory = Directory::open(path, Access::Read, progress.clone())?;
        Self::read(directory, progress, |directory| directory != Area::Clusters.directory())
    }

    /// Reads only the directories that `enters` accepts. `progress` is the directory's.
    pub fn read(
        directory: Directory,
        progress: ProgressBar,
        enters: impl Fn(&str) -> bool + Sync,
    ) -> Result<Self> {
        Self::read_and_recover(directory, progress, enters, &|_| false)
    }

    /// For writing, with the conflicts settled in the deployments whose hand edits are being given up.
    pub fn open_to_reset(path: &Path, is_reset: &dyn Fn(&str) -> bool) -> Result<Self> {
        let progress = terminal::progress();
        Self::read_and_recover(
            Directory::open(path, Access::Write, progress.clone())?,
            progress,
            |_| true,
            is_reset,
        )
    }

    fn read_and_recover(
        directory: Directory,
        progress: ProgressBar,
        enters: impl Fn(&str) -> bool + Sync,
        is_reset: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut report = Report::default();
        let (snapshot, mut resources) = directory.read(enters, &mut report)?;
        if terminal::flush(&mut report, &progress).is_err() {
            bail!(
                "nothing was changed; mend these files, or list them in .krmignore if they hold no resources"
            );
        }
        let recovery = Recovery { history: &Git(git::Git::at(directory.root())), is_reset };
        let outcome = recovery.run(&mut resources, &snapshot.conflicts, &mut report);
        let mut workspace = Self { directory, resources, report, snapshot, progress, is_rendering: true };
        workspace.check(outcome)?;
        Ok(workspace)
    }

    /// Prints what has been found so far, `outcome`'s error included, and fails after any error.
    pub fn check<T>(&mut self, outcome: sdk::Result<T>) -> Result<T> {
        let value = self.report.check(outcome);
        terminal::flush(&mut self.report, &self.progress)?;
        value.ok_or_else(|| terminal::Reported.into())
    }

    /// Takes the directory's one fleet out of `resources`. [`Fleet::give_back`] returns it.
    pub fn take_fleet(&mut self) -> Result<Fleet> {
        self.is_rendering = false;
        let fleets = Fleet::take_all(&mut self.resources, &mut self.report);
        let mut fleets = self.check(fleets)?;
        if fleets.len() > 1 {
            let roots: Vec<_> =
                fleets.iter().map(|fleet| if fleet.root().is_empty() { "." } else { fleet.root() }).collect();
            bail!("there are several fleets here; choose one with -C: {}", roots.join(", "));
        }
        Ok(fleets.remove(0))
    }

    /// What must change on disk for it to hold `resources`.
    pub fn changes(&mut self) -> Result<Vec<FileChange>> {
        let mut changes = self.snapshot.changes(&self.resources, &mut self.report);
        // kpt cannot write placeholders, and a fleet that it has rendered must count as up to date.
        if self.is_rendering && !changes.is_empty() {
            let sites = SiteDirectories::among(&self.resources);
            changes.extend(self.snapshot.placeholder_changes(&sites.areas, &sites.empty));
            changes.sort_by(|first, second| first.path.cmp(&second.path));
        }
        self.check(Ok(changes))
    }

    pub fn save(&mut self) -> Result<Vec<FileChange>> {
        let changes = self.changes()?;
        self.directory.write(&changes)?;
        self.end_progress();
        Ok(changes)
    }

    /// Clears the progress bar, before output that is to stay.
    pub fn end_progress(&self) {
        self.progress.finish_and_clear();
    }
}
