//! Plays one build through: its inputs, its components and transformers, and then its entries.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use sdk::path;

use super::files::Files;
use super::flow::Flow;
use super::{Id, Reach};
use crate::discovery::links::{Build, Stage};
use crate::discovery::place::Shape;
use crate::discovery::source::Source;
use crate::image::Image;

/// Past this many kustomizations in a chain, the rest is taken for unknown.
const DEEPEST_CHAIN: usize = 200;

pub struct Tracer<'s> {
    sources: &'s [Source],
    files: Files<'s>,
    /// The full names that some entry has. No other image is followed.
    wanted: HashSet<String>,
    /// Every name in the search, as it is spelt.
    spelt: HashSet<String>,
    /// What a kustomization gathers, and what it gives.
    results: HashMap<Id, Rc<(Flow, Flow)>>,
    directories: HashMap<String, Rc<Flow>>,
    chain: Vec<Id>,
    /// The builds that another one lists.
    pub listed: HashSet<Id>,
    /// The places whose image an entry matches.
    pub overridden: HashSet<Id>,
    pub reaches: HashMap<Id, Reach>,
}

impl<'s> Tracer<'s> {
    /// `None` if there are no entries.
    pub fn new(sources: &'s [Source]) -> Option<Self> {
        let places = || sources.iter().flat_map(|source| &source.places);
        let entries = || {
            places().filter_map(
                |place| if let Shape::Override(entry) = &place.shape { Some(entry) } else { None },
            )
        };
        let wanted: HashSet<_> = entries().map(|entry| entry.matched().full_name()).collect();
        if wanted.is_empty() {
            return None;
        }
        let renamed = entries()
            .filter(|entry| entry.new_name.is_some())
            .map(|entry| (entry.apply(&entry.matched()), entry));
        let renamed =
            renamed.filter(|(image, entry)| image.name != entry.matched().name).map(|(image, _)| image);
        let spelt =
            places().filter_map(|place| place.sure_image()).chain(renamed).map(|image| image.name).collect();
        Some(Self {
            sources,
            files: Files::of(sources),
            wanted,
            spelt,
            results: HashMap::default(),
            directories: HashMap::default(),
            chain: Vec::new(),
            listed: HashSet::default(),
            overridden: HashSet::default(),
            reaches: HashMap::default(),
        })
    }

