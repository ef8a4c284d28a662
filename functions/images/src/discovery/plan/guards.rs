//! The checks that keep an edit from doing harm somewhere else.

use foldhash::HashSet;

use super::{Plan, Planner};
use crate::discovery::environments::{Follower, Kind};
use crate::discovery::links::Cut;
use crate::discovery::{Cause, Location, Note};
use crate::image::Image;

impl Planner<'_> {
    /// A registry that several images share moves only if each of them is to move with it.
    pub(super) fn registries_to_hold(&self) -> HashSet<String> {
        let inventory = self.inventory;
        let places = inventory.places().filter(|(id, _)| inventory.is_reached[id.0]);
        let held = places.filter_map(|(_, place)| {
            let written = place.written().filter(|written| !written.is_doubtful)?;
            let (shared, old) = (written.parts.shared_registry.as_ref()?, written.image()?);
            let renamed = Image { name: self.after(&old).name, ..old };
            self.spell(&written.parts, &renamed).is_err().then(|| shared.clone())
        });
        held.collect()
    }

    /// The images whose new digest would reach an entry or values that give them another name or tag, and
    /// that this plan cannot change.
    pub(super) fn digests_to_hold(&self) -> HashSet<Image> {
        let (inventory, mut held) = (self.inventory, HashSet::default());
        let with_new_digest = |old: &Image| {
            Some(self.after(old)).filter(|new| new.digest.is_some() && new.digest != old.digest)
        };
        for (id, place) in inventory.places() {
            if let Some(entry) = place.entry().filter(|_| !inventory.is_named(id.0)) {
                for input in &inventory.reach(id).inputs {
                    let Some(new) = with_new_digest(input).filter(|new| entry.matches(new)) else { continue };
                    let output = entry.apply(&new);
                    if output.digest == new.digest && output.full_name() != new.full_name() {
                        held.insert(input.clone());
                    }
                }
            }
            let Some(written) = place.written().filter(|written| written.parts.inherits_digest()) else {
                continue;
            };
            let base = written.base.filter(|base| inventory.is_named(base.0));
            let (Some(own), Some(base)) =
                (written.image(), base.and_then(|base| inventory.place(base).sure_image()))
            else {
                continue;
            };
            if with_new_digest(&base).is_some()
                && (own.full_name(), &own.tag) != (base.full_name(), &base.tag)
                && (!inventory.is_named(id.0) || self.reference(written, false).note.is_some())
            {
                held.insert(base);
            }
        }
        held
    }

    /// An entry outside the named paths cannot follow a new name. It would stop matching, and its tag be lost.
    pub(super) fn warn_of_entries_outside(&self, plan: &mut Plan) {
        let inventory = self.inventory;
        for (id, place) in inventory.places().filter(|(id, _)| !inventory.is_named(id.0)) {
            let Some(entry) = place.entry() else { continue };
            let is_lost =
                |input: &&Image| self.after(input).name != input.name && !entry.matches(&self.after(input));
            if let Some(input) = inventory.reach(id).inputs.iter().find(is_lost) {
                let message = format!("this entry matches {}, which gets another name", input.name);
                plan.cautions.push(inventory.note(id, Cause::DependentOutside, message));
            }
        }
    }

    /// A replacement counts the parts of an image, so an image with one more would be cut elsewhere.
    pub(super) fn check_replacements(&self, plan: &mut Plan) {
        let inventory = self.inventory;
        if plan.edits.is_empty() || inventory.sources.iter().all(|source| source.cuts.is_empty()) {
            return;
        }
        let (mut follower, mut told) = (Follower::new(inventory), HashSet::default());
        for environment in inventory.environments.iter().filter(|found| found.kind == Kind::Kustomization) {
            let sources = inventory.contents([environment]).sources.into_iter();
            let cuts = sources
                .flat_map(|source| inventory.sources[source].cuts.iter().map(move |cut| (source, cut)));
            for (source, cut) in cuts {
                for item in follower
                    .items(environment)
                    .iter()
                    .filter(|item| !item.is_fixed || environment.is_selected)
                {
                    let new = self.after(&item.image);
                    let is_target =
                        item.origin.is_some_and(|origin| inventory.place(origin).may_be_in(&cut.target));
                    if is_target && moves_the_cut(cut, &item.image, &new) && told.insert((source, cut.line)) {
                        let message = format!(
                            "this replacement cuts {} at {:?}, and would cut {new} in the wrong place; \
                             replace it with an entry of `images`, or spare the image with --except",
                            item.image, cut.delimiter
                        );
                        let at = Location::default();
                        plan.refusals.push(Note {
                            source,
                            line: cut.line,
                            at,
                            message,
                            cause: Cause::Refused,
                        });
                    }
                }
            }
        }
    }
}

fn moves_the_cut(cut: &Cut, old: &Image, new: &Image) -> bool {
    let count = |image: &Image| image.name.matches(&*cut.delimiter).count();
    let gains_digest = old.digest.is_none() && new.digest.is_some();
    count(old) != count(new) || (gains_digest && cut.delimiter == ":")
}
