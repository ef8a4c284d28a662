//! What every command does first and last: open and read a directory, and write it back.

use std::path::Path;

use anyhow::{Result, bail};
use directory::{Access, Directory, FileChange, Files, Listing};
use fleet::{FleetState, judge};
use indicatif::ProgressBar;
use nephio::Area;
use sdk::{Report, Resource};
use store::merges::{self, Unsettled};

use super::terminal;

pub struct Workspace {
    pub directory: Directory,
    pub listing: Listing,
    pub resources: Vec<Resource>,
    pub report: Report,
    pub progress: ProgressBar,
    /// The conflicts that no command may write over. Known once the changes have been worked out.
    pub unsettled: Unsettled,
    files: Files,
    /// Whether it is known that no part of a fleet was passed over.
    is_whole: bool,
}

/// How a directory is read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub enters: &'a (dyn Fn(&str) -> bool + Sync),
    /// Says whether the hand edits of the deployment with this ID are being given up, which settles its conflicts.
    pub is_reset: &'a dyn Fn(&str) -> bool,
}

impl Reading<'_> {
    pub const WHOLE: Self = Self { enters: &|_| true, is_reset: &|_| false };
    /// For a command that writes nothing, and needs nothing from the fleet's `clusters/`.
    pub const WITHOUT_OUTPUTS: Self =
        Self { enters: &|directory| directory != Area::Clusters.directory(), ..Self::WHOLE };
}

impl Workspace {
    pub fn open(path: &Path, access: Access) -> Result<Self> {
        Self::open_for(path, access, Reading::WHOLE)
    }

    pub fn open_for(path: &Path, access: Access, reading: Reading) -> Result<Self> {
        let progress = terminal::progress();
        Self::read(Directory::open(path, access, progress.clone())?, progress, reading)
    }

    /// `progress` is the directory's.
    pub fn read(directory: Directory, progress: ProgressBar, reading: Reading) -> Result<Self> {
        let mut report = Report::default();
        let (listing, files, mut resources) = directory.read(reading.enters, &|_| true, &mut report)?;
        if terminal::flush(&mut report, &progress).is_err() {
            bail!(
                "nothing was changed; mend these files, or list them in .krmignore if they hold no resources"
            );
        }
        let outcome = merges::settle(&mut resources, &files.conflicts, reading.is_reset, &mut report);
        let unsettled = Unsettled::default();
        let mut workspace =
            Self { directory, listing, resources, report, progress, unsettled, files, is_whole: false };
        workspace.check(outcome)?;
        Ok(workspace)
    }

    /// Prints what has been found so far, `outcome`'s error included, and fails after any error.
    pub fn check<T>(&mut self, outcome: sdk::Result<T>) -> Result<T> {
        let value = self.report.check(outcome);
        terminal::flush(&mut self.report, &self.progress)?;
        value.ok_or_else(|| terminal::Reported.into())
    }

    /// Fails if a part of a fleet was passed over.
    pub fn require_whole_fleets(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_whole, true) {
            let unread = self.listing.unread.iter().chain(&self.files.unread);
            worktree::unread::check(unread, &self.resources, &self.listing, &mut self.report);
            worktree::unread::check_sparse(&self.resources, self.directory.root(), &mut self.report)?;
        }
        self.check(Ok(()))
    }

    /// The directory's one fleet, as its files have it. Changing it changes no resource.
    pub fn fleet(&mut self) -> Result<FleetState> {
        self.require_whole_fleets()?;
        let fleets = store::read(&self.resources, &mut self.report);
        let mut fleets = self.check(fleets)?;
        fleets.iter_mut().for_each(|state| self.follow_pipeline(state));
        if fleets.len() > 1 {
            let roots = fleets.iter().map(|state| state.fleet.root());
            let roots: Vec<_> = roots.map(|root| if root.is_empty() { "." } else { root }).collect();
            bail!("there are several fleets here; choose one with -C: {}", roots.join(", "));
        }
        Ok(fleets.remove(0))
    }

    /// A fault in the pipeline is for a render to report.
    pub fn follow_pipeline(&self, state: &mut FleetState) {
        let host = super::run_options::ExecOption { allow_exec: false }.run_options().host(&self.directory);
        _ = super::helm_mode::follow_pipeline(&mut state.fleet, &self.resources, &host);
    }

    /// Has the fleet's records say what has been done to its outputs since the last render.
    pub fn inspect(&mut self, state: &mut FleetState) -> Result<()> {
        let fleet = &state.fleet;
        self.report.map(state.sites.values_mut(), |site, _| judge::detect_tampering(site, fleet));
        self.check(Ok(()))
    }

    /// What must change on disk for it to hold `resources`. No function may run afterwards.
    pub fn changes(&mut self) -> Result<Vec<FileChange>> {
        let unsettled = Unsettled::take(&mut self.resources);
        self.unsettled = self.check(unsettled)?;
        let mut changes =
            self.files.changes(&self.resources, &|file| self.listing.check_room(file), &mut self.report);
        changes.retain(|change| !self.unsettled.holds(&change.path));
        self.check(Ok(changes))
    }

    pub fn save(&mut self) -> Result<()> {
        let changes = self.changes()?;
        self.directory.write(&changes)?;
        self.end_progress();
        Ok(())
    }

    /// Clears the progress bar, before output that is to stay.
    pub fn end_progress(&self) {
        self.progress.finish_and_clear();
    }
}
