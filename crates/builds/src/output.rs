//! What an environment builds, and the images in it.

use kweave_images::Image;
use kweave_images::discovery::{Cause, Inventory, Location, Role, Searcher};
use yaml::{Document, Node, Stream};

use crate::Fault;

#[derive(Default)]
pub struct Output {
    pub objects: Vec<Document>,
    /// The objects that only say what else to build, such as a HelmRelease whose chart is among `objects`.
    pub deployers: Vec<Document>,
    /// The parts that could not be built.
    pub gaps: Vec<(Cause, String)>,
}

/// An image in an output.
pub struct BuiltUse {
    pub image: Image,
    /// Its object and field, in words.
    pub at: Location,
}

pub fn text_at<'d>(document: &'d Document, keys: &[&str]) -> &'d str {
    document.root().text_at(keys).ok().flatten().unwrap_or_default()
}

/// Its group and kind.
pub fn kind_of(document: &Document) -> (&str, &str) {
    (sdk::path::directory(text_at(document, &["apiVersion"])), text_at(document, &["kind"]))
}

/// Such as `Deployment/web`.
pub fn title(document: &Document) -> String {
    format!("{}/{}", kind_of(document).1, text_at(document, &["metadata", "name"]))
}

/// The mappings among the documents of a text.
pub fn parse(bytes: Vec<u8>) -> Result<Vec<Document>, Fault> {
    let unreadable =
        |errors: Vec<yaml::Error>| Fault::unbuildable(format!("it is not valid YAML: {}", errors[0]));
    let mut documents = Stream::parse(bytes).map_err(unreadable)?.documents;
    documents.retain(|document| Node::is_mapping(document.root()));
    Ok(documents)
}

impl Output {
    pub fn of(objects: Vec<Document>) -> Self {
        Self { objects, ..Self::default() }
    }

    /// An inventory whose one source holds the objects.
    pub(crate) fn search(&self, searcher: &Searcher) -> Result<Inventory, Fault> {
        let source = searcher.search("", &self.objects, &Role::Manifests);
        Ok(Inventory::new(vec![source.map_err(|error| Fault::unbuildable(error.to_string()))?]))
    }

    pub(crate) fn describe(&self, at: &Location) -> String {
        format!("{} {at}", at.document().map(|number| title(&self.objects[number])).unwrap_or_default())
    }

    pub fn images(&self, searcher: &Searcher) -> Result<Vec<BuiltUse>, Fault> {
        let inventory = self.search(searcher)?;
        let uses = inventory.uses().into_iter().filter(|used| !used.is_placeholder);
        Ok(uses
            .map(|used| BuiltUse { at: Location::described(&self.describe(used.at)), image: used.image })
            .collect())
    }
}
