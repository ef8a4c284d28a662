//! The entries and values that an environment lacks. It needs them for an image that is written outside the
//! named paths: in a base, in a chart's defaults, or in an archive.

use std::collections::BTreeMap;

use compact_str::CompactString;
use foldhash::HashSet;
use sdk::path;
use serde_json::{Value as Json, json};

use super::{Outcome, Plan, Planner};
use crate::discovery::builds::{Id, Item};
use crate::discovery::charts::VALUES_FILE;
use crate::discovery::environments::{Content, Environment, Follower, Kind};
use crate::discovery::location::{Action, Edit, Location, Turn};
use crate::discovery::overrides::{Override, Wish};
use crate::discovery::place::Shape;
use crate::discovery::source::Scope;
use crate::discovery::values::{self, GUARD, Stacked};
use crate::discovery::{Cause, Inventory, Note};
use crate::image::Image;

const ELSEWHERE: (Cause, &str) =
    (Cause::WrittenElsewhere, "it is written outside the paths, where no entry or value can replace it");

/// Values to set, by their keys from the top of an environment's values.
#[derive(Default)]
struct NewValues {
    values: Vec<(Vec<CompactString>, Json)>,
    changes: Vec<(Image, Image)>,
}

impl NewValues {
    fn edits(&self, top: &Location) -> Vec<Edit> {
        let edit = |(keys, value): &(Vec<CompactString>, Json)| Edit::put(top, keys, value.clone());
        self.values.iter().map(edit).collect()
    }
}

impl Inventory {
    /// The source and the location of the values that are the environment's own, so that a value which is
    /// added there changes nothing else. `None` if the named paths hold none.
    pub fn values_home(&self, environment: &Environment) -> Option<(usize, Location)> {
        let top_of = |source| (source, Location(vec![Turn::Document(0)]));
        if environment.kind == Kind::Chart && environment.values_files.is_empty() {
            return self.own_values(environment).map(top_of);
        }
        let is_for_one = |file: usize| {
            self.environments.iter().filter(|found| found.values_files.contains(&file)).count() == 1
        };
        let file = environment.values_files.iter().copied().rfind(|&file| self.is_named(file));
        let home = environment.home.clone().filter(|_| self.is_named(environment.source));
        match (file, home) {
            (Some(file), _) if is_for_one(file) && environment.values_files.last() == Some(&file) => {
                Some(top_of(file))
            }
            (_, Some(home)) => Some((environment.source, home)),
            (file, None) => file.map(top_of),
        }
    }

    /// The chart's own `values.yaml`, if the named paths hold it.
    fn own_values(&self, environment: &Environment) -> Option<usize> {
        self.files.named(&path::join(environment.chart()?, VALUES_FILE)).find(|&source| self.is_named(source))
    }

    /// Whether a layer below the environment's own is in the named paths, and gets the new values for all.
    fn leaves_values_to_another(&self, environment: &Environment) -> bool {
        match environment.kind {
            Kind::Chart if environment.values_files.is_empty() => environment.is_part,
            _ if self.own_values(environment).is_some() => true,
            Kind::FleetTarget => {
                let for_all = &self.declared_in(environment.source)[0];
                environment.at != for_all.at
                    && environment.content == for_all.content
                    && self.is_named(for_all.source)
            }
            _ => false,
        }
    }
}

