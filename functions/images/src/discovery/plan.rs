//! What a rewrite does to each place.

use super::builds::{Id, Reach};
use super::location::Edit;
use super::overrides::{Override, Wish};
use super::parts::{Parts, Slot, Split};
use super::place::{Shape, Written};
use super::{Inventory, Note};
use crate::image::{Image, Rewrite, Tag};
use crate::reference;

#[derive(Default)]
pub struct Plan {
    /// By source, in their order.
    pub edits: Vec<(usize, Vec<Edit>)>,
    pub changes: Vec<Changed>,
    /// What is left as it is, although the rewrite concerns it.
    pub notes: Vec<Note>,
    /// The changes that rest on a guess.
    pub cautions: Vec<Note>,
}

/// An image that changes at one place.
pub struct Changed {
    pub place: Id,
    pub old: Image,
    pub new: Image,
}

/// The outcome for one place.
#[derive(Default)]
struct Outcome {
    edits: Vec<Edit>,
    changes: Vec<(Image, Image)>,
    note: Option<String>,
}

impl Outcome {
    fn left(what: impl std::fmt::Display, why: &str) -> Self {
        Self { note: Some(format!("{what} is left as it is, because {why}")), ..Self::default() }
    }
}

struct Planner<'r>(&'r dyn Rewrite);

impl Inventory {
    pub fn plan(&self, rewrite: &dyn Rewrite) -> Plan {
        let (planner, mut plan) = (Planner(rewrite), Plan::default());
        for (number, source) in self.sources.iter().enumerate() {
            let mut edits = Vec::new();
            for (id, place) in (0..).map(|place| (number, place)).zip(&source.places) {
                let mut outcome = match &place.shape {
                    Shape::Reference(written) => {
                        planner.reference(written, self.builds.placeholders.contains(&id))
                    }
                    Shape::Name(slot) => planner.name(slot, planner.after(&Image::named(&slot.text)).name),
                    Shape::Prefix(slot) => planner.name(slot, planner.prefix(&slot.text)),
                    Shape::Override(entry) => planner.entry(entry, self.reach(id), &place.at),
                    Shape::Denied => Outcome::default(),
                    Shape::Unclear { .. } if self.builds.placeholders.contains(&id) => Outcome::default(),
                    Shape::Unclear { text, image, why } => {
                        let is_concerned =
                            image.as_ref().map_or(rewrite.is_sweeping(), |image| rewrite.concerns(image));
                        if is_concerned { Outcome::left(text, why) } else { Outcome::default() }
                    }
                };
                if source.is_encrypted && !outcome.edits.is_empty() {
                    let why = "SOPS could not decrypt the file after an edit; change it with `sops edit`";
                    outcome = Outcome::left(
                        outcome.changes.first().map_or("it".into(), |(old, _)| old.to_string()),
                        why,
                    );
                }
                edits.extend(outcome.edits);
                plan.changes.extend(outcome.changes.into_iter().map(|(old, new)| Changed {
                    place: id,
                    old,
                    new,
                }));
                plan.notes.extend(outcome.note.map(|message| self.note(id, message)));
            }
            if !edits.is_empty() {
                plan.edits.push((number, edits));
            }
        }
        plan.cautions = plan.changes.iter().filter_map(|change| self.caution(change)).collect();
        plan.notes.extend(self.fixed_in_charts(|image| rewrite.concerns(image)));
        if rewrite.is_sweeping() {
            plan.notes.extend(self.unseen_charts());
        }
        plan
    }

    /// Many charts put a `registry` of their own before the `repository`, which must then have no host.
    fn caution(&self, Changed { place, old, new }: &Changed) -> Option<Note> {
        let source = &self.sources[place.0];
        let Shape::Reference(written) = &source.places[place.1].shape else { return None };
        let is_guess = written.parts.lacks_registry()
            && reference::split_host(&new.name).0.is_some()
            && !self.charts.has_defaults_for(&source.file, written.in_values.as_ref()?);
        let why = "its chart is not here, and may put a default registry in front of the new name";
        let advice =
            "first write the chart's `registry` beside it or, if the chart has none, docker.io/ before it";
        is_guess.then(|| {
            self.note(*place, format!("{} is taken for Docker Hub's, but {why}; {advice}", old.name))
        })
    }
}

