//! The images that a build holds at one moment.
//!
//! A flow refers to the flows of its bases, and holds only what it changes. So many overlays of one large
//! base take memory for their sum, and not for their product.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Id;
use crate::image::Image;

/// An image on its way through a build.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Item {
    pub image: Image,
    /// Where it was written. `None` if it only may be there, like an image of a remote base.
    pub origin: Option<Id>,
    /// The last entry that changed it.
    pub entry: Option<Id>,
    /// Whether nothing in the named paths has had a say in it.
    pub is_fixed: bool,
}

#[derive(Default)]
pub struct Flow {
    below: Vec<Rc<Flow>>,
    /// By their full names.
    own: HashMap<String, HashSet<Item>>,
    /// The full names whose images in the flows below no longer count.
    taken: HashSet<String>,
    /// Whether it also holds images that the search cannot change.
    pub has_outside: bool,
    /// Whether some of its inputs could not be followed.
    pub has_gap: bool,
}

impl Flow {
    pub fn join(&mut self, other: Rc<Self>) {
        let (has_outside, has_gap) = (self.has_outside || other.has_outside, self.has_gap || other.has_gap);
        // What was taken from the earlier inputs is not taken from this one.
        if !self.taken.is_empty() {
            let earlier = Rc::new(std::mem::take(self));
            self.below.push(earlier);
        }
        self.below.push(other);
        (self.has_outside, self.has_gap) = (has_outside, has_gap);
    }

    pub fn lose_track(&mut self) {
        (self.has_outside, self.has_gap) = (true, true);
    }

    pub fn add(&mut self, full_name: String, item: Item) {
        self.own.entry(full_name).or_default().insert(item);
    }

    pub fn named(&self, full_name: &str) -> HashSet<Item> {
        let (mut items, mut waiting, mut seen) = (HashSet::default(), vec![self], HashSet::default());
        while let Some(flow) = waiting.pop() {
            items.extend(flow.own.get(full_name).into_iter().flatten().cloned());
            if !flow.taken.contains(full_name) {
                waiting
                    .extend(flow.below.iter().filter(|below| seen.insert(Rc::as_ptr(below))).map(Rc::as_ref));
            }
        }
        items
    }

    /// Removes the images of one name, and gives them.
    pub fn take(&mut self, full_name: &str) -> HashSet<Item> {
        let items = self.named(full_name);
        self.own.remove(full_name);
        if !self.below.is_empty() {
            self.taken.insert(full_name.into());
        }
        items
    }

    /// Calls `visit` for each image, perhaps more than once.
    pub fn for_each(&self, visit: &mut dyn FnMut(&Item)) {
        self.visit_below(&mut Vec::new(), &mut HashSet::default(), visit);
    }

    /// `above` are the flows on the way here that have taken names. A base that is reached twice past the
    /// same ones shows nothing new.
    fn visit_below<'f>(
        &'f self,
        above: &mut Vec<&'f Self>,
        seen: &mut HashSet<(*const Self, Option<*const Self>)>,
        visit: &mut dyn FnMut(&Item),
    ) {
        for (name, items) in &self.own {
            if !above.iter().any(|flow| flow.taken.contains(name)) {
                items.iter().for_each(&mut *visit);
            }
        }
        let depth = above.len();
        if !self.taken.is_empty() {
            above.push(self);
        }
        for below in &self.below {
            if seen.insert((Rc::as_ptr(below), above.last().map(|&flow| std::ptr::from_ref(flow)))) {
                below.visit_below(above, seen, visit);
            }
        }
        above.truncate(depth);
    }

    pub fn items(&self) -> Vec<Item> {
        let mut items = HashSet::default();
        self.for_each(&mut |item| _ = items.insert(item.clone()));
        let mut items = Vec::from_iter(items);
        items.sort_unstable_by(|first, second| {
            (first.origin, &first.image).cmp(&(second.origin, &second.image))
        });
        items
    }
}
