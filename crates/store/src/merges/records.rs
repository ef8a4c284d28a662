//! Merges in the annotations that kweave records.
//!
//! Two branches may each add the same record to a deployment, on different lines. Git keeps both.

use fleet::is_state;
use nephio::annotations::{self as marks, STATE_ANNOTATIONS};
use sdk::{Conflict, Resource, Result};
use yaml::{Change, Value};

/// A person may have written these, so only a person can choose between two.
const DECISIONS: [&str; 3] = [marks::APPROVED.key, marks::APPROVED_DATA, marks::DETACH.key];

/// Keeps the first of each repeated record. Either is one that kweave wrote.
pub fn drop_repeats(resources: &mut [Resource]) -> Result<()> {
    for state in resources.iter_mut().filter(|resource| is_state(resource)) {
        let (mut seen, mut kept, mut has_repeats) = (Vec::new(), Vec::new(), false);
        for entry in state.annotations()? {
            if seen.contains(&entry.key) {
                has_repeats = true;
                continue;
            }
            if STATE_ANNOTATIONS.contains(&entry.key) && !DECISIONS.contains(&entry.key) {
                seen.push(entry.key);
            }
            kept.push((entry, entry.value));
        }
        if has_repeats {
            *state = state.edited(&Change::set(Value::mapping(kept)).at(&["metadata", "annotations"]))?;
        }
    }
    Ok(())
}

/// The conflict with [`drop_repeats`] done to each side.
pub fn without_repeats(conflict: &Conflict) -> Result<Conflict> {
    let mut conflict = conflict.clone();
    for side in conflict.ours.iter_mut().chain(&mut conflict.theirs) {
        drop_repeats(side)?;
    }
    Ok(conflict)
}

/// Whether the two sides differ only in annotations that kweave records.
pub fn is_in_records_alone(conflict: &Conflict) -> bool {
    let is_record = |key: &str| STATE_ANNOTATIONS.contains(&key) && key != marks::DETACH.key;
    let texts = |side: &[Resource]| -> Result<Vec<String>> {
        side.iter()
            .map(|resource| Ok(resource.without_annotations(is_record)?.document().text().into()))
            .collect()
    };
    match (conflict.ours.as_deref().map(texts), conflict.theirs.as_deref().map(texts)) {
        (Some(Ok(ours)), Some(Ok(theirs))) => ours == theirs,
        _ => false,
    }
}
