//! Groups warnings by their cause, and says what to do about each group.

use std::collections::BTreeMap;

use kweave_images::discovery::Note;
use repository::Repository;
use sdk::{Finding, Severity};

/// How many places of one cause are shown without `-v`.
const FIRST_PLACES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    FirstPlaces,
    EveryPlace,
    /// For a program to read: each finding stands alone.
    Ungrouped,
}

pub fn grouped(notes: &[Note], detail: Detail, repository: &Repository) -> Vec<Finding> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for note in notes {
        by_cause.entry(note.cause).or_default().push(note);
    }
    let mut findings = Vec::new();
    for (cause, notes) in by_cause {
        let (common, advice) = cause.explanation();
        if notes.len() == 1 || detail == Detail::Ungrouped {
            let advised =
                |note: &&Note| Note { message: format!("{}; {advice}", note.message), ..Note::clone(note) };
            findings.extend(notes.iter().map(|note| repository.finding(&advised(note), Severity::Warning)));
            continue;
        }
        let shown = if detail == Detail::EveryPlace { notes.len() } else { FIRST_PLACES };
        findings.extend(notes.iter().take(shown).map(|note| repository.finding(note, Severity::Warning)));
        let rest = if notes.len() > shown { " (-v lists them all)" } else { "" };
        findings.push(Finding::warning(format!("in {} places {common}: {advice}{rest}", notes.len())));
    }
    findings
}
