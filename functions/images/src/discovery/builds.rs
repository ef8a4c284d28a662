//! Follows images through the kustomizations as `kustomize build` would, to learn which of them
//! reach each `images` entry, and which never come out as they are written.

mod files;
mod flow;
mod tracer;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use self::flow::Flow;
use self::tracer::Tracer;
use super::links::Stage;
use super::place::Shape;
use super::source::Source;
use crate::image::{Image, Tag};
use crate::reference::take_apart;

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
        placeholders.extend(unclear_and_renamed(sources));
        Self { reaches: tracer.reaches, placeholders }
    }
}

/// The places such as `gcr.io/PROJECT_ID/web`, which hold no image until an entry gives them a name.
fn unclear_and_renamed(sources: &[Source]) -> Vec<Id> {
    let (mut unclear, mut renamed) = (Vec::new(), HashSet::default());
    for (source, found) in sources.iter().enumerate() {
        for (number, place) in found.places.iter().enumerate() {
            match &place.shape {
                Shape::Unclear { text, image: None, .. } => {
                    unclear.push(((source, number), take_apart(text).0))
                }
                Shape::Override(entry) if entry.new_name.is_some() => {
                    _ = renamed.insert(take_apart(&entry.name).0)
                }
                _ => {}
            }
        }
    }
    unclear.into_iter().filter(|(_, name)| renamed.contains(name)).map(|(id, _)| id).collect()
}
