//! What a rewrite does to each place.

mod additions;
mod entries;
mod guards;
mod oci;

use std::collections::BTreeMap;

use foldhash::HashSet;

pub use self::oci::OciChart;
use super::builds::Id;
use super::location::{Action, Edit, Location};
use super::parts::{Parts, Slot, Split};
use super::place::{Shape, Written};
use super::{Cause, Inventory, Note};
use crate::image::{Image, Rewrite, Tag};
use crate::reference::{self, take_apart};

#[derive(Default)]
pub struct Plan {
    /// By source.
    pub edits: BTreeMap<usize, Vec<Edit>>,
    pub changes: Vec<Changed>,
    /// What is left as it is, although the rewrite concerns it.
    pub notes: Vec<Note>,
    /// The changes that rest on a guess, or that do more than was asked.
    pub cautions: Vec<Note>,
    /// Why the plan must not be carried out.
    pub refusals: Vec<Note>,
}

impl Plan {
    /// Adds an edit, in the place of one that sets the same value.
    pub fn add(&mut self, source: usize, edit: Edit) {
        let edits = self.edits.entry(source).or_default();
        edits.retain(|earlier| earlier.at != edit.at || !matches!(earlier.action, Action::Put(_)));
        edits.push(edit);
    }
}

/// An image that changes by an edit `at` a location of a source.
pub struct Changed {
    pub source: usize,
    pub at: Location,
    pub old: Image,
    pub new: Image,
}

/// Why a change is not made.
type Obstacle = (Cause, &'static str);

/// The outcome for one place.
#[derive(Default)]
struct Outcome {
    edits: Vec<Edit>,
    changes: Vec<(Image, Image)>,
    note: Option<(Cause, String)>,
}

impl Outcome {
    fn left(what: impl std::fmt::Display, (cause, why): Obstacle) -> Self {
        Self { note: Some((cause, format!("{what} is left as it is, because {why}"))), ..Self::default() }
    }
}

const UNKNOWN_TAG: Obstacle = (Cause::UnknownTag, "its tag is not written here");

struct Planner<'r> {
    inventory: &'r Inventory,
    rewrite: &'r dyn Rewrite,
    /// The registries that several images share, and that stay because one of those cannot follow.
    held_registries: HashSet<String>,
    /// The registries that several images are known to share.
    shared_registries: HashSet<String>,
    /// The images that get no digest, because it would also reach another image.
    held_digests: HashSet<Image>,
}

impl Inventory {
    pub fn plan(&self, rewrite: &dyn Rewrite) -> Plan {
        self.plan_with(rewrite, false)
    }

    /// With `renders_charts`, the caller goes on to render the charts that are not here. So the values
    /// that can only be guessed at without them are left to it.
    pub fn plan_with(&self, rewrite: &dyn Rewrite, renders_charts: bool) -> Plan {
        let (planner, mut plan) = (Planner::new(self, rewrite), Plan::default());
        for (id, place) in self.places().filter(|(id, _)| self.is_reached[id.0]) {
            let is_placeholder = self.builds.placeholders.contains(&id);
            let outcome = match &place.shape {
                Shape::Unclear { text, image, cause, why } => {
                    let is_concerned = image
                        .as_ref()
                        .map_or_else(|| rewrite.may_concern(text), |image| rewrite.concerns(image));
                    if is_concerned && !is_placeholder {
                        Outcome::left(text, (*cause, why))
                    } else {
                        continue;
                    }
                }
                _ if !self.is_named(id.0) => continue,
                Shape::Reference(written) => planner.reference(written, is_placeholder),
                Shape::Names(slot) => planner.names(slot),
                Shape::Prefix(slot) => planner.prefix_place(slot),
                Shape::Override(entry) => planner.entry(entry, self.reach(id), &place.at),
                Shape::Denied | Shape::Ignored => continue,
            };
            let guess = outcome.changes.first().and_then(|(old, new)| self.guess(id, old, new));
            if guess.is_none() || !renders_charts {
                plan.cautions.extend(guess);
                self.record(&mut plan, id.0, place.line, &place.at, outcome);
            }
        }
        planner.add_what_is_missing(&mut plan);
        planner.check_replacements(&mut plan);
        planner.warn_of_entries_outside(&mut plan);
        plan.notes.extend(self.fixed_in_charts(|image| rewrite.concerns(image)));
        if rewrite.is_sweeping() {
            plan.notes.extend(self.unseen());
        }
        plan
    }

