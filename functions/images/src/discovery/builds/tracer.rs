//! Plays one build through: its inputs, its components and transformers, its patches, and then its entries.

use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use sdk::path;

use super::flow::{Flow, Item};
use super::{Id, Reach};
use crate::discovery::Inventory;
use crate::discovery::links::{Build, Link, Patch, Stage};
use crate::discovery::overrides::Override;
use crate::discovery::place::{Place, Shape};

/// Past this many kustomizations in a chain, the rest is taken for unknown.
const DEEPEST_CHAIN: usize = 200;

pub struct Tracer<'s> {
    inventory: &'s Inventory,
    /// The full names that are followed, if not all are.
    wanted: Option<HashSet<String>>,
    /// Whether it finds what is really built. Otherwise it finds all that may reach each entry, and so
    /// lets no patch remove an image.
    is_exact: bool,
    /// Every name in the search, as it is spelt.
    spelt: HashSet<String>,
    results: HashMap<Id, Rc<Flow>>,
    directories: HashMap<String, Rc<Flow>>,
    chain: Vec<Id>,
    /// The builds that another one lists, and those that one in the named paths does.
    pub listed: HashSet<Id>,
    pub listed_by_named: HashSet<Id>,
    /// The places whose image an entry in the named paths matches.
    pub overridden: HashSet<Id>,
    pub reaches: HashMap<Id, Reach>,
}

impl<'s> Tracer<'s> {
    /// One that follows the images which some entry may match. `None` if there are no entries.
    pub fn of_entries(inventory: &'s Inventory) -> Option<Self> {
        let places = || inventory.sources.iter().flat_map(|source| &source.places);
        let entries = || places().filter_map(Place::entry);
        entries().next()?;
        let wanted =
            entries().map(|entry| entry.pattern.is_none().then(|| entry.matched().full_name())).collect();
        let renamed = entries()
            .filter(|entry| entry.new_name.is_some())
            .map(|entry| (entry.apply(&entry.matched()), entry));
        let renamed =
            renamed.filter(|(image, entry)| image.name != entry.matched().name).map(|(image, _)| image);
        let spelt = places().filter_map(Place::sure_image).chain(renamed).map(|image| image.name).collect();
        Some(Self { wanted, is_exact: false, spelt, ..Self::of_all_images(inventory) })
    }

    pub fn of_all_images(inventory: &'s Inventory) -> Self {
        Self {
            inventory,
            wanted: None,
            is_exact: true,
            spelt: HashSet::default(),
            results: HashMap::default(),
            directories: HashMap::default(),
            chain: Vec::new(),
            listed: HashSet::default(),
            listed_by_named: HashSet::default(),
            overridden: HashSet::default(),
            reaches: HashMap::default(),
        }
    }

