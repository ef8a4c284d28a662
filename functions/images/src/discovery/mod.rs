//! The search for images wherever a repository has them: in any kind, in kustomizations, in Helm
//! values and in embedded text. `shapes` lists those places as data.
//!
//! 1. Each file becomes a [`Source`]: plain data that no longer needs its documents.
//! 2. An [`Inventory`] relates the sources. It finds the [`Environment`]s, layers their values, and follows
//!    images through their kustomizations.
//! 3. A [`Plan`] holds the edits for a [`Rewrite`](crate::Rewrite).
//!
//! After those edits everything builds what it built before, with exactly the rewrite applied. A
//! place where that cannot be had is left alone and gets a [`Note`].

mod builds;
mod charts;
mod environments;
mod field;
mod files;
mod group;
mod links;
mod location;
mod naming;
mod notes;
mod overrides;
mod parts;
mod place;
mod plan;
mod selector;
mod shapes;
mod source;
mod text;
mod values;
mod walk;

use foldhash::HashSet;
use sdk::path;

use self::builds::{Builds, Id, Reach};
use self::charts::Charts;
pub use self::charts::{CHART_FILE, Chart, Dependency, REQUIREMENTS_FILE, VALUES_FILE};
pub use self::environments::{
    BuiltImage, Content, Contents, Environment, Follower, Kind, without_credentials,
};
use self::files::Files;
pub use self::links::is_remote;
pub(crate) use self::location::{Action, Turn, change};
pub use self::location::{Edit, Location, edited_documents, edited_lines};
pub(crate) use self::naming::{Naming, Verdict};
pub use self::notes::{Cause, Note};
pub(crate) use self::parts::{Parts, Slot, Split};
use self::place::{Place, Shape};
pub use self::plan::{Changed, OciChart, Plan};
pub use self::selector::Searcher;
pub use self::source::{Role, Scope, Source};
pub use self::values::GUARD;
pub use self::walk::is_values_name;
use crate::image::Image;
use crate::policy::Policy;

#[derive(Default)]
pub struct Inventory {
    sources: Vec<Source>,
    files: Files,
    charts: Charts,
    environments: Vec<Environment>,
    builds: Builds,
    /// For each source, whether the named paths hold it or build it.
    is_reached: Vec<bool>,
    /// Whether they build a file that they do not hold, other than a chart's.
    reaches_outside: bool,
    has_releases: bool,
    unreached: Reach,
}

/// An image at a place.
pub struct Use<'i> {
    pub image: Image,
    pub source: usize,
    pub line: usize,
    pub at: &'i Location,
    /// Whether every build replaces it, so that nothing pulls it.
    pub is_placeholder: bool,
}

impl Use<'_> {
    pub fn note(&self, cause: Cause, message: String) -> Note {
        Note { source: self.source, line: self.line, at: self.at.clone(), message, cause }
    }
}

impl Reach {
    /// The inputs that an entry's results are shown for. `own` is what its name alone says.
    fn shown_inputs<'r>(&'r self, own: &'r Image) -> impl Iterator<Item = &'r Image> {
        let is_alone = self.inputs.is_empty() && self.fixed_inputs.is_empty();
        self.inputs.iter().chain(&self.fixed_inputs).chain(is_alone.then_some(own))
    }
}

impl Inventory {
    /// There must be a source for each file of the search that could be read, with or without images.
    pub fn new(mut sources: Vec<Source>) -> Self {
        let files = Files::of(&sources);
        let (mut listed, mut secret) = (Vec::new(), Vec::new());
        let has_local_places = sources.iter().any(|source| !source.local_places.is_empty());
        for source in &sources {
            for build in source.builds.iter().filter(|_| has_local_places) {
                let patches = build.patches.iter().filter_map(|patch| patch.file.as_deref());
                let paths = build.inputs.iter().map(links::Link::text).chain(patches);
                listed.extend(paths.flat_map(|path| files.named(path)));
            }
            secret.extend(source.secret_files.iter().flat_map(|file| files.named(file)));
        }
        for source in listed {
            let Source { places, local_places, .. } = &mut sources[source];
            places.append(local_places);
        }
        for source in secret {
            sources[source].places.iter_mut().for_each(Place::treat_as_secret);
        }
        let charts = Charts::among(&sources);
        let environments = environments::find(&sources, &files, &charts);
        let has_releases = environments.iter().any(Environment::is_release);
        let mut inventory = Self { sources, files, charts, environments, has_releases, ..Self::default() };
        inventory.relate_environments();
        values::resolve(&mut inventory);
        inventory.builds = Builds::trace(&inventory);
        inventory
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    pub fn environments(&self) -> &[Environment] {
        &self.environments
    }

    pub fn chart(&self, directory: &str) -> Option<&Chart> {
        self.charts.get(directory)
    }

    pub fn has_kustomization(&self, directory: &str) -> bool {
        self.files.kustomization_in(directory).is_some()
    }

    pub fn is_named(&self, source: usize) -> bool {
        self.sources[source].scope == Scope::Named
    }

    /// Whether the named paths hold this source, or build it.
    pub fn is_reached(&self, source: usize) -> bool {
        self.is_reached[source]
    }

    fn reach(&self, entry: Id) -> &Reach {
        self.builds.reaches.get(&entry).unwrap_or(&self.unreached)
    }

    fn place(&self, (source, place): Id) -> &Place {
        &self.sources[source].places[place]
    }

    fn places(&self) -> impl Iterator<Item = (Id, &Place)> {
        let sources = self.sources.iter().enumerate();
        sources.flat_map(|(number, source)| (0..).map(move |place| (number, place)).zip(&source.places))
    }

    fn note(&self, id: Id, cause: Cause, message: String) -> Note {
        let place = self.place(id);
        Note { source: id.0, line: place.line, at: place.at.clone(), message, cause }
    }

    fn used(&self, image: Image, id: Id, is_placeholder: bool) -> Use<'_> {
        let place = self.place(id);
        let is_placeholder = is_placeholder || image.is_built_by_ko();
        Use { image, source: id.0, line: place.line, at: &place.at, is_placeholder }
    }

