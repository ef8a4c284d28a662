//! Finds the fields of one collection by their squeezed names, and gives each to one reference only.

use std::cell::OnceCell;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};

use crate::discovery::field::Field;
use crate::discovery::naming::squeezed;

pub struct Siblings<'g, 'a> {
    fields: &'g [Field<'a>],
    by_name: OnceCell<HashMap<CompactString, usize>>,
    taken: HashSet<usize>,
}

impl<'g, 'a> Siblings<'g, 'a> {
    pub fn of(fields: &'g [Field<'a>]) -> Self {
        Self { fields, by_name: OnceCell::new(), taken: HashSet::default() }
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        let index = || self.fields.iter().map(|field| squeezed(field.name)).zip(0..).collect();
        self.by_name.get_or_init(index).get(name).copied()
    }

    /// The free field that holds a part of the image whose names begin with `stem`: for the stem
    /// `sidecar` and the word `tag`, `sidecarImageTag` or `sidecarTag`.
    pub fn part(&self, stem: &str, words: &[&str]) -> Option<usize> {
        let names = words.iter().flat_map(|word| [[stem, "image", word].concat(), [stem, word].concat()]);
        names.filter_map(|name| self.named(&name)).find(|&index| !self.is_taken(index))
    }

    pub fn take(&mut self, index: usize) {
        self.taken.insert(index);
    }

    pub fn is_taken(&self, index: usize) -> bool {
        self.taken.contains(&index)
    }
}

/// What stands before one of `endings`, and before an `image` in front of that.
pub fn stem<'n>(squeezed: &'n str, endings: &[&str]) -> Option<&'n str> {
    let rest = endings.iter().find_map(|ending| squeezed.strip_suffix(ending))?;
    Some(rest.strip_suffix("image").unwrap_or(rest))
}
