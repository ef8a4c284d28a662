//! The commands that a review offers. Each repeats the options without which it would not work.

use std::path::Path;

use fleet::remedy::{as_argument, command_line};
use operate::review::{Extent, Group, Review};
use sdk::select::Selector;

use super::outlook::Outlook;

/// Up to so many IDs, a command spells them out instead of repeating how they were chosen.
const MOST_SPELT_OUT: usize = 3;

pub struct Offers<'a> {
    pub outlook: &'a Outlook,
    /// That of `-C`.
    pub directory: Option<&'a Path>,
    pub patterns: &'a [String],
    pub select: Option<&'a Selector>,
}

impl<'a> Offers<'a> {
    /// For a review of everything, whose commands are run in the fleet's directory.
    pub fn for_all(outlook: &'a Outlook) -> Self {
        Self { outlook, directory: None, patterns: &[], select: None }
    }

    pub fn add_to(&self, review: &mut Review) {
        for group in review.groups.iter_mut().filter(|group| !group.awaiting_approval.is_empty()) {
            group.approve = Some(self.approve(group));
        }
    }

    /// The command that brings `clusters/` up to date.
    pub fn write(&self) -> String {
        let run = &self.outlook.run;
        let mut words = vec![if self.outlook.is_shipped() { "ship" } else { "render" }.to_owned()];
        words.extend(run.reading_flags());
        words.extend(run.keep_going.then(|| "--keep-going".into()));
        words.extend(run.max_prune.map(|count| format!("--max-prune={count}")));
        self.command(words)
    }

    fn approve(&self, group: &Group) -> String {
        let mut words = vec!["approve".into(), "--change".into(), group.change.clone()];
        words.extend(self.outlook.run.reading_flags());
        let mut patterns = Vec::new();
        if group.extent == Extent::Part
            || (group.extent != Extent::Whole && group.deployments.len() <= MOST_SPELT_OUT)
        {
            patterns.extend(group.deployments.iter().map(|id| as_argument(id)));
        } else if group.extent != Extent::Whole {
            words.extend(self.select.map(|selector| format!("--select={selector}")));
            if let Some(revision) = self.outlook.since.as_ref().filter(|_| group.extent == Extent::New) {
                words.extend(["--since".into(), revision.commit.clone()]);
            }
            patterns.extend_from_slice(self.patterns);
        }
        words.extend(patterns.iter().any(|pattern| pattern.starts_with('-')).then(|| "--".into()));
        self.command([words, patterns].concat())
    }

    fn command(&self, words: Vec<String>) -> String {
        let directory =
            self.directory.into_iter().flat_map(|directory| ["-C".into(), directory.display().to_string()]);
        command_line(directory.chain(words))
    }
}
