//! Follows images through the kustomizations as `kustomize build` would, to learn which of them
//! reach each `images` entry, and which never come out as they are written.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use sdk::kustomize::is_kustomization_file;
use sdk::path;

use super::links::{Build, Stage};
use super::place::Shape;
use super::source::Source;
use crate::image::{Image, Tag};

/// Past this many kustomizations in a chain, the rest is taken for unknown.
const DEEPEST_CHAIN: usize = 200;

/// A place or a build, by its source and its number there.
pub type Id = (usize, usize);

/// What reaches one entry.
#[derive(Default)]
pub struct Reach {
    pub inputs: BTreeSet<Image>,
    /// Other spellings of its name, which it does not match.
    pub bystanders: BTreeSet<Image>,
    /// Whether something that the search cannot change may reach it too.
    pub has_outside: bool,
    /// Whether an image of the search may reach it by a way that cannot be followed.
    pub has_unseen_way: bool,
}

#[derive(Default)]
pub struct Builds {
    pub reaches: HashMap<Id, Reach>,
    /// The places whose image only gives the entries something to match.
    pub placeholders: HashSet<Id>,
}

/// Images on their way through a build, each with its place for as long as it is as written there.
#[derive(Clone, Default)]
struct Flow {
    by_full_name: HashMap<String, HashSet<(Image, Option<Id>)>>,
    has_outside: bool,
    has_gap: bool,
}

impl Flow {
    fn join(&mut self, other: &Self) {
        for (name, images) in &other.by_full_name {
            self.by_full_name.entry(name.clone()).or_default().extend(images.iter().cloned());
        }
        self.has_outside |= other.has_outside;
        self.has_gap |= other.has_gap;
    }

    fn lose_track(&mut self) {
        (self.has_outside, self.has_gap) = (true, true);
    }

    fn places(&self) -> impl Iterator<Item = Id> {
        self.by_full_name.values().flatten().filter_map(|(_, place)| *place)
    }
}

struct Tracer<'s> {
    sources: &'s [Source],
    /// The sources' numbers, by their paths.
    by_path: Vec<usize>,
    by_directory: HashMap<&'s str, Id>,
    /// The full names that some entry has. No other image is followed.
    wanted: HashSet<String>,
    /// Every name in the search, as it is spelt.
    spelt: HashSet<String>,
    /// What a kustomization gathers, and what it gives.
    results: HashMap<Id, Rc<(Flow, Flow)>>,
    directories: HashMap<String, Rc<Flow>>,
    chain: Vec<Id>,
    listed: HashSet<Id>,
    overridden: HashSet<Id>,
    reaches: HashMap<Id, Reach>,
}

impl Builds {
    pub fn trace(sources: &[Source]) -> Self {
        let Some(mut tracer) = Tracer::new(sources) else { return Self::default() };
        let all = sources
            .iter()
            .enumerate()
            .flat_map(|(source, found)| (0..found.builds.len()).map(move |build| (source, build)));
        let (steps, wholes): (Vec<_>, Vec<_>) = all.partition(|&id| tracer.build(id).stage == Stage::Step);
        let results: Vec<_> = wholes.iter().map(|&id| (id, tracer.result(id))).collect();
        for id in steps {
            if !tracer.listed.contains(&id) {
                tracer.run(id, &mut Flow { has_gap: true, ..Flow::default() }, &mut HashSet::default());
            }
        }
        let (mut built, mut deployed) = (HashSet::default(), HashSet::default());
        for (id, result) in results {
            built.extend(result.1.places());
            if !tracer.listed.contains(&id) {
                deployed.extend(result.1.places());
            }
        }
        // A base with a tag may be deployed by itself. One without is taken to wait for its overlays.
        let is_untagged = |(source, place): Id| {
            sources[source].places[place]
                .sure_image()
                .is_some_and(|image| image.tag == Tag::Absent && image.digest.is_none())
        };
        let mut placeholders = tracer.overridden;
        placeholders.retain(|id| !built.contains(id) || (is_untagged(*id) && !deployed.contains(id)));
        Self { reaches: tracer.reaches, placeholders }
    }
}

impl<'s> Tracer<'s> {
    /// `None` if there are no entries.
    fn new(sources: &'s [Source]) -> Option<Self> {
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
        let mut by_path: Vec<_> = (0..sources.len()).collect();
        by_path.sort_by_key(|&source| &sources[source].file);
        let kustomizations = sources
            .iter()
            .enumerate()
            .filter(|(_, source)| is_kustomization_file(&source.file) && !source.builds.is_empty());
        Some(Self {
            sources,
            by_path,
            by_directory: kustomizations
                .map(|(number, source)| (path::directory(&source.file), (number, 0)))
                .collect(),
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

    fn build(&self, (source, build): Id) -> &'s Build {
        &self.sources[source].builds[build]
    }

    /// The sources from the path `start` on, for as long as `goes_on`.
    fn sources_from(&self, start: &str, goes_on: impl Fn(&str) -> bool) -> Vec<usize> {
        let first = self.by_path.partition_point(|&source| self.sources[source].file.as_str() < start);
        self.by_path[first..]
            .iter()
            .copied()
            .take_while(|&source| goes_on(&self.sources[source].file))
            .collect()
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

    fn result(&mut self, id: Id) -> Rc<(Flow, Flow)> {
        if let Some(result) = self.results.get(&id) {
            return result.clone();
        }
        let mut flow = Flow::default();
        let gathered = self.run(id, &mut flow, &mut HashSet::default());
        self.results.entry(id).or_insert(Rc::new((gathered, flow))).clone()
    }

    /// Adds a build's inputs to `flow` and applies its entries. Gives what it was between the two.
    fn run(&mut self, id: Id, flow: &mut Flow, applied_steps: &mut HashSet<Id>) -> Flow {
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
        if let Some(&id) = self.by_directory.get(link) {
            self.listed.insert(id);
            flow.join(&self.result(id).1);
            return true;
        }
        let files = self.sources_from(link, |file| file == link && !link.is_empty());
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
        let start = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        let files = self.sources_from(&start, |file| file.starts_with(&start));
        let mut flow = Flow::default();
        for &source in &files {
            let file = &self.sources[source].file;
            let mut above = path::ancestors(file).take_while(|above| above.len() > directory.len());
            match self.by_directory.get(path::directory(file)) {
                Some(&id) if id.0 == source && self.build(id).stage == Stage::Kustomization => {
                    flow.join(&self.result(id).1)
                }
                _ if above.any(|above| self.by_directory.contains_key(above)) => {}
                _ => self.gather(source, 0..self.sources[source].places.len(), &mut flow),
            }
        }
        (!files.is_empty()).then(|| self.directories.entry(directory.into()).or_insert(Rc::new(flow)).clone())
    }

    fn step(&mut self, link: &str, flow: &mut Flow, applied_steps: &mut HashSet<Id>) {
        let files = self.sources_from(link, |file| file == link);
        let mut steps: Vec<Id> = self.by_directory.get(link).copied().into_iter().collect();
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
        match found.map(|directory| self.by_directory.get(directory.as_str())) {
            None => flow.lose_track(),
            // Argo CD's entry takes the place of the kustomization's own, so it sees what that would.
            Some(Some(&id)) => {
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
