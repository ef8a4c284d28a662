//! What `set`, `mirror`, `pin` and `promote` share: previews, proof, writing, and the closing count.

use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use clap::Args;
use kweave_images::discovery::{Cause, Plan};
use kweave_images::{Rewrite, Rules, Sparing};
use sdk::{Finding, Report};

use super::survey::SETTLED_BY_A_BUILD;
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
    /// Build before and after, and write nothing unless the images changed as asked and nothing else did
    #[arg(long)]
    prove: bool,
}

/// What `--fetch` alone makes of an image that a build keeps. With `--prove` it is always an error.
#[derive(PartialEq)]
pub enum Stays {
    AreErrors,
    AreWarnings,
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
        let exceptions = run.exceptions.clone();
        let rewrite = Sparing(rules, &exceptions);
        let mut plan = run.repository.inventory.plan(&rewrite);
        let unmatched: Vec<_> = rules.unmatched().collect();
        for name in &unmatched {
            let advice = "`kweave images list` shows the names that there are";
            run.report.add(Finding::warning(format!("the rule for {name:?} matched no image; {advice}")));
        }
        if !unmatched.is_empty() && !rules.is_sweeping() {
            plan.notes.extend(run.repository.inventory.unseen());
        }
        self.apply(run, plan, &rewrite)
    }

    pub(super) fn apply(&self, mut run: Run, mut plan: Plan, rewrite: &dyn Rewrite) -> Result<()> {
        let proved = self.prove(&mut run, &mut plan, rewrite, Stays::AreErrors)?;
        self.carry_out(run, &plan, proved)
    }

    /// Gives the number of environments that were built, if any were to be. What they show replaces the plan's doubts.
    pub(super) fn prove(
        &self,
        run: &mut Run,
        plan: &mut Plan,
        rewrite: &dyn Rewrite,
        stays: Stays,
    ) -> Result<Option<usize>> {
        run.refuse(&plan.refusals)?;
        if !self.prove && !run.may_fetch {
            return Ok(None);
        }
        let changes = run.repository.changes(plan, &mut Report::default());
        let mut proof = run.builder()?.prove(rewrite, &plan.changes, &changes);
        let settled = &proof.settled;
        plan.notes
            .retain(|note| !(SETTLED_BY_A_BUILD.contains(&note.cause) && settled.contains(&note.source)));
        plan.cautions.retain(|note| !(note.cause == Cause::Guess && proof.gaps.is_empty()));
        plan.notes.retain(|note| {
            !(note.cause == Cause::UnseenChart && proof.gaps.iter().any(|gap| gap.source == note.source))
        });
        plan.notes.append(&mut proof.gaps);
        if self.prove || stays == Stays::AreErrors {
            let advice = Cause::StillBuilt.explanation().1;
            proof.stays.iter_mut().for_each(|note| note.message += &format!("; {advice}"));
            proof.faults.append(&mut proof.stays);
        }
        plan.notes.append(&mut proof.stays);
        if !proof.faults.is_empty() {
            run.warn(&plan.notes);
            _ = run.refuse(&proof.faults);
            bail!("the builds do not confirm this change, so nothing was written");
        }
        Ok(Some(proof.built))
    }

    pub(super) fn carry_out(&self, mut run: Run, plan: &Plan, proved: Option<usize>) -> Result<()> {
        run.warn(&[&plan.notes[..], &plan.cautions].concat());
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
        let images = plan.changes.iter().filter(|change| is_made(change.source)).count();
        let verb = if self.is_on() { "would change" } else { "changed" };
        let changed = match changes.len() {
            0 => "Nothing to change".into(),
            files => format!("{} {verb} in {}", count(images, "image"), count(files, "file")),
        };
        let files = run.repository.passed_over + plan.edits.len() - changes.len();
        let mut summary = format!(
            "{BOLD}{changed};{BOLD:#} {} and {} passed over.",
            count(plan.notes.len(), "place"),
            count(files, "file")
        );
        if let Some(built) = proved {
            summary += &format!(" {} built before and after.", count(built, "environment"));
        }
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
