//! Which sites have a directory in `clusters/` with nothing in it.

use foldhash::HashSet;
use nephio::{Area, Layout};
use sdk::{Resource, path};

use fleet::schedule::Ledger;

/// The directories that the sites of scheduled fleets have in `clusters/`.
#[derive(Default)]
pub struct SiteDirectories {
    /// Each fleet's `clusters/`.
    pub areas: Vec<String>,
    /// Those that hold no resource. They must stay in Git, since Flux prunes nothing from a cluster
    /// whose path is gone.
    pub empty: Vec<String>,
}

impl SiteDirectories {
    pub fn among(resources: &[Resource]) -> Self {
        let mut found = Self::default();
        for fleet in Layout::fleets_among(resources).into_iter().map(|place| &resources[place]) {
            if !Ledger::find(path::directory(fleet.file()), resources).is_current() {
                continue;
            }
            let (sites_area, clusters) = (Area::Sites.below(fleet), Area::Clusters.below(fleet));
            let (mut sites, mut occupied) = (HashSet::default(), HashSet::default());
            for file in resources.iter().map(Resource::file) {
                if let Some(file) = path::below(&sites_area, file) {
                    sites.insert(path::directory(file));
                } else if let Some(file) = path::below(&clusters, file) {
                    for directory in path::ancestors(file) {
                        if !occupied.insert(directory) {
                            break;
                        }
                    }
                }
            }
            sites.remove("");
            for site in &sites {
                if !occupied.contains(site) && !path::ancestors(site).any(|outer| sites.contains(outer)) {
                    found.empty.push(path::join(&clusters, site));
                }
            }
            found.areas.push(clusters);
        }
        found
    }
}
