//! What a run writes to each field, as a run on copies of the resources has shown.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use yaml::{FieldPath, Step};

use crate::parts::Part;

/// One target's turn at one resource.
#[derive(Clone, Copy)]
pub struct Turn {
    /// The target's number among those of all replacements.
    pub target: usize,
    /// The resource's place in the list.
    pub resource: usize,
}

/// By the resource's place and the field's path: each part with its target's number, in their order.
type Writes = HashMap<(usize, String), Vec<(usize, Part)>>;

pub enum Rehearsal {
    Running(Mutex<Writes>),
    Over(Writes),
}

impl Rehearsal {
    pub fn new() -> Self {
        Self::Running(Mutex::default())
    }

    pub fn ended(self) -> Self {
        match self {
            Self::Running(writes) => Self::Over(writes.into_inner().unwrap_or_else(PoisonError::into_inner)),
            over => over,
        }
    }

    /// The parts that the field gets before this turn and after it. While the rehearsal runs, none are
    /// known, and `part` is noted.
    pub fn around(&self, turn: Turn, field: &[Step], part: &Part) -> [Vec<&Part>; 2] {
        let key = (turn.resource, FieldPath(field).to_string());
        let writes = match self {
            Self::Running(writes) => {
                let mut writes = writes.lock().unwrap_or_else(PoisonError::into_inner);
                writes.entry(key).or_default().push((turn.target, part.clone()));
                return Default::default();
            }
            Self::Over(writes) => writes.get(&key).map_or(&[][..], Vec::as_slice),
        };
        [std::cmp::Ordering::Less, std::cmp::Ordering::Greater].map(|side| {
            writes
                .iter()
                .filter(|(target, _)| target.cmp(&turn.target) == side)
                .map(|(_, part)| part)
                .collect()
        })
    }
}