impl Planner<'_> {
    pub(super) fn add_what_is_missing(&self, plan: &mut Plan) {
        let inventory = self.inventory;
        let mut follower = Follower::new(inventory);
        for environment in inventory.environments.iter().filter(|found| found.is_selected) {
            if environment.is_of_chart() {
                self.add_values(environment, plan);
            } else if inventory.reaches_outside {
                self.add_entries(environment, &mut follower, plan);
            }
        }
        // What the paths deploy only by way of other files has no place here for an entry or a value.
        for environment in inventory.reached_environments().filter(|found| !found.is_selected) {
            for built in follower.images(environment).iter().filter(|built| built.is_fixed) {
                self.leave_elsewhere(built.place, &built.image, plan);
            }
        }
    }

    fn leave_elsewhere(&self, place: Id, image: &Image, plan: &mut Plan) {
        if self.after(image) != *image && self.inventory.sources[place.0].scope == Scope::Context {
            self.tell(place, Outcome::left(image, ELSEWHERE), plan);
        }
    }

    /// Adds an outcome's note, unless another environment has met the same obstacle.
    fn tell(&self, place: Id, outcome: Outcome, plan: &mut Plan) {
        let Some(note) = outcome.note.map(|(cause, message)| self.inventory.note(place, cause, message))
        else {
            return;
        };
        if !plan
            .notes
            .iter()
            .any(|told| (told.source, told.line, &told.message) == (note.source, note.line, &note.message))
        {
            plan.notes.push(note);
        }
    }

    fn add_values(&self, environment: &Environment, plan: &mut Plan) {
        let inventory = self.inventory;
        let home = inventory.values_home(environment);
        let mut new = NewValues::default();
        if !inventory.leaves_values_to_another(environment) {
            // A layer that is not the environment's own may lie above the one that is.
            let is_below_home = |layer: Id| {
                let order = |source| environment.layers.iter().rposition(|own| own.0 == source);
                let is_last_word =
                    |source| source == environment.source && environment.kind != Kind::FleetTarget;
                home.as_ref()
                    .is_some_and(|(source, _)| is_last_word(*source) || order(layer.0) <= order(*source))
            };
            new = self.new_values(environment, &is_below_home, &HashSet::default(), plan);
        }
        if let Some((source, top)) = &home {
            let outcome = Outcome { edits: new.edits(top), changes: new.changes, note: None };
            inventory.record(plan, *source, 1, top, outcome);
        }
        if let Some(guard) = self.closed_guard(environment) {
            let own = inventory.is_named(guard.0).then(|| (guard.0, inventory.layer(guard).at.clone()));
            let of_chart =
                inventory.own_values(environment).map(|source| (source, Location(vec![Turn::Document(0)])));
            let is_own_top = environment.layers.contains(&guard);
            if let Some((source, top)) = own.filter(|_| is_own_top).or(of_chart).or(home) {
                self.open_guard(source, &top, plan);
            }
        }
    }

    /// The layer that keeps the chart from taking another registry, if an image is to get one.
    fn closed_guard(&self, environment: &Environment) -> Option<Id> {
        let inventory = self.inventory;
        let stack = values::stack(inventory, environment);
        let mut settings =
            stack.iter().filter_map(|own| Some((own.layer, inventory.layer(own.layer).allows_other_images?)));
        let (layer, allows) = settings.next_back()?;
        let images =
            values::effective(inventory, environment).into_iter().filter_map(|own| own.parts.image());
        (!allows && images.into_iter().any(|image| self.after(&image).name != image.name)).then_some(layer)
    }

    fn open_guard(&self, source: usize, top: &Location, plan: &mut Plan) {
        let edit = Edit::put(top, &GUARD, true.into());
        if plan.edits.get(&source).is_some_and(|edits| edits.iter().any(|other| other.at == edit.at)) {
            return;
        }
        let message = format!(
            "{} is set, since the chart refuses images from another registry without it",
            GUARD.join(".")
        );
        plan.cautions.push(Note {
            source,
            line: 1,
            at: Location::default(),
            message,
            cause: Cause::SideEffect,
        });
        self.inventory.record(plan, source, 1, top, Outcome { edits: vec![edit], ..Outcome::default() });
    }

    /// The values that replace those of an environment which are outside the named paths, but for the
    /// references at `skipped` paths. `can_replace` says whether they would lie above a layer.
    fn new_values(
        &self,
        environment: &Environment,
        can_replace: &dyn Fn(Id) -> bool,
        skipped: &HashSet<String>,
        plan: &mut Plan,
    ) -> NewValues {
        let (inventory, mut new) = (self.inventory, NewValues::default());
        let is_outside = |layer: Id| inventory.sources[layer.0].scope == Scope::Context;
        let stack = values::stack(inventory, environment);
        if !stack.iter().any(|stacked| is_outside(stacked.layer)) {
            return new;
        }
        let mut take = |place: Id, stacked: &Stacked, outcome: Outcome| {
            let value = |edit: &Edit| match &edit.action {
                Action::Put(value) => Some((self.keys_of(&edit.at, stacked)?, value.clone())),
                _ => None,
            };
            let values: Option<Vec<_>> = outcome.edits.iter().map(value).collect();
            match (
                values.filter(|values| values.is_empty() || can_replace(stacked.layer)),
                outcome.changes.first(),
            ) {
                (None, Some((old, _))) => self.tell(place, Outcome::left(old, ELSEWHERE), plan),
                (Some(values), _) if !values.is_empty() => {
                    new.values.extend(values);
                    new.changes.extend(outcome.changes);
                }
                _ => self.tell(place, outcome, plan),
            }
        };
        for own in values::effective(inventory, environment) {
            if is_outside(own.place) && !skipped.contains(&own.path) {
                take(own.place, &own.stacked, self.parts(&own.parts, None));
            }
        }
        let mut set_above = HashSet::default();
        for stacked in stack.iter().rev() {
            for id in inventory.places_of_layer(stacked.layer) {
                let Shape::Prefix(slot) = &inventory.place(id).shape else { continue };
                let keys = slot.at.as_ref().and_then(|at| self.keys_of(at, stacked));
                if set_above.insert(keys) && is_outside(id) {
                    take(id, stacked, self.prefix_place(slot));
                }
            }
        }
        new
    }

    /// The keys that lead to a location in a layer from the top of an environment's values. An item of a
    /// list has none, since a higher layer can only replace the whole list.
    fn keys_of(&self, at: &Location, stacked: &Stacked) -> Option<Vec<CompactString>> {
        let within = at.0.get(self.inventory.layer(stacked.layer).at.0.len()..)?.iter();
        let within = within.map(|turn| if let Turn::Key(key) = turn { Some(key.clone()) } else { None });
        stacked.keys.iter().cloned().map(Some).chain(within).collect()
    }

    fn add_entries(&self, environment: &Environment, follower: &mut Follower, plan: &mut Plan) {
        let inventory = self.inventory;
        let items = follower.items(environment);
        let list = inventory.entries_home(environment);
        let (mut by_name, mut outcome) =
            (BTreeMap::<String, Vec<(Wish, Option<&Item>)>>::new(), Outcome::default());
        let releases = follower.releases(environment, &items);
        for item in &items {
            let Some(origin) = item.origin else { continue };
            let place = inventory.place(origin);
            let is_open = item.is_fixed
                && inventory.sources[origin.0].scope == Scope::Context
                && !follower.is_left_to_a_base(environment, item);
            if !place.is_reached_by_entries() || list.is_none() {
                let is_of_release = list.is_some()
                    && releases.iter().any(|own| own.release.layers.iter().any(|layer| layer.0 == origin.0));
                if is_open && !is_of_release {
                    self.leave_elsewhere(origin, &item.image, plan);
                }
                continue;
            }
            let first_name = place.sure_image().map_or_else(|| item.image.name.clone(), |image| image.name);
            let stays = item.is_fixed && inventory.sources[origin.0].scope == Scope::Excluded;
            let output = if stays { item.image.clone() } else { self.wanted(&first_name, &item.image) };
            let input = if is_open { item.image.clone() } else { output.clone() };
            by_name
                .entry(input.name.clone())
                .or_default()
                .push((Wish { input, output }, is_open.then_some(item)));
        }
        let Some(list) = list else { return };
        for group in by_name.values() {
            self.entries_for(group, environment, &list, &mut outcome, plan);
        }
        for own in releases.iter().filter(|own| !inventory.is_named(own.release.source)) {
            if !follower.is_release_of_a_base(environment, own.release) {
                let is_patchable = own.release.kind == Kind::HelmRelease;
                let mut new = self.new_values(own.release, &|_| is_patchable, &own.paths, plan);
                if !new.values.is_empty() {
                    new.values.extend(
                        self.closed_guard(own.release).map(|_| (GUARD.map(Into::into).into(), true.into())),
                    );
                    outcome
                        .edits
                        .push(Edit::append(list.beside("patches"), release_patch(own.release, &new)));
                    outcome.changes.extend(new.changes);
                }
            }
        }
        inventory.record(plan, environment.source, environment.line, &list, outcome);
    }

    /// Adds the entries for the images of one name. Those that need one come with their item.
    fn entries_for(
        &self,
        group: &[(Wish, Option<&Item>)],
        environment: &Environment,
        list: &Location,
        outcome: &mut Outcome,
        plan: &mut Plan,
    ) {
        let wishes: Vec<_> = group.iter().map(|(wish, _)| wish.clone()).collect();
        let is_argo = environment.kind == Kind::Application;
        let mut added = Vec::new();
        for (wish, item) in group.iter().filter(|(wish, _)| wish.input != wish.output) {
            let Some(item) = item else { continue };
            let is_harmless = |entry: &Override| {
                wishes.iter().all(|other| !entry.matches(&other.input) || entry.gives(other))
            };
            let names = [wish.input.name.clone(), wish.input.to_string()];
            let entries =
                names.iter().map(|name| Override::new(name, is_argo).granting(std::slice::from_ref(wish)));
            let Some((mut entry, _)) =
                entries.into_iter().find(|(entry, fault)| fault.is_none() && is_harmless(entry))
            else {
                let why = (Cause::Entry, "an entry for it would also change another image of its name");
                self.tell(item.origin.unwrap_or_default(), Outcome::left(&wish.input, why), plan);
                continue;
            };
            // A deployer's entry takes the place of the kustomization's own, so it must say all that this did.
            let is_of_deployed = |id: &Id| {
                let directory = path::directory(&self.inventory.sources[id.0].file);
                environment.kind != Kind::Kustomization
                    && environment.content == Content::Directory(directory.into())
            };
            if let Some(replaced) =
                item.entry.filter(is_of_deployed).and_then(|id| self.inventory.place(id).entry())
            {
                entry = Override::new(&replaced.name, is_argo).with_version(&wish.output);
                entry.new_name = (replaced.name != wish.output.name).then(|| wish.output.name.clone());
            }
            if !added.contains(&entry) {
                outcome.edits.push(Edit::append(list.clone(), entry.to_json()));
                outcome.changes.push((wish.input.clone(), wish.output.clone()));
                added.push(entry);
            }
        }
    }
}

impl Inventory {
    /// The list of `images` that is the environment's own, whether it exists or not.
    pub fn entries_home(&self, environment: &Environment) -> Option<Location> {
        let is_kustomized = || matches!(&environment.content, Content::Directory(path) if self.files.kustomization_in(path).is_some());
        let keys: &[&str] = match environment.kind {
            Kind::Kustomization => &["images"],
            Kind::FluxKustomization => &["spec", "images"],
            Kind::Application if is_kustomized() => &["kustomize", "images"],
            _ => return None,
        };
        self.is_named(environment.source).then(|| environment.at.below(keys))
    }
}

/// An item of `patches` that gives a HelmRelease new values.
fn release_patch(release: &Environment, new: &NewValues) -> Json {
    let name = path::file_name(&release.name);
    let mut values = json!({});
    for (keys, value) in &new.values {
        *keys.iter().fold(&mut values, |parent, key| &mut parent[key.as_str()]) = value.clone();
    }
    let patch = json!({
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": name},
        "spec": {"values": values},
    });
    let text = yaml::Document::new(&patch.clone().into())
        .map_or_else(|_| patch.to_string(), |patch| patch.text().into());
    json!({"target": {"kind": "HelmRelease", "name": name}, "patch": text})
}
