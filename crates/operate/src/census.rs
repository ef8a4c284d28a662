//! Counts deployments without loading their fleets.

use foldhash::{HashMap, HashSet};
use nephio::annotations::{APPROVED, DIVERGED, FAILURE, PREPARED};
use nephio::{Area, Kinds, Layout};
use sdk::{Resource, path};

use fleet::schedule::{Ledger, State};

/// The deployments of every fleet among some resources.
#[derive(Default)]
pub struct Census {
    pub has_fleet: bool,
    pub directories: HashSet<String>,
    /// How many are not scheduled.
    pub waiting: usize,
    /// How many of those have failed.
    pub failed: usize,
}

impl Census {
    pub fn among(resources: &[Resource]) -> Self {
        let mut census = Self::default();
        for fleet in Layout::fleets_among(resources).into_iter().map(|place| &resources[place]) {
            census.has_fleet = true;
            let stopped: HashMap<_, _> =
                Ledger::find(path::directory(fleet.file()), resources).stopped().collect();
            let area = Area::Deployments.below(fleet);
            for state in resources.iter().filter(|resource| resource.identity().is_deployment_resource()) {
                let Some(id) = path::below(&area, path::directory(state.file())) else { continue };
                let has_failed = stopped.get(id) == Some(&State::Failed)
                    || matches!(state.annotation(FAILURE), Ok(Some(_)));
                census.failed += usize::from(has_failed);
                census.directories.insert(path::directory(state.file()).into());
                if has_failed
                    || stopped.contains_key(id)
                    || state.get(&PREPARED) != Ok(true)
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