    /// Adds to the plan an outcome whose edits are in `source`.
    fn record(&self, plan: &mut Plan, source: usize, line: usize, at: &Location, mut outcome: Outcome) {
        if self.sources[source].is_encrypted && !outcome.edits.is_empty() {
            let why = "SOPS could not decrypt the file after an edit";
            let what = outcome.changes.first().map_or("it".into(), |(old, _)| old.to_string());
            outcome = Outcome::left(what, (Cause::Encrypted, why));
        }
        if !outcome.edits.is_empty() {
            plan.edits.entry(source).or_default().extend(outcome.edits);
        }
        plan.changes.extend(outcome.changes.into_iter().map(|(old, new)| Changed {
            source,
            at: at.clone(),
            old,
            new,
        }));
        plan.notes.extend(outcome.note.map(|(cause, message)| Note {
            source,
            line,
            at: at.clone(),
            message,
            cause,
        }));
    }

    /// Many charts put a `registry` of their own before the `repository`, which must then have no host.
    fn guess(&self, id: Id, old: &Image, new: &Image) -> Option<Note> {
        let written = self.place(id).written()?;
        let is_guess = written.parts.lacks_registry()
            && written.base.is_none()
            && reference::split_host(&new.name).0.is_some()
            && !self.has_defaults_for(id.0, &written.in_values.as_ref()?.path);
        let why = "its chart is not here, and may put a default registry in front of the new name";
        let advice = "add --fetch, or first write the chart's `registry` beside it (docker.io/ before it, if it has none)";
        is_guess.then(|| {
            self.note(
                id,
                Cause::Guess,
                format!("{} is taken for Docker Hub's, but {why}; {advice}", old.name),
            )
        })
    }

    /// Whether the values in a source at this path are for a chart that is here.
    fn has_defaults_for(&self, source: usize, path: &str) -> bool {
        let of_environments =
            self.environments.iter().filter(|found| found.layers.iter().any(|layer| layer.0 == source));
        let directory = match of_environments.map(|found| found.chart()).max() {
            Some(chart) => chart,
            None => self.charts.around(&self.sources[source].file),
        };
        directory.and_then(|directory| self.charts.get(directory)).is_some_and(|chart| {
            let mut unseen = chart.dependencies.iter().filter(|dependency| dependency.directory.is_none());
            !unseen.any(|dependency| path.starts_with(super::naming::squeezed(&dependency.key).as_str()))
        })
    }
}

impl<'r> Planner<'r> {
    fn new(inventory: &'r Inventory, rewrite: &'r dyn Rewrite) -> Self {
        let written = inventory.places().filter_map(|(_, place)| place.written());
        let mut planner = Self {
            inventory,
            rewrite,
            held_registries: HashSet::default(),
            shared_registries: written.filter_map(|written| written.parts.shared_registry.clone()).collect(),
            held_digests: HashSet::default(),
        };
        planner.held_registries = planner.registries_to_hold();
        planner.held_digests = planner.digests_to_hold();
        planner
    }

    /// Placeholders such as `REGISTRY/web` stay.
    fn after(&self, old: &Image) -> Image {
        let may_change = reference::is_name(&old.name) && !self.held_digests.contains(old);
        may_change.then(|| self.rewrite.rewrite(old)).flatten().unwrap_or_else(|| old.clone())
    }

