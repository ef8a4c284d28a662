//! The images that a build holds at one moment.

use foldhash::{HashMap, HashSet};

use super::Id;
use crate::image::Image;

/// Images on their way through a build, each with its place for as long as it is as written there.
#[derive(Clone, Default)]
pub struct Flow {
    pub by_full_name: HashMap<String, HashSet<(Image, Option<Id>)>>,
    /// Whether it also holds images that the search cannot change.
    pub has_outside: bool,
    /// Whether some of its inputs could not be followed.
    pub has_gap: bool,
}

impl Flow {
    pub fn join(&mut self, other: &Self) {
        for (name, images) in &other.by_full_name {
            self.by_full_name.entry(name.clone()).or_default().extend(images.iter().cloned());
        }
        self.has_outside |= other.has_outside;
        self.has_gap |= other.has_gap;
    }

    pub fn lose_track(&mut self) {
        (self.has_outside, self.has_gap) = (true, true);
    }

    pub fn places(&self) -> impl Iterator<Item = Id> {
        self.by_full_name.values().flatten().filter_map(|(_, place)| *place)
    }
}
