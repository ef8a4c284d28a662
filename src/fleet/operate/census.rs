//! Counts deployments without loading their fleets.

use foldhash::HashSet;
use nephio::annotations::{APPROVED, DIVERGED, PREPARED};
use nephio::{Area, Kinds, Layout};
use sdk::{Resource, path};

use crate::fleet::schedule::Ledger;

/// The deployments of every fleet among some resources.
#[derive(Default)]
pub struct Census {
    pub has_fleet: bool,
    pub directories: HashSet<String>,
    /// How many are not scheduled.
    pub waiting: usize,
}

impl Census {
    pub fn among(resources: &[Resource]) -> Self {
        let mut census = Self::default();
        for fleet in Layout::fleets_among(resources).into_iter().map(|place| &resources[place]) {
            census.has_fleet = true;
            census.waiting += Ledger::find(path::directory(fleet.file()), resources).held_count();
            let area = Area::Deployments.below(fleet);
            for state in resources.iter().filter(|resource| resource.identity().is_deployment_resource()) {
                if path::below(&area, state.file()).is_none() {
                    continue;
                }
                census.directories.insert(path::directory(state.file()).into());
                if state.get(&PREPARED) != Ok(true)
                    || state.get(&APPROVED) != Ok(true)
                    || state.get(&DIVERGED) == Ok(true)
                {
                    census.waiting += 1;
                }
            }
        }
        census
    }
}