    /// Every image that the named paths hold, in the order of the sources, and then those that they build
    /// from other files.
    pub fn uses(&self) -> Vec<Use<'_>> {
        let mut uses = Vec::new();
        for (id, place) in self.places().filter(|(id, _)| self.is_named(id.0)) {
            let mut images = Vec::from_iter(place.sure_image());
            if let Some(entry) = place.entry() {
                images.extend(self.reach(id).shown_inputs(&entry.matched()).map(|input| entry.apply(input)));
                images.retain(|image| crate::reference::is_name(&image.name));
                images.sort_unstable();
                images.dedup();
            }
            let is_placeholder = self.builds.placeholders.contains(&id);
            uses.extend(images.into_iter().map(|image| self.used(image, id, is_placeholder)));
        }
        let is_from_outside = |source: usize| self.is_reached[source] && !self.is_named(source);
        if (0..self.sources.len()).any(is_from_outside) {
            let (mut follower, mut outside) = (Follower::new(self), std::collections::BTreeSet::new());
            for environment in self.reached_environments() {
                let images = follower.images(environment).into_iter();
                let images = images.filter(|built| built.is_fixed && is_from_outside(built.place.0));
                outside.extend(images.map(|built| (built.place, built.image)));
            }
            uses.extend(outside.into_iter().map(|(id, image)| self.used(image, id, false)));
        }
        uses
    }

    /// The images that cannot be changed for this cause, and where they stand.
    pub fn unclear_images(&self, wanted: Cause) -> impl Iterator<Item = (Image, &Location)> {
        self.places().filter_map(move |(_, place)| match &place.shape {
            Shape::Unclear { image: Some(image), cause, .. } if *cause == wanted => {
                Some((image.clone(), &place.at))
            }
            _ => None,
        })
    }

    /// What [`Inventory::uses`] leaves out, although it may be an image.
    pub fn omissions(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for (id, place) in self.places().filter(|(id, _)| self.is_reached[id.0]) {
            let (text, cause, why) = match &place.shape {
                Shape::Unclear { .. } if self.builds.placeholders.contains(&id) => continue,
                Shape::Unclear { text, cause, why, .. } => (text.clone(), *cause, *why),
                Shape::Prefix(slot) => {
                    (slot.text.clone(), Cause::Prefix, "it is only the beginning of images' names")
                }
                Shape::Reference(written) if written.is_doubtful => match written.image() {
                    Some(image) => (image.to_string(), Cause::Doubtful, "it may not be a container's image"),
                    None => continue,
                },
                _ => continue,
            };
            notes.push(self.note(id, cause, format!("{text} is passed over, because {why}")));
        }
        for (number, source) in self.sources.iter().enumerate().filter(|(source, _)| self.is_reached[*source])
        {
            for cut in source.cuts.iter().filter(|cut| cut.is_written) {
                let message = "this replacement sets a part of an image, and its result is not seen".into();
                let (at, cause) = (Location::default(), Cause::Replacement);
                notes.push(Note { source: number, line: cut.line, at, message, cause });
            }
        }
        notes.extend(self.fixed_in_charts(|_| true));
        notes.extend(self.unseen());
        notes
    }

    /// The places that break the policy, among `uses` and among the registries that are written alone.
    pub fn breaches(&self, policy: &Policy, uses: &[Use]) -> Vec<Note> {
        let pulled = uses.iter().filter(|used| !used.is_placeholder);
        let mut notes: Vec<_> =
            pulled.filter_map(|used| Some(used.note(Cause::Refused, policy.breach(&used.image)?))).collect();
        for (id, place) in self.places().filter(|(id, _)| self.is_named(id.0)) {
            if let Shape::Prefix(slot) = &place.shape
                && !policy.allows_name(
                    &Image::named(&path::join(slot.text.trim_end_matches('/'), "any/name")).full_name(),
                )
            {
                let message = format!("{} is not one of the allowed registries", slot.text);
                notes.push(self.note(id, Cause::Refused, message));
            }
        }
        notes.sort_by_key(|note| (note.source, note.line));
        notes
    }

    /// One note for each chart whose templates spell out such an image.
    fn fixed_in_charts(&self, is_concerned: impl Fn(&Image) -> bool) -> Vec<Note> {
        let (mut notes, mut told) = (Vec::new(), HashSet::default());
        for (number, source) in self.sources.iter().enumerate().filter(|(source, _)| self.is_reached[*source])
        {
            let Some((directory, _)) = source.chart.as_deref().filter(|part| told.insert(&part.0)) else {
                continue;
            };
            let fixed =
                self.charts.get(directory).into_iter().flat_map(|chart| &chart.templates.fixed_images);
            let fixed: Vec<_> = fixed.filter(|image| is_concerned(image)).map(Image::to_string).collect();
            if !fixed.is_empty() {
                let message = format!(
                    "the chart's templates spell out images, which values cannot change: {}",
                    fixed.join(", ")
                );
                let (at, cause) = (Location::default(), Cause::SpeltInTemplate);
                notes.push(Note { source: number, line: 1, at, message, cause });
            }
        }
        notes
    }
}
