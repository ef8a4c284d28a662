//! What `set`, `mirror` and `pin` share: previews, writing, and the closing count.

use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use clap::Args;
use kweave_images::discovery::Plan;
use kweave_images::{Rewrite, Rules, Sparing};
use sdk::{Finding, Severity};

use super::{Run, Setup};
use crate::cli::diff;
use crate::cli::terminal::{self, BOLD, count};
use directory::{Access, FileChange};

#[derive(Args)]
pub struct Preview {
    /// Write nothing; show a count and a unified diff
    #[arg(long)]
    diff: bool,
    /// Write nothing; exit 1 if something would change
    #[arg(long)]
    check: bool,
    /// Let the diff show the values of Secrets
    #[arg(long, requires = "diff")]
    show_secrets: bool,
}

impl Preview {
    pub fn is_on(&self) -> bool {
        self.diff || self.check
    }

    pub fn access(&self) -> Access {
        if self.is_on() { Access::Read } else { Access::Write }
    }

    pub(super) fn open(&self, setup: Setup) -> Result<Run> {
        setup.open(self.access(), true)
    }

    pub(super) fn apply_rules(&self, setup: Setup, rules: &Rules) -> Result<()> {
        let mut run = self.open(setup)?;
        let plan = run.repository.inventory.plan(&Sparing(rules, &run.exceptions));
        let unmatched: Vec<_> = rules.unmatched().collect();
        for name in &unmatched {
            let advice = "`kweave images list` shows the names that there are";
            run.report.add(Finding::warning(format!("the rule for {name:?} matched no image; {advice}")));
        }
        if !unmatched.is_empty() && !rules.is_sweeping() {
            run.tell(&run.repository.inventory.unseen_charts(), Severity::Warning);
        }
        self.apply(run, &plan)
    }

    pub(super) fn apply(&self, mut run: Run, plan: &Plan) -> Result<()> {
        run.tell(&plan.notes, Severity::Warning);
        run.tell(&plan.cautions, Severity::Warning);
        run.repository.warn_of_overlays_outside(plan, &mut run.report)?;
        let mut changes = run.repository.changes(plan, &mut run.report);
        run.flush()?;
        if !self.is_on() {
            run.repository.write(&changes)?;
        }
        run.finish()?;

        let sources = run.repository.inventory.sources();
        let is_made = |source: usize| {
            changes.binary_search_by_key(&&sources[source].file, |change| &change.path).is_ok()
        };
        let images = plan.changes.iter().filter(|change| is_made(change.place.0)).count();
        let verb = if self.is_on() { "would change" } else { "changed" };
        let changed = match changes.len() {
            0 => "Nothing to change".into(),
            files => format!("{} {verb} in {}", count(images, "image"), count(files, "file")),
        };
        let files = run.repository.passed_over + plan.edits.len() - changes.len();
        let summary = format!(
            "{BOLD}{changed};{BOLD:#} {} and {} passed over.",
            count(plan.notes.len(), "place"),
            count(files, "file")
        );
        if let Some(piped) = run.repository.piped().filter(|_| !self.is_on()) {
            anstream::eprintln!("{summary}");
            return print_bytes(changes.first().and_then(|change| change.new.as_deref()).unwrap_or(piped));
        }
        for change in &mut changes {
            change.path = run.repository.shown(&change.path);
        }
        let secret_files = sources.iter().flat_map(|source| &source.secret_files);
        self.show(&summary, &changes, &Vec::from_iter(secret_files.map(|file| run.repository.shown(file))))
    }

    /// Prints the summary and what a preview asks for. Fails if `--check` finds a change.
    pub fn show(&self, summary: &str, changes: &[FileChange], secret_files: &[String]) -> Result<()> {
        terminal::print(|out| {
            writeln!(out, "{summary}")?;
            let listed = if self.check && !self.diff { changes } else { &[] };
            listed.iter().try_for_each(|change| writeln!(out, "  {}", change.path))
        })?;
        if self.diff {
            diff::print(changes, self.show_secrets, secret_files)?;
        }
        if self.check && !changes.is_empty() {
            bail!("the images are not up to date; run the command without --check");
        }
        Ok(())
    }
}

/// As they are: they may be UTF-16, or hold what looks like a colour.
fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the output"),
    }
}