    pub fn build(&self, (source, build): Id) -> &'s Build {
        &self.sources[source].builds[build]
    }

    fn gather(&self, source: usize, places: std::ops::Range<usize>, flow: &mut Flow) {
        if self.sources[source].is_encrypted {
            flow.has_outside |= !places.is_empty();
            return;
        }
        for number in places {
            let place = &self.sources[source].places[number];
            let is_of_container =
                matches!(&place.shape, Shape::Reference(written) if written.is_of_container);
            flow.has_outside |= matches!(place.shape, Shape::Denied);
            if let Some(image) = place.sure_image() {
                self.add(image, is_of_container.then_some((source, number)), flow);
            }
        }
    }

    fn add(&self, image: Image, place: Option<Id>, flow: &mut Flow) {
        let name = image.full_name();
        if self.wanted.contains(&name) {
            flow.by_full_name.entry(name).or_default().insert((image, place));
        }
    }

    pub fn result(&mut self, id: Id) -> Rc<(Flow, Flow)> {
        if let Some(result) = self.results.get(&id) {
            return result.clone();
        }
        let mut flow = Flow::default();
        let gathered = self.run(id, &mut flow, &mut HashSet::default());
        self.results.entry(id).or_insert(Rc::new((gathered, flow))).clone()
    }

    /// Adds a build's inputs to `flow` and applies its entries. Gives what it was between the two.
    pub fn run(&mut self, id: Id, flow: &mut Flow, applied_steps: &mut HashSet<Id>) -> Flow {
        let build = self.build(id);
        if self.chain.len() >= DEEPEST_CHAIN || self.chain.contains(&id) {
            flow.lose_track();
            return flow.clone();
        }
        self.chain.push(id);
        flow.has_outside |= build.has_remote_input;
        for input in &build.inputs {
            if build.stage == Stage::Deployer {
                self.deploy(&self.sources[id.0].file, input, flow);
            } else if !self.include(input, flow) {
                flow.lose_track();
            }
        }
        for link in &build.steps {
            self.step(link, flow, applied_steps);
        }
        self.gather(id.0, build.places.clone(), flow);
        let gathered = flow.clone();
        for &entry in &build.overrides {
            self.apply((id.0, entry), flow);
        }
        self.chain.pop();
        gathered
    }

    /// Says whether there is such a file or directory.
    fn include(&mut self, link: &str, flow: &mut Flow) -> bool {
        if let Some(id) = self.files.kustomization_in(link) {
            self.listed.insert(id);
            flow.join(&self.result(id).1);
            return true;
        }
        let files = self.files.named(link);
        for &source in &files {
            self.gather(source, 0..self.sources[source].places.len(), flow);
        }
        !files.is_empty() || self.directory(link).inspect(|below| flow.join(below)).is_some()
    }

    /// All that is below a directory without a kustomization, as Flux and Argo CD take it.
    fn directory(&mut self, directory: &str) -> Option<Rc<Flow>> {
        if let Some(flow) = self.directories.get(directory) {
            return Some(flow.clone());
        }
        let files = self.files.below(directory);
        let mut flow = Flow::default();
        for &source in &files {
            let file = &self.sources[source].file;
            let mut above = path::ancestors(file).take_while(|above| above.len() > directory.len());
            match self.files.kustomization_in(path::directory(file)) {
                Some(id) if id.0 == source && self.build(id).stage == Stage::Kustomization => {
                    flow.join(&self.result(id).1)
                }
                _ if above.any(|above| self.files.kustomization_in(above).is_some()) => {}
                _ => self.gather(source, 0..self.sources[source].places.len(), &mut flow),
            }
        }
        (!files.is_empty()).then(|| self.directories.entry(directory.into()).or_insert(Rc::new(flow)).clone())
    }

    fn step(&mut self, link: &str, flow: &mut Flow, applied_steps: &mut HashSet<Id>) {
        let files = self.files.named(link);
        let mut steps: Vec<Id> = self.files.kustomization_in(link).into_iter().collect();
        if steps.is_empty() && files.is_empty() {
            flow.lose_track();
        }
        steps.extend(
            files
                .into_iter()
                .flat_map(|source| (0..self.sources[source].builds.len()).map(move |build| (source, build))),
        );
        for id in steps {
            if self.build(id).stage == Stage::Step && applied_steps.insert(id) {
                self.listed.insert(id);
                self.run(id, flow, applied_steps);
            }
        }
    }

    /// A deployer's path is from the root of a repository, which may or may not be this one.
    fn deploy(&mut self, file: &str, link: &str, flow: &mut Flow) {
        let is_root = path::clean(link).is_empty();
        let mut candidates: Vec<_> =
            path::ancestors(file).filter_map(|above| path::resolve(above, link)).collect();
        candidates.reverse();
        let found = candidates.iter().filter(|_| !is_root).find(|directory| self.include(directory, flow));
        match found.map(|directory| self.files.kustomization_in(directory)) {
            None => flow.lose_track(),
            // Argo CD's entry takes the place of the kustomization's own, so it sees what that would.
            Some(Some(id)) => {
                let gathered = &self.result(id).0;
                for (image, _) in gathered.by_full_name.values().flatten() {
                    self.add(image.clone(), None, flow);
                }
            }
            Some(None) => {}
        }
    }

    fn apply(&mut self, id: Id, flow: &mut Flow) {
        let Shape::Override(entry) = &self.sources[id.0].places[id.1].shape else { return };
        let own = entry.matched();
        let reach = self.reaches.entry(id).or_default();
        let same_name = flow.by_full_name.entry(own.full_name()).or_default();
        let matched: Vec<_> = same_name.extract_if(|(image, _)| entry.matches(image)).collect();
        reach.bystanders.extend(same_name.iter().map(|(image, _)| image.clone()));
        reach.inputs.extend(matched.iter().map(|(image, _)| image.clone()));
        reach.has_outside |= flow.has_outside;
        reach.has_unseen_way |= flow.has_gap && self.spelt.contains(&own.name);
        if matched.is_empty() {
            self.add(entry.apply(&own), None, flow);
        }
        for (image, place) in matched {
            let output = entry.apply(&image);
            self.overridden.extend(place);
            let place = place.filter(|_| output == image);
            self.add(output, place, flow);
        }
    }
}