    pub fn build(&self, (source, build): Id) -> &'s Build {
        &self.inventory.sources[source].builds[build]
    }

    fn gather(&self, source: usize, places: Range<usize>, flow: &mut Flow) {
        if self.inventory.sources[source].is_encrypted && !self.is_exact {
            flow.has_outside |= !places.is_empty();
            return;
        }
        for id in places.map(|number| (source, number)) {
            let place = self.inventory.place(id);
            flow.has_outside |= matches!(place.shape, Shape::Denied);
            // A name such as `gcr.io/PROJECT_ID/web` is no image, but an entry may make one of it.
            let image = place.sure_image().or_else(|| place.stand_in().filter(|_| self.is_exact));
            if let Some(image) = image {
                self.add(
                    Item { image, origin: Some(id), entry: None, is_fixed: !self.inventory.is_named(source) },
                    flow,
                );
            }
        }
    }

    fn gather_file(&self, source: usize, flow: &mut Flow) {
        self.gather(source, 0..self.inventory.sources[source].places.len(), flow);
    }

    fn add(&self, item: Item, flow: &mut Flow) {
        let name = item.image.full_name();
        if self.wanted.as_ref().is_none_or(|wanted| wanted.contains(&name)) {
            flow.add(name, item);
        }
    }

    pub fn result(&mut self, id: Id) -> Rc<Flow> {
        if let Some(result) = self.results.get(&id) {
            return result.clone();
        }
        let mut flow = Flow::default();
        self.run(id, &mut flow, &mut HashSet::default(), &[]);
        self.results.entry(id).or_insert(Rc::new(flow)).clone()
    }

    /// Adds a build's inputs to `flow`, and applies those of its entries whose names are not `replaced`.
    pub fn run(&mut self, id: Id, flow: &mut Flow, applied_steps: &mut HashSet<Id>, replaced: &[&str]) {
        if self.chain.len() >= DEEPEST_CHAIN || self.chain.contains(&id) {
            return flow.lose_track();
        }
        let (build, inventory) = (self.build(id), self.inventory);
        self.chain.push(id);
        flow.has_outside |= build.has_remote_input;
        for link in &build.inputs {
            match link {
                Link::Remote(_) => flow.has_outside = true,
                _ if build.stage == Stage::Deployer => self.deploy(id, link, flow),
                _ if self.include(link.text(), flow) => {}
                _ => flow.lose_track(),
            }
        }
        for link in &build.steps {
            match inventory.files.follow(link, &inventory.sources[id.0].file) {
                Some(path) => self.step(&path, flow, applied_steps),
                None if matches!(link, Link::Remote(_)) => flow.has_outside = true,
                None => flow.lose_track(),
            }
        }
        for patch in &build.patches {
            self.patch(id, patch, flow);
        }
        if self.is_exact {
            for source in build.files.iter().flat_map(|file| inventory.files.named(file)) {
                self.gather_file(source, flow);
            }
        }
        self.gather(id.0, build.places.clone(), flow);
        for &place in &build.overrides {
            if let Some(entry) =
                inventory.place((id.0, place)).entry().filter(|entry| !replaced.contains(&&*entry.name))
            {
                self.apply((id.0, place), entry, build.reaches_any_field, flow);
            }
        }
        self.chain.pop();
    }

    /// The kustomizations in the named paths that a build lists.
    pub fn named_bases(&self, id: Id) -> Vec<Id> {
        let (inventory, file) = (self.inventory, &self.inventory.sources[id.0].file);
        let paths = self.build(id).inputs.iter().filter_map(|link| inventory.files.follow(link, file));
        let bases = paths.filter_map(|path| inventory.files.kustomization_in(&path));
        bases.filter(|base| inventory.is_named(base.0) && !self.chain.contains(base)).collect()
    }

    /// Whether an image from outside the named paths comes by way of a kustomization in them, which will
    /// get an entry for it.
    pub fn is_left_to_a_base(&mut self, id: Id, item: &Item) -> bool {
        let name = item.image.full_name();
        self.named_bases(id).into_iter().any(|base| self.result(base).named(&name).contains(item))
    }

    fn mark_listed(&mut self, id: Id) {
        self.listed.insert(id);
        if self.chain.last().is_some_and(|lister| self.inventory.is_named(lister.0)) {
            self.listed_by_named.insert(id);
        }
    }

    /// Says whether there is such a file or directory.
    pub fn include(&mut self, path: &str, flow: &mut Flow) -> bool {
        let files = &self.inventory.files;
        if let Some(id) = files.kustomization_in(path) {
            self.mark_listed(id);
            flow.join(self.result(id));
        } else if files.named(path).next().is_some() {
            files.named(path).for_each(|source| self.gather_file(source, flow));
        } else if files.has(path) {
            flow.join(self.directory(path));
        } else {
            return false;
        }
        true
    }

    /// All that is below a directory without a kustomization.
    fn directory(&mut self, directory: &str) -> Rc<Flow> {
        if let Some(flow) = self.directories.get(directory) {
            return flow.clone();
        }
        let (inventory, mut flow) = (self.inventory, Flow::default());
        for source in inventory.plain_sources(directory) {
            match inventory.files.kustomization_in(path::directory(&inventory.sources[source].file)) {
                Some(id) if id.0 == source => flow.join(self.result(id)),
                _ => self.gather_file(source, &mut flow),
            }
        }
        self.directories.entry(directory.into()).or_insert(Rc::new(flow)).clone()
    }

    fn step(&mut self, path: &str, flow: &mut Flow, applied_steps: &mut HashSet<Id>) {
        let inventory = self.inventory;
        let builds_of =
            |source: usize| (0..inventory.sources[source].builds.len()).map(move |build| (source, build));
        for id in inventory
            .files
            .kustomization_in(path)
            .into_iter()
            .chain(inventory.files.named(path).flat_map(builds_of))
        {
            if self.build(id).stage == Stage::Step && applied_steps.insert(id) {
                self.mark_listed(id);
                self.run(id, flow, applied_steps, &[]);
            }
        }
    }

    fn deploy(&mut self, deployer: Id, link: &Link, flow: &mut Flow) {
        let (inventory, build) = (self.inventory, self.build(deployer));
        let Some(directory) = inventory.files.follow(link, &inventory.sources[deployer.0].file) else {
            return flow.lose_track();
        };
        let entries =
            build.overrides.iter().filter_map(|&place| inventory.place((deployer.0, place)).entry());
        let names: Vec<_> = entries.map(|entry| entry.name.as_str()).collect();
        match inventory.files.kustomization_in(&directory) {
            // The deployer's entry takes the place of the kustomization's own, so it sees what that would.
            Some(id) if build.replaces_entries && !names.is_empty() => {
                self.mark_listed(id);
                let mut own = Flow::default();
                self.run(id, &mut own, &mut HashSet::default(), &names);
                flow.join(Rc::new(own));
            }
            _ => _ = self.include(&directory, flow),
        }
    }

    /// Takes out the images that a patch replaces, and adds those of a patch in a file.
    fn patch(&mut self, build: Id, patch: &Patch, flow: &mut Flow) {
        let inventory = self.inventory;
        let files: Vec<_> = patch.file.iter().flat_map(|file| inventory.files.named(file)).collect();
        if patch.file.is_some() && files.is_empty() {
            flow.lose_track();
        }
        if self.is_exact {
            let own = inventory.sources[build.0].places[self.build(build).places.clone()].iter();
            let own = own.filter(|place| place.at.0.starts_with(&patch.at.0));
            let places: Vec<_> =
                own.chain(files.iter().flat_map(|&file| &inventory.sources[file].places)).collect();
            let is_replaced = |item: &Item| {
                let Some(old) = item.origin.map(|origin| inventory.place(origin)) else { return false };
                places.iter().any(|new| new.replaces(old, patch.target.as_ref()))
            };
            let mut names = HashSet::default();
            if !places.is_empty() {
                flow.for_each(&mut |item| names.extend(is_replaced(item).then(|| item.image.full_name())));
            }
            for name in names {
                for item in flow.take(&name).into_iter().filter(|item| !is_replaced(item)) {
                    flow.add(name.clone(), item);
                }
            }
        }
        files.into_iter().for_each(|source| self.gather_file(source, flow));
    }

    fn apply(&mut self, id: Id, entry: &Override, reaches_any_field: bool, flow: &mut Flow) {
        let (own, is_named) = (entry.matched(), self.inventory.is_named(id.0));
        let mut names = HashSet::default();
        match entry.pattern {
            Some(_) => flow.for_each(&mut |item| {
                names.extend(entry.matches(&item.image).then(|| item.image.full_name()))
            }),
            None => _ = names.insert(own.full_name()),
        }
        let candidates: Vec<_> = names.iter().flat_map(|name| flow.take(name)).collect();
        let (matched, bystanders): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|item| entry.matches(&item.image));
        if !self.is_exact {
            let mut is_fixed = |item: &Item| {
                item.is_fixed
                    && !self.chain.clone().into_iter().any(|build| self.is_left_to_a_base(build, item))
            };
            let are_fixed: Vec<_> = matched.iter().map(&mut is_fixed).collect();
            let reach = self.reaches.entry(id).or_default();
            reach
                .bystanders
                .extend(bystanders.iter().filter(|item| !item.is_fixed).map(|item| item.image.clone()));
            for (item, is_fixed) in matched.iter().zip(are_fixed) {
                if is_fixed { &mut reach.fixed_inputs } else { &mut reach.inputs }.insert(item.image.clone());
            }
            reach.has_outside |= flow.has_outside;
            reach.has_unseen_way |= flow.has_gap && self.spelt.contains(&own.name);
        }
        bystanders.into_iter().for_each(|item| self.add(item, flow));
        if matched.is_empty() && entry.pattern.is_none() {
            // The entry is all that tells of an image in a remote base.
            let origin = (self.is_exact && flow.has_outside && !reaches_any_field).then_some(id);
            self.add(Item { image: entry.apply(&own), origin, entry: Some(id), is_fixed: !is_named }, flow);
        }
        for item in matched {
            let image = entry.apply(&item.image);
            let is_fixed = !is_named && (item.is_fixed || image.name != item.image.name);
            let entry = if image == item.image { item.entry } else { Some(id) };
            let is_of_container =
                item.origin.is_none_or(|origin| self.inventory.place(origin).is_reached_by_entries());
            if is_of_container && is_named && item.entry.is_none() {
                self.overridden.extend(item.origin);
            }
            if is_of_container || reaches_any_field {
                self.add(Item { image, origin: item.origin, entry, is_fixed }, flow);
            } else {
                // A `configurations` file in some base may still point the entry at this field.
                self.add(Item { image, origin: None, entry, is_fixed }, flow);
                self.add(item, flow);
            }
        }
    }
}
