//! An overlay outside the search cannot follow a base that the search renames. Its entry would stop
//! matching and its pin would be lost, so the user is told.

use anyhow::Result;
use foldhash::HashSet;
use indicatif::ProgressBar;
use kweave_images::discovery::{Plan, Searcher};
use sdk::{Finding, Report};

use super::file::Reader;
use super::paths::{Paths, relative};
use super::{Repository, roles, walk};

impl Repository {
    pub fn warn_of_overlays_outside(&self, plan: &Plan, report: &mut Report) -> Result<()> {
        let renamed = plan.changes.iter().filter(|change| change.old.name != change.new.name);
        let renamed: HashSet<_> = renamed.map(|change| &change.old).collect();
        let (Some(top), Some(directory)) = (&self.surroundings, &self.directory) else { return Ok(()) };
        if renamed.is_empty() {
            return Ok(());
        }
        let paths = Paths::new(std::slice::from_ref(top))?;
        let reader = Reader {
            root: top,
            searcher: &Searcher::default(),
            keeps_bytes: false,
            progress: &ProgressBar::hidden(),
        };
        let mut files = roles::read_all(&walk::list(&paths, &[], &mut Report::default())?, &reader);
        files.retain(|file| file.fault.is_none());
        let whole = Self::of(files).inventory;

        let root = relative(top, directory.root());
        let searched: HashSet<_> =
            self.inventory.sources().iter().map(|source| sdk::path::join(&root, &source.file)).collect();
        let here = std::env::current_dir()?.canonicalize()?;
        for note in whole.entries_reached_by(|image| renamed.contains(image), |file| searched.contains(file))
        {
            let file = relative(&here, &top.join(&whole.sources()[note.source].file));
            report.add(Finding::warning(&*note.message).at(&note.at).on_line(note.line).in_file(&file));
        }
        Ok(())
    }
}
