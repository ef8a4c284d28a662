//! The search for images wherever a repository has them: in any kind, in kustomizations, in Helm
//! values and in embedded text. [`shapes`] lists those places as data.
//!
//! 1. Each file becomes a [`Source`]: plain data that no longer needs its documents.
//! 2. An [`Inventory`] relates the sources. It layers values, and follows images through kustomizations.
//! 3. A [`Plan`] holds the edits for a [`Rewrite`](crate::Rewrite).
//!
//! After those edits everything builds what it built before, with exactly the rewrite applied. A
//! place where that cannot be had is left alone and gets a [`Note`].

mod builds;
mod charts;
mod field;
mod group;
mod links;
mod location;
mod naming;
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
use sdk::{Finding, Severity, path};

use self::builds::{Builds, Id, Reach};
pub use self::charts::CHART_FILE;
use self::charts::Charts;
pub(crate) use self::location::{Action, Turn, change};
pub use self::location::{Edit, Location, edited_documents, edited_lines};
pub(crate) use self::naming::{Naming, Verdict};
pub(crate) use self::parts::{Parts, Slot, Split};
use self::place::Shape;
pub use self::plan::Plan;
pub use self::selector::Searcher;
pub use self::source::{Role, Source};
pub use self::walk::is_values_name;
use crate::image::Image;
use crate::policy::Policy;

pub struct Inventory {
    sources: Vec<Source>,
    charts: Charts,
    builds: Builds,
    unreached: Reach,
}

/// An image at a place.
pub struct Use<'i> {
    pub image: Image,
    pub file: &'i str,
    pub line: usize,
    pub at: &'i Location,
    /// Whether every build replaces it, so that nothing pulls it.
    pub is_placeholder: bool,
    place: Id,
}

/// Something to tell the user about a place.
pub struct Note {
    pub source: usize,
    pub line: usize,
    pub at: Location,
    pub message: String,
}

impl Note {
    /// It names the field, but neither the file nor the line.
    pub fn finding(&self, severity: Severity) -> Finding {
        Finding::new(severity, &*self.message).at(&self.at)
    }
}

impl Reach {
    /// The inputs that an entry's results are shown for. `own` is what its name alone says.
    fn shown_inputs<'r>(&'r self, own: &'r Image) -> impl Iterator<Item = &'r Image> {
        self.inputs.iter().chain(self.inputs.is_empty().then_some(own))
    }
}

impl Inventory {
    /// There must be a source for each file of the search that could be read, with or without images.
    pub fn new(mut sources: Vec<Source>) -> Self {
        let listed = sources.iter().flat_map(|source| &source.builds).flat_map(|build| &build.inputs);
        let listed: HashSet<_> = listed.cloned().collect();
        for source in sources.iter_mut().filter(|source| listed.contains(&source.file)) {
            source.places.append(&mut source.local_places);
        }
        let charts = Charts::among(&sources);
        values::resolve(&mut sources, &charts);
        Self { builds: Builds::trace(&sources), sources, charts, unreached: Reach::default() }
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    fn reach(&self, entry: Id) -> &Reach {
        self.builds.reaches.get(&entry).unwrap_or(&self.unreached)
    }

    fn places(&self) -> impl Iterator<Item = (Id, &place::Place)> {
        let sources = self.sources.iter().enumerate();
        sources.flat_map(|(number, source)| (0..).map(move |place| (number, place)).zip(&source.places))
    }

    pub fn note(&self, (source, place): Id, message: String) -> Note {
        let place = &self.sources[source].places[place];
        Note { source, line: place.line, at: place.at.clone(), message }
    }

    /// A note about one of [`Inventory::uses`].
    pub fn note_on(&self, used: &Use, message: String) -> Note {
        self.note(used.place, message)
    }

    /// Every image, in the order of the sources.
    pub fn uses(&self) -> Vec<Use<'_>> {
        let mut uses = Vec::new();
        for (id, place) in self.places() {
            let mut images = Vec::from_iter(place.sure_image());
            if let Shape::Override(entry) = &place.shape {
                images.extend(self.reach(id).shown_inputs(&entry.matched()).map(|input| entry.apply(input)));
                images.retain(|image| crate::reference::is_name(&image.name));
                images.sort_unstable();
                images.dedup();
            }
            for image in images {
                let is_placeholder = self.builds.placeholders.contains(&id) || image.is_built_by_ko();
                let file = &self.sources[id.0].file;
                uses.push(Use { image, file, line: place.line, at: &place.at, is_placeholder, place: id });
            }
        }
        uses
    }

