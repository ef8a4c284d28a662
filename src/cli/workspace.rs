//! What every command does first and last: open and read a directory, and write it back.

use std::path::Path;

use anyhow::{Result, bail};
use branch::Stored;
use branch::view::{self, Objects};
use directory::{Access, Directory, FileChange, Files, Listing};
use fleet::schedule::Proposal;
use fleet::{Fleet, FleetState, judge};
use indicatif::ProgressBar;
use nephio::{Area, Layout};
use sdk::{Report, Resource, Severity};
use store::merges::{self, Unsettled};

use super::choice::Wanted;
use super::run_options::ExecOption;
use super::{shipped, terminal};

pub struct Workspace {
    pub directory: Directory,
    pub listing: Listing,
    pub resources: Vec<Resource>,
    pub report: Report,
    pub progress: ProgressBar,
    /// The conflicts that no command may write over. Known once the changes have been worked out.
    pub unsettled: Unsettled,
    /// These two count when a fleet with a shipped branch is worked out.
    pub wanted: Wanted,
    pub exec: ExecOption,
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
    /// For a command that needs only the Fleet and the Freezes.
    pub const WITHOUT_PACKAGES: Self = Self {
        enters: &|directory| Area::ALL.iter().all(|area| area.directory() != directory),
        ..Self::WHOLE
    };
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
        let (unsettled, wanted, exec) = Default::default();
        let mut workspace = Self {
            directory,
            listing,
            resources,
            report,
            progress,
            unsettled,
            wanted,
            exec,
            files,
            is_whole: false,
        };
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

    /// Reads the fleet only if that is needed to say what is wrong.
    pub fn require_one_fleet(&mut self) -> Result<()> {
        match Layout::fleets_among(&self.resources).len() {
            1 => self.require_whole_fleets(),
            _ => self.read_fleet().map(drop),
        }
    }

    fn read_fleet(&mut self) -> Result<FleetState> {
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

    /// The directory's one fleet with nothing from a shipped branch, which need not exist.
    pub fn only_fleet(&mut self) -> Result<Fleet> {
        Ok(self.read_fleet()?.fleet)
    }

    /// The fleet as its files have it, for a command that edits them. A shipped branch adds only its
    /// provisioned sites and its Sites' choices. Changing it changes no resource.
    pub fn written_fleet(&mut self) -> Result<FleetState> {
        let mut state = self.read_fleet()?;
        if let Some(branch) = shipped::branch_of(&state.fleet, &self.directory)? {
            Stored::without_index(&branch, branch.tip()?)?.complete(&mut state.fleet)?;
        }
        Ok(state)
    }

    /// The fleet with the outputs that it has. Nothing is generated, so it need not render.
    pub fn stored_fleet(&mut self) -> Result<FleetState> {
        let mut state = self.read_fleet()?;
        if let Some(branch) = shipped::branch_of(&state.fleet, &self.directory)? {
            let stored = shipped::at_tip(&branch)?;
            stored.complete(&mut state.fleet)?;
            view::as_stored(&mut state, &stored, &|site| self.wanted.has(site))?;
        }
        Ok(state)
    }

    /// The fleet with its deployments and their states, and the outputs that it has.
    pub fn fleet(&mut self) -> Result<FleetState> {
        let found = self.fleet_and_proposals()?;
        Ok(self.check(found)?.0)
    }

    /// For a command that helps to explain or mend a fleet that does not render.
    pub fn fleet_even_if_faulty(&mut self) -> Result<FleetState> {
        if let Ok((state, _)) = self.fleet_and_proposals()? {
            return Ok(state);
        }
        self.report.findings.clear();
        self.stored_fleet()
    }

    /// Only a shipped branch has proposals: what awaits approval. The inner error is that such a fleet does not render.
    pub fn fleet_and_proposals(&mut self) -> Result<sdk::Result<(FleetState, Vec<Proposal>)>> {
        let (shipped, count) =
            (shipped::fleets_among(&self.resources), Layout::fleets_among(&self.resources).len());
        let ([fleet], 1) = (&shipped[..], count) else { return Ok(Ok((self.read_fleet()?, Vec::new()))) };
        self.require_whole_fleets()?;
        let host = self.exec.run_options().host(&self.directory);
        let found = shipped::worked_out(self.resources.clone(), fleet, Objects::Shipped, &host, self);
        // Warnings are for `render` and `ship` to give.
        self.report.findings.retain(|finding| finding.severity() == Severity::Error);
        Ok(found)
    }

    /// A fault in the pipeline is for a render to report.
    pub fn follow_pipeline(&self, state: &mut FleetState) {
        let host = ExecOption::default().run_options().host(&self.directory);
        _ = super::helm_mode::follow_pipeline(&mut state.fleet, &self.resources, &host);
    }

    /// Has the fleet's records say what has been done to its outputs since the last render.
    pub fn inspect(&mut self, state: &mut FleetState) -> Result<()> {
        let fleet = &state.fleet;
        if fleet.settings.ship.is_some() {
            return Ok(());
        }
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
