//! Two branches may each add the same record to a deployment, on different lines. Git keeps both.

use nephio::annotations as marks;
use sdk::{Resource, Result};
use yaml::{Change, Value};

use super::Conflict;
use crate::package::{STATE_ANNOTATIONS, is_state};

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
