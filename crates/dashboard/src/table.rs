//! Says once what thousands of sites have in common.

use std::hash::Hash;

use foldhash::HashMap;
use serde::{Serialize, Serializer};

/// A place in a [`Table`].
pub type Row = usize;

/// Distinct values, in the order in which they first came.
pub struct Table<T>(HashMap<T, Row>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Eq + Hash> Table<T> {
    pub fn row(&mut self, value: T) -> Row {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }
}

impl<T: Serialize> Serialize for Table<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort_unstable_by_key(|(_, row)| **row);
        serializer.collect_seq(rows.into_iter().map(|(value, _)| value))
    }
}

/// A text that is cut wherever it has its site's ID, so that other sites can share it. The page
/// joins the parts with that ID.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Pattern(Vec<String>);

impl Pattern {
    pub fn new(text: &str, site: &str) -> Self {
        Self(text.split(site).map(Into::into).collect())
    }
}
