//! Finds the resources that a selection may match, so that a replacement need not look at all.

use foldhash::HashMap;
use sdk::Resource;
use yaml::Node;

use crate::pattern::Pattern;
use crate::select::{Selection, namespace_of};

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Kind(String),
    Name(String),
    Namespace(String),
    Label(String, String),
}

/// An edited resource stays listed under its old keys too, so a candidate must still be tested.
pub struct Index {
    places: HashMap<Key, Vec<usize>>,
    count: usize,
}

impl Index {
    pub fn of(resources: &[&mut Resource]) -> Self {
        let mut index = Self { places: HashMap::default(), count: resources.len() };
        for (place, resource) in resources.iter().enumerate() {
            index.add(place, resource);
        }
        index
    }

    pub fn add(&mut self, place: usize, resource: &Resource) {
        let labels = resource.root().at(&["metadata", "labels"]).ok().flatten().into_iter();
        let labels = labels
            .flat_map(Node::entries)
            .filter_map(|label| Some(Key::Label(label.key.into(), label.value.text_even_if_null()?.into())));
        let names = [
            Key::Kind(resource.identity().kind.to_string()),
            Key::Name(resource.name().into()),
            Key::Namespace(namespace_of(resource).into()),
        ];
        for key in names.into_iter().chain(labels) {
            self.places.entry(key).or_default().push(place);
        }
    }

    /// In ascending order.
    pub fn candidates(&self, selection: &Selection) -> Vec<usize> {
        let literal = |pattern: &Option<Pattern>| Some(pattern.as_ref()?.literal()?.to_owned());
        let names = [
            literal(&selection.kind).map(Key::Kind),
            literal(&selection.name).map(Key::Name),
            literal(&selection.namespace).map(Key::Namespace),
        ];
        let labels =
            selection.labels.0.iter().filter_map(|requirement| match requirement.exact_values()? {
                [value] => Some(Key::Label(requirement.key.clone(), value.clone())),
                _ => None,
            });
        let lists = names.into_iter().flatten().chain(labels);
        let lists = lists.map(|key| self.places.get(&key).map_or(&[][..], Vec::as_slice));
        let Some(shortest) = lists.min_by_key(|list| list.len()) else { return (0..self.count).collect() };
        let mut places = shortest.to_vec();
        places.sort_unstable();
        places.dedup();
        places
    }
}