    /// What the beginning of any name becomes.
    fn prefix(&self, old: &str) -> String {
        if self.held_registries.contains(old) {
            return old.into();
        }
        let bare = old.trim_end_matches('/');
        let new = self.after(&Image::named(&[bare, "/any/name"].concat())).name;
        // A flat mirror drops the middle of a name, which is right only where the rest is known.
        let flat = || new.strip_suffix("/name").filter(|_| self.shared_registries.contains(old));
        new.strip_suffix("/any/name")
            .or_else(flat)
            .map_or(old.into(), |new| [new, &old[bare.len()..]].concat())
    }

    fn prefix_place(&self, slot: &Slot) -> Outcome {
        let new = self.prefix(&slot.text);
        if new != slot.text {
            let changes = vec![(Image::named(&slot.text), Image::named(&new))];
            return Outcome { edits: slot.edit(&new).into_iter().collect(), changes, note: None };
        }
        let below = Image::named(&sdk::path::join(slot.text.trim_end_matches('/'), "any/name"));
        if self.after(&below) == below {
            return Outcome::default();
        }
        Outcome::left(
            &slot.text,
            (Cause::Unwritable, "not all of the images whose names it begins can follow it"),
        )
    }

    /// A list such as `web=shop/web:~1.2, shop/job`, in which only the names are an image's.
    fn names(&self, slot: &Slot) -> Outcome {
        let mut outcome = Outcome::default();
        let renamed = |item: &str| {
            let start = item.find('=').filter(|&at| !item[..at].contains([':', '/'])).map_or(0, |at| at + 1);
            let old = Image::named(take_apart(item[start..].trim()).0);
            let new = Image::named(&self.after(&old).name);
            let text = [&item[..start], &item[start..].replacen(&old.name, &new.name, 1)].concat();
            outcome.changes.extend((old != new).then_some((old, new)));
            text
        };
        let text = slot.text.split(',').map(renamed).collect::<Vec<_>>().join(",");
        outcome.edits.extend(slot.edit(&text).filter(|_| text != slot.text));
        outcome
    }

    fn spell(&self, parts: &Parts, new: &Image) -> Result<Split<String>, &'static str> {
        parts.spell(new, parts.shared_registry.as_deref().map(|shared| self.prefix(shared)).as_deref())
    }

    fn reference(&self, written: &Written, is_placeholder: bool) -> Outcome {
        let Some(old) = written.image() else { return Outcome::default() };
        if written.is_doubtful && !self.rewrite.names(&old) {
            let why = (Cause::Doubtful, "it may not be a container's image");
            return if self.rewrite.concerns(&old) { Outcome::left(old, why) } else { Outcome::default() };
        }
        if self.held_digests.contains(&old) {
            let why = "an environment that runs it under another name or tag would get its digest too";
            return Outcome::left(old, (Cause::DependentOutside, why));
        }
        if self.after(&old) == old && written.base.is_none() {
            let is_missed = old.tag == Tag::Unknown && !is_placeholder && self.rewrite.concerns(&old);
            return if is_missed { Outcome::left(old, UNKNOWN_TAG) } else { Outcome::default() };
        }
        let changing_base = written.base.filter(|base| self.inventory.is_named(base.0));
        self.parts(&written.parts, changing_base.and_then(|base| self.inventory.place(base).written()))
    }

    /// The edits for a reference. It follows its `base` without any, where that changes alike.
    fn parts(&self, parts: &Parts, base: Option<&Written>) -> Outcome {
        let Some(old) = parts.image() else { return Outcome::default() };
        let new = self.after(&old);
        let base = base.and_then(|base| {
            let old = base.image()?;
            let new = self.after(&old);
            Some((self.spell(&base.parts, &new).ok()?, (old.tag, old.digest) != (new.tag, new.digest)))
        });
        let edits = self.spell(parts, &new).and_then(|texts| {
            let mut edits = parts.edits(&texts, base.as_ref().map(|base| &base.0))?;
            edits.extend(parts.digest_edits(&old, &new, base.is_some_and(|base| base.1))?);
            Ok(edits)
        });
        match edits {
            Ok(edits) => {
                Outcome { edits, changes: Vec::from_iter((new != old).then_some((old, new))), note: None }
            }
            Err(why) => Outcome::left(old, (Cause::Unwritable, why)),
        }
    }
}
