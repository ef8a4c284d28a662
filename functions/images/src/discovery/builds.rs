//! Follows images through the kustomizations as `kustomize build` would, to learn which of them
//! reach each `images` entry, and which never come out as they are written.

mod flow;
mod tracer;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

pub use self::flow::{Flow, Item};
pub use self::tracer::Tracer;
use super::Inventory;
use super::links::Stage;
use super::place::Shape;
use crate::image::{Image, Tag};
use crate::reference::take_apart;

/// A place or a build, by its source and its number there.
pub type Id = (usize, usize);

/// What reaches one entry.
#[derive(Default)]
pub struct Reach {
    pub inputs: BTreeSet<Image>,
    /// The inputs that are written outside the named paths, and so stay as they are.
    pub fixed_inputs: BTreeSet<Image>,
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
    pub fn trace(inventory: &Inventory) -> Self {
        let Some(mut tracer) = Tracer::of_entries(inventory) else { return Self::default() };
        let sources = inventory.sources.iter().enumerate();
        let all =
            sources.flat_map(|(source, found)| (0..found.builds.len()).map(move |build| (source, build)));
        let (steps, wholes): (Vec<_>, Vec<_>) = all.partition(|&id| tracer.build(id).stage == Stage::Step);
        let results: Vec<_> = wholes.iter().map(|&id| (id, tracer.result(id))).collect();
        for id in steps {
            if !tracer.listed.contains(&id) {
                let mut flow = Flow::default();
                flow.has_gap = true;
                tracer.run(id, &mut flow, &mut HashSet::default(), &[]);
            }
        }
        // The places whose image some build gives as it is written, and those for which that build is no base.
        let (mut built, mut deployed) = (HashSet::default(), HashSet::default());
        for (id, result) in
            results.iter().filter(|(id, _)| inventory.is_named(id.0) && !tracer.overridden.is_empty())
        {
            let is_base = tracer.listed_by_named.contains(id);
            result.for_each(&mut |item| {
                let as_written = item.origin.filter(|_| item.entry.is_none());
                built.extend(as_written);
                deployed.extend(as_written.filter(|_| !is_base));
            });
        }
        // A base with a tag may be deployed by itself. One without is taken to wait for its overlays.
        let is_untagged = |id: Id| {
            inventory
                .place(id)
                .sure_image()
                .is_some_and(|image| image.tag == Tag::Absent && image.digest.is_none())
        };
        let mut placeholders = tracer.overridden;
        placeholders.retain(|id| !built.contains(id) || (is_untagged(*id) && !deployed.contains(id)));
        placeholders.extend(unclear_and_renamed(inventory));
        Self { reaches: tracer.reaches, placeholders }
    }
}

/// The places such as `gcr.io/PROJECT_ID/web`, which hold no image until an entry gives them a name.
fn unclear_and_renamed(inventory: &Inventory) -> Vec<Id> {
    let (mut unclear, mut renamed) = (Vec::new(), HashSet::default());
    for (id, place) in inventory.places().filter(|(id, _)| inventory.is_reached[id.0]) {
        match &place.shape {
            Shape::Unclear { text, image: None, .. } => unclear.push((id, take_apart(text).0)),
            Shape::Override(entry) if entry.new_name.is_some() => {
                _ = renamed.insert(take_apart(&entry.name).0)
            }
            _ => {}
        }
    }
    unclear.into_iter().filter(|(_, name)| renamed.contains(name)).map(|(id, _)| id).collect()
}
