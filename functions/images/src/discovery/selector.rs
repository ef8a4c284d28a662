//! The search under a resourceSelector, which adds fields to it and denies others.

use foldhash::HashSet;
use sdk::select::{self, FieldRules, PathList, ResourceSelector, Selection, Target};
use sdk::{Resource, Result};
use yaml::{Document, Step};

use super::location::{Location, Turn};
use super::place::{Place, Shape};
use super::source::{Role, Source};

/// Selects what the resourceSelector allows, and nothing by itself.
static ALLOWED: FieldRules = FieldRules {
    list: PathList::Image,
    everywhere: &["image"],
    is_lookalike: |path| select::holds_labels(&path[..path.len() - 1]),
    target: Target::Values,
    allowed: &[],
    denied: &[],
};

/// Shows every field that is not denied, since every branch mentions the empty word.
static UNDENIED: FieldRules = FieldRules { everywhere: &[""], ..ALLOWED };

#[derive(Default)]
pub struct Searcher(Option<(Selection, Selection)>);

fn location(document: usize, path: &[Step]) -> Location {
    Location(vec![Turn::Document(document)]).with(path)
}

impl Searcher {
    pub fn new(selector: ResourceSelector) -> Self {
        Self(Some((selector.clone().select(&ALLOWED, None), selector.select(&UNDENIED, None))))
    }

    /// Whether it has no resourceSelector, which could name a field that mentions no image.
    pub fn is_built_in(&self) -> bool {
        self.0.is_none()
    }

    pub fn search(&self, file: &str, documents: &[Document], role: &Role) -> Result<Source> {
        let Some((allowed, undenied)) = &self.0 else {
            return Ok(Source::of_documents(file, documents, role));
        };
        let (mut selected, mut open, mut resources) =
            (HashSet::default(), HashSet::default(), HashSet::default());
        for (number, document) in documents.iter().enumerate() {
            let Ok(resource) = Resource::new(document.clone()) else { continue };
            resources.insert(Turn::Document(number));
            allowed.fields_of(&resource).change(resource.root(), |field| {
                selected.extend(field.is_selected.then(|| location(number, field.path)));
                Ok(None)
            })?;
            undenied.fields_of(&resource).change(resource.root(), |field| {
                open.insert(location(number, field.path));
                Ok(None)
            })?;
        }
        let mut source = Source::with_selection(file, documents, role, &selected);
        let is_denied = |place: &Place| {
            let [document @ Turn::Document(number), ..] = &place.at.0[..] else { return false };
            resources.contains(document)
                && !open.contains(&location(*number, &place.at.steps().collect::<Vec<_>>()))
        };
        for place in source.places.iter_mut().chain(&mut source.local_places).filter(|place| is_denied(place))
        {
            place.shape = Shape::Denied;
        }
        Ok(source)
    }
}