    /// What [`Inventory::uses`] leaves out, although it may be an image.
    pub fn omissions(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for (id, place) in self.places() {
            let (text, why) = match &place.shape {
                Shape::Unclear { .. } if self.builds.placeholders.contains(&id) => continue,
                Shape::Unclear { text, why, .. } => (text.clone(), *why),
                Shape::Prefix(slot) => (slot.text.clone(), "it is only the beginning of images' names"),
                Shape::Reference(written) if written.is_doubtful => match written.image() {
                    Some(image) => (image.to_string(), "it may not be a container's image"),
                    None => continue,
                },
                _ => continue,
            };
            notes.push(self.note(id, format!("{text} is passed over, because {why}")));
        }
        notes.extend(self.fixed_in_charts(|_| true));
        notes.extend(self.unseen_charts());
        notes
    }

    /// The places that break the policy.
    pub fn breaches(&self, policy: &Policy) -> Vec<Note> {
        let pulled = self.uses().into_iter().filter(|used| !used.is_placeholder);
        let mut notes: Vec<_> =
            pulled.filter_map(|used| Some(self.note_on(&used, policy.breach(&used.image)?))).collect();
        for (id, place) in self.places() {
            if let Shape::Prefix(slot) = &place.shape
                && !policy.allows_name(
                    &Image::named(&path::join(slot.text.trim_end_matches('/'), "any/name")).full_name(),
                )
            {
                notes.push(self.note(id, format!("{} is not one of the allowed registries", slot.text)));
            }
        }
        notes.sort_by_key(|note| (note.source, note.line));
        notes
    }

    /// The entries outside a search that an image which it renames would no longer reach.
    pub fn entries_reached_by(
        &self,
        is_renamed: impl Fn(&Image) -> bool,
        is_searched: impl Fn(&str) -> bool,
    ) -> Vec<Note> {
        let mut notes = Vec::new();
        for (id, _) in self.places().filter(|(id, _)| !is_searched(&self.sources[id.0].file)) {
            if let Some(image) = self.reach(id).inputs.iter().find(|image| is_renamed(image)) {
                let advice = "name this file's directory too, so that the entry follows";
                notes.push(self.note(
                    id,
                    format!("this entry matches {}, which gets another name; {advice}", image.name),
                ));
            }
        }
        notes
    }

    /// One note for each chart whose templates spell out such an image.
    fn fixed_in_charts(&self, is_concerned: impl Fn(&Image) -> bool) -> Vec<Note> {
        let (mut notes, mut told) = (Vec::new(), HashSet::default());
        for (number, source) in self.sources.iter().enumerate() {
            let Some((directory, _)) = source.chart.as_deref().filter(|part| told.insert(&part.0)) else {
                continue;
            };
            let fixed = self.charts.get(directory).into_iter().flat_map(|chart| &chart.fixed_images);
            let fixed: Vec<_> = fixed.filter(|image| is_concerned(image)).map(Image::to_string).collect();
            if !fixed.is_empty() {
                let message = format!(
                    "the chart's templates spell out images, which values cannot change: {}",
                    fixed.join(", ")
                );
                notes.push(Note { source: number, line: 1, at: Location::default(), message });
            }
        }
        notes
    }

    /// One note for each chart that is used but not there.
    pub fn unseen_charts(&self) -> Vec<Note> {
        let (mut notes, mut told) = (Vec::new(), HashSet::default());
        for (number, source) in self.sources.iter().enumerate() {
            for chart in &source.chart_uses {
                if self.charts.named_from(&source.file, &chart.path).is_none() && told.insert(&chart.name) {
                    let message = format!(
                        "the chart {} is not here, so the images that are left to its defaults are not seen",
                        chart.name
                    );
                    notes.push(Note { source: number, line: chart.line, at: Location::default(), message });
                }
            }
        }
        notes
    }
}
