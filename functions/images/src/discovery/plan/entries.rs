//! What a rewrite does to an entry of `images`.

use super::{Outcome, Planner, UNKNOWN_TAG};
use crate::discovery::Cause;
use crate::discovery::builds::Reach;
use crate::discovery::location::{Location, Turn};
use crate::discovery::overrides::{Override, Wish};
use crate::image::{Image, Tag};
use crate::reference;

impl Planner<'_> {
    /// What should be built in place of `output`, which entries make of an image called `name`. A new tag
    /// for an image is also one for its copy in another registry, to which an entry only moves it.
    pub(super) fn wanted(&self, name: &str, output: &Image) -> Image {
        let is_copy = sdk::path::file_name(&output.name) == sdk::path::file_name(name);
        let original = Image { name: name.into(), ..output.clone() };
        let new = self.after(output);
        if is_copy && self.rewrite.names(&original) && !self.rewrite.names(output) {
            let bumped = self.after(&original);
            if bumped.tag != original.tag {
                return Image { name: new.name, ..bumped };
            }
        }
        new
    }

    /// What an entry should give for `input`.
    fn output(&self, entry: &Override, input: &Image) -> Image {
        self.wanted(&input.name, &entry.apply(input))
    }

    pub(super) fn entry(&self, entry: &Override, reach: &Reach, at: &Location) -> Outcome {
        let own = entry.matched();
        let guessed = (reach.has_unseen_way && reach.inputs.is_empty()).then_some(&own);
        let wish = |input: &Image, now| Wish { input: now, output: self.output(entry, input) };
        let mut inside: Vec<_> =
            reach.inputs.iter().chain(guessed).map(|input| wish(input, self.after(input))).collect();
        let mut outside: Vec<_> = reach.fixed_inputs.iter().map(|input| wish(input, input.clone())).collect();
        let (mut outcome, new, fault) = if entry.pattern.is_some() {
            inside.append(&mut outside);
            self.pattern(entry, &inside, reach.has_outside, at)
        } else {
            if reach.has_outside || (inside.is_empty() && outside.is_empty()) {
                outside.push(wish(&own, own.clone()));
            }
            // Images from outside keep their name, so once those inside have another, each need an entry.
            if inside.iter().all(|wish| entry.matches(&wish.input)) {
                inside.append(&mut outside);
            } else if guessed.is_some() && !outside.is_empty() {
                std::mem::swap(&mut inside, &mut outside);
            }
            let (new, fault) = entry.granting(&inside);
            let mut outcome = Outcome { edits: entry.edits(&new, at), ..Outcome::default() };
            let more = (!outside.is_empty()).then(|| add_after(entry.granting(&outside), at, &mut outcome));
            (outcome, new, fault.or(more.flatten()))
        };
        for input in reach.shown_inputs(&own) {
            let (old, new) = (entry.apply(input), self.output(entry, input));
            if old != new && fault.is_none() {
                outcome.changes.push((old, new));
            } else if old == new {
                outcome.note = outcome.note.or(self.unmoved(input, &old));
            }
        }
        if let Some(fault) = fault {
            let message = format!("the entry for {} is not changed in full, because {fault}", entry.name);
            outcome.note = Some((Cause::Entry, message));
        }
        let is_caught = |old: &&Image| {
            let image = self.after(old);
            new.matches(&image) && new.apply(&image) != image
        };
        if let Some(caught) = reach.bystanders.iter().find(is_caught) {
            let advice = "spell both alike, or add a tag to its name";
            let message = format!(
                "the entry for {} now also matches {caught}, which it did not before; {advice}",
                entry.name
            );
            outcome.note = Some((Cause::Entry, message));
        }
        outcome
    }

    /// An entry whose name is a regular expression keeps it, perhaps after a mirror's prefix. Where that
    /// does not give what is wished, each name that it matched gets an entry of its own.
    fn pattern(
        &self,
        entry: &Override,
        wishes: &[Wish],
        has_outside: bool,
        at: &Location,
    ) -> (Outcome, Override, Option<&'static str>) {
        let Some(first) = wishes.first() else { return (Outcome::default(), entry.clone(), None) };
        let name = &first.input.name;
        let prefixes = name.match_indices('/').map(|(end, _)| &name[..=end]).filter(|_| !has_outside);
        let mut kept = [""].into_iter().chain(prefixes).map(|prefix| entry.with_prefix(prefix));
        let grants = |candidate: &Override| {
            let versioned = candidate.with_version(&first.output);
            let renamed = Override { new_name: Some(first.output.name.clone()), ..candidate.clone() };
            [candidate.clone(), versioned, renamed].into_iter().find(|new| new.grants(wishes))
        };
        if let Some(new) = kept.find_map(|candidate| grants(&candidate)) {
            return (Outcome { edits: entry.edits(&new, at), ..Outcome::default() }, new, None);
        }
        if has_outside {
            return (
                Outcome::default(),
                entry.clone(),
                Some("its pattern may also match images that are not here"),
            );
        }
        let mut sorted = wishes.to_vec();
        sorted.sort_by(|first, second| first.input.cmp(&second.input));
        let literal = |group: &[Wish]| entry.with_name(&group[0].input.name).granting(group);
        let mut literals =
            sorted.chunk_by(|first, second| first.input.name == second.input.name).map(literal);
        let (new, mut fault) = literals.next().unwrap_or((entry.clone(), None));
        let mut outcome = Outcome { edits: entry.edits(&new, at), ..Outcome::default() };
        for next in literals {
            fault = fault.or(add_after(next, at, &mut outcome));
        }
        (outcome, new, fault)
    }

    /// Why an entry's result stays, if the user would expect it to change.
    fn unmoved(&self, input: &Image, output: &Image) -> Option<(Cause, String)> {
        let left = |why| Outcome::left(output, why).note;
        if !reference::is_name(&output.name) {
            return left((Cause::Invalid, "it is not an image reference"))
                .filter(|_| self.rewrite.is_sweeping());
        }
        if output.tag == Tag::Unknown && self.rewrite.concerns(output) {
            return left(UNKNOWN_TAG);
        }
        let is_replaced =
            self.rewrite.names(input) && !self.rewrite.names(output) && self.after(input) != *input;
        let message =
            format!("this entry replaces {} with {output}, which stays; name that to change it", input.name);
        is_replaced.then_some((Cause::Entry, message))
    }
}

/// Adds an entry after the one `at` that location. Says what it cannot do.
fn add_after(
    (entry, fault): (Override, Option<&'static str>),
    at: &Location,
    outcome: &mut Outcome,
) -> Option<&'static str> {
    if !matches!(at.0.last(), Some(Turn::Index(_))) {
        return Some("the images that it matches need several entries, and it is not in a list");
    }
    outcome.edits.push(entry.added_after(at));
    fault
}
