//! A deployment's data as a flat table, in which two versions can be compared field by field.

use std::collections::{BTreeMap, BTreeSet};

use sdk::Result;
use yaml::{Digest, Digester, Node};

use crate::package::{Package, is_bookkeeping};

/// Stands for a resource and a path in it.
pub type Field = Digest;

/// The value of each scalar and empty collection that the data digest covers.
#[derive(Default)]
pub struct Fields(BTreeMap<Field, Digest>);

impl Fields {
    pub fn of(package: &Package) -> Result<Self> {
        let (mut fields, mut namesakes) = (Self::default(), foldhash::HashMap::<_, usize>::default());
        for resource in &package.resources {
            let count = namesakes.entry(resource.identity()).or_default();
            *count += 1;
            let data = resource.without_annotations(is_bookkeeping)?;
            fields.add(Digest::of_text(&format!("{} {count}", resource.identity())), data.root());
        }
        Ok(fields)
    }

    fn add(&mut self, field: Field, node: Node) {
        let below = |step: &str| Digester::default().digest(field).text(step).finish();
        for entry in node.entries() {
            self.add(below(&format!(".{}", entry.key)), entry.value);
        }
        for (index, item) in node.items().enumerate() {
            self.add(below(&index.to_string()), item);
        }
        if node.entries().next().is_none() && node.items().next().is_none() {
            self.0.insert(field, Digest::of(node));
        }
    }

    pub fn agrees_with(&self, other: &Self, field: &Field) -> bool {
        self.0.get(field) == other.0.get(field)
    }

    /// Those that any of them has.
    pub fn union<'f>(versions: impl IntoIterator<Item = &'f Self>) -> BTreeSet<Field> {
        versions.into_iter().flat_map(|fields| fields.0.keys().copied()).collect()
    }
}
