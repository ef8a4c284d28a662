//! Counts deployments without loading their fleets.

use fleet::site_of;
use fleet::standing::Phase;
use foldhash::HashSet;
use nephio::annotations::{APPROVED, DIVERGED, FAILURE, PREPARED};
use nephio::{Area, Kinds, Layout};
use sdk::{Resource, path};

use crate::ledger::{self, Ledger};

/// The deployments of every fleet among some resources.
#[derive(Default)]
pub struct Census {
    pub has_fleet: bool,
    pub directories: HashSet<String>,
    /// The directories in `clusters/` of the sites that a ledger lists.
    pub cluster_directories: Vec<String>,
    /// How many are not scheduled.
    pub waiting: usize,
    /// How many of those have failed.
    pub failed: usize,
    /// The IDs of those whose output is not the one that was approved.
    pub mixed: Vec<String>,
    /// The IDs of the frozen sites whose output is not the one that was frozen.
    pub broken_freezes: Vec<String>,
}

impl Census {
    pub fn among(resources: &[Resource]) -> Self {
        let mut census = Self::default();
        for fleet in Layout::fleets_among(resources).into_iter().map(|place| &resources[place]) {
            census.has_fleet = true;
            let ledger = ledger::place(path::directory(fleet.file()), resources);
            let ledger = ledger.map(|place| ledger::read(resources[place].root())).unwrap_or_default();
            census.count_sites(&ledger, &Area::Clusters.below(fleet));
            let area = Area::Deployments.below(fleet);
            for state in resources.iter().filter(|resource| resource.identity().is_deployment_resource()) {
                let Some(id) = path::below(&area, path::directory(state.file())) else { continue };
                let record =
                    ledger.get(site_of(id)).and_then(|site| site.record.deployments.get(path::file_name(id)));
                census.count(state, record.and_then(|record| record.phase));
            }
        }
        census
    }

    fn count_sites(&mut self, ledger: &Ledger, clusters: &str) {
        for (site, entry) in ledger {
            self.cluster_directories.push(path::join(clusters, site));
            self.broken_freezes.extend(entry.record.has_broken_freeze.then(|| site.clone()));
            let mixed = entry.record.deployments.iter().filter(|(_, record)| record.is_mixed);
            self.mixed.extend(mixed.map(|(name, _)| path::join(site, name)));
        }
    }

    fn count(&mut self, state: &Resource, phase: Option<Phase>) {
        let has_failed = phase == Some(Phase::Failed) || matches!(state.annotation(FAILURE), Ok(Some(_)));
        self.failed += usize::from(has_failed);
        self.directories.insert(path::directory(state.file()).into());
        let waits = has_failed
            || matches!(phase, Some(Phase::Held | Phase::Diverged))
            || state.get(&PREPARED) != Ok(true)
            || state.get(&APPROVED) != Ok(true)
            || state.get(&DIVERGED) == Ok(true);
        self.waiting += usize::from(waits);
    }
}