impl Planner<'_> {
    /// Placeholders such as `REGISTRY/web` stay.
    fn after(&self, old: &Image) -> Image {
        reference::is_name(&old.name).then(|| self.0.rewrite(old)).flatten().unwrap_or_else(|| old.clone())
    }

    /// What the beginning of any name becomes.
    fn prefix(&self, old: &str) -> String {
        const ANY_NAME: &str = "/any/name";
        let bare = old.trim_end_matches('/');
        let new = self.after(&Image::named(&[bare, ANY_NAME].concat())).name;
        new.strip_suffix(ANY_NAME).map_or(old.into(), |new| [new, &old[bare.len()..]].concat())
    }

    fn name(&self, slot: &Slot, new: String) -> Outcome {
        if new == slot.text {
            return Outcome::default();
        }
        let changes = vec![(Image::named(&slot.text), Image::named(&new))];
        Outcome { edits: slot.edit(&new).into_iter().collect(), changes, note: None }
    }

    fn spell(&self, parts: &Parts, new: &Image) -> Result<Split<String>, &'static str> {
        parts.spell(new, parts.shared_registry.as_deref().map(|shared| self.prefix(shared)).as_deref())
    }

    fn reference(&self, written: &Written, is_placeholder: bool) -> Outcome {
        let Some(old) = written.image() else { return Outcome::default() };
        if written.is_doubtful && !self.0.names(&old) {
            let why = "it may not be a container's image; if it is, write it with its registry and tag";
            return if self.0.concerns(&old) { Outcome::left(old, why) } else { Outcome::default() };
        }
        let (parts, new) = (&written.parts, self.after(&old));
        if new == old && parts.base.is_none() {
            let is_missed = old.tag == Tag::Unknown && !is_placeholder && self.0.concerns(&old);
            return if is_missed {
                Outcome::left(old, "its tag is not written here")
            } else {
                Outcome::default()
            };
        }
        let inherited =
            parts.base.as_ref().and_then(|base| self.spell(base, &self.after(&base.image()?)).ok());
        match self.spell(parts, &new).and_then(|texts| parts.edits(&texts, inherited.as_ref())) {
            Ok(edits) => {
                Outcome { edits, changes: if new == old { Vec::new() } else { vec![(old, new)] }, note: None }
            }
            Err(why) => Outcome::left(old, why),
        }
    }

    /// What an entry should give for `input`. A new tag for an image is also one for its copy in
    /// another registry, to which the entry only moves it.
    fn output(&self, entry: &Override, input: &Image) -> Image {
        let output = entry.apply(input);
        let is_copy = sdk::path::file_name(&output.name) == sdk::path::file_name(&input.name);
        let original = Image { name: input.name.clone(), ..output.clone() };
        let new = self.after(&output);
        if is_copy && self.0.names(&original) && !self.0.names(&output) {
            let bumped = self.after(&original);
            if bumped.tag != original.tag {
                return Image { name: new.name, ..bumped };
            }
        }
        new
    }

    fn entry(&self, entry: &Override, reach: &Reach, at: &super::Location) -> Outcome {
        let own = entry.matched();
        let guessed = (reach.has_unseen_way && reach.inputs.is_empty()).then_some(&own);
        let inside = reach.inputs.iter().chain(guessed);
        let mut inside: Vec<_> = inside
            .map(|input| Wish { input: self.after(input), output: self.output(entry, input) })
            .collect();
        let mut outside = Vec::new();
        if reach.has_outside || inside.is_empty() {
            outside.push(Wish { input: own.clone(), output: self.output(entry, &own) });
        }
        // Images from outside keep their name, so once those inside have another, each need an entry.
        if inside.iter().all(|wish| entry.matches(&wish.input)) {
            inside.append(&mut outside);
        } else if guessed.is_some() && !outside.is_empty() {
            std::mem::swap(&mut inside, &mut outside);
        }
        let (new, mut fault) = entry.granting(&inside);
        let mut outcome = Outcome { edits: entry.edits(&new, at), ..Outcome::default() };
        if !outside.is_empty() {
            let (second, second_fault) = entry.granting(&outside);
            let is_in_list = matches!(at.0.last(), Some(super::location::Turn::Index(_)));
            outcome.edits.extend(is_in_list.then(|| second.added_after(at)));
            fault = fault.or(second_fault).or((!is_in_list)
                .then_some("it also matches images from outside, which need an entry of their own"));
        }
        for input in reach.shown_inputs(&own) {
            let (old, new) = (entry.apply(input), self.output(entry, input));
            if old != new && fault.is_none() {
                outcome.changes.push((old, new));
            } else if old == new {
                outcome.note = outcome.note.or(self.unmoved(input, &old));
            }
        }
        if let Some(fault) = fault {
            outcome.note =
                Some(format!("the entry for {} is not changed in full, because {fault}", entry.name));
        }
        let is_caught = |old: &&Image| {
            let image = self.after(old);
            new.matches(&image) && new.apply(&image) != image
        };
        if let Some(caught) = reach.bystanders.iter().find(is_caught) {
            outcome.note = Some(format!(
                "the entry for {} now also matches {caught}, which it did not before; spell both alike, or add a tag to its name",
                entry.name
            ));
        }
        outcome
    }

    /// Why an entry's result stays, if the user would expect it to change.
    fn unmoved(&self, input: &Image, output: &Image) -> Option<String> {
        let left = |why| Outcome::left(output, why).note;
        if !reference::is_name(&output.name) {
            return left("it is not an image reference").filter(|_| self.0.is_sweeping());
        }
        if output.tag == Tag::Unknown && self.0.concerns(output) {
            return left("its tag is not written here");
        }
        let is_replaced = self.0.names(input) && !self.0.names(output) && self.after(input) != *input;
        is_replaced.then(|| {
            format!("this entry replaces {} with {output}, which stays; name that to change it", input.name)
        })
    }
}
