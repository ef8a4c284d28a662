//! The plan of a fleet: which deployments each site is to have.
//!
//! A deployment that holds Placements of its own is a *parent*. Its children may be on any site, so
//! parents are worked out here, level by level. Every other deployment is left to its site.

mod levels;
mod orphans;
mod parents;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use sdk::{Report, Result};
use yaml::Digest;

use self::levels::{Ending, Pass};
use self::parents::Parents;
pub use self::parents::{Load, adopt, follow_or_fail, prepare_or_fail};
use crate::id::site_of;
use crate::limits;
use crate::model::Fleet;
use crate::options::Options;
use crate::package::Package;
use crate::place::Child;

#[derive(Default)]
pub struct Plan {
    /// By site, in the order of their Placements.
    children: HashMap<String, Vec<Child>>,
    /// By ID. `None` for one that is removed.
    parents: BTreeMap<String, Option<Package>>,
    /// The Placements that wait, as their children record them. They keep the children that they have.
    waiting: HashSet<String>,
    /// The IDs of the parents whose children stay although nothing places them.
    keeping: HashSet<String>,
    /// The IDs of the parents that count against `maxPrune`.
    pub(crate) pruned: Vec<String>,
    /// The names that the deployments of all Placements' entries have, on whichever site.
    pub(crate) names: BTreeSet<String>,
    holders_digest: OnceLock<Digest>,
}

impl Plan {
    /// Also prepares the fleet's topologies, and provisions its sites. `stored_parents` are the IDs of
    /// the deployments that are parents although their templates do not say so, or were at the last run.
    pub(crate) fn of(
        fleet: &mut Fleet,
        stored_parents: &BTreeSet<String>,
        load: Load,
        options: &Options,
        report: &mut Report,
    ) -> Result<Self> {
        let mut parents = Parents::new(load);
        let roots = parents.roots(stored_parents, fleet, report)?;
        for _ in 0..=limits::PLACEMENT_DEPTH.get() {
            let mut pass = Pass::new(fleet, &mut parents, stored_parents, options, report.branch());
            let outcome = pass.run(roots.clone());
            let (mut plan, found) = pass.finish();
            if outcome == Ok(Ending::StartOver) && !found.has_errors() {
                continue;
            }
            report.append(found);
            outcome?;
            orphans::settle(&mut plan, parents, fleet, options, report)?;
            return Ok(plan);
        }
        Err(fleet.resource.error(format!(
            "nested Sites keep provisioning further sites: {}",
            limits::PLACEMENT_DEPTH.exceeded()
        )))
    }

    /// The IDs of the sites that are to have deployments.
    pub fn sites(&self) -> impl Iterator<Item = &str> {
        self.children.keys().map(String::as_str)
    }

    pub fn children_of(&self, site: &str) -> &[Child] {
        self.children.get(site).map_or(&[], Vec::as_slice)
    }

    /// The parents on a site, by ID. One that is removed has no package.
    pub fn parents_of<'p>(
        &'p self,
        site: &'p str,
    ) -> impl Iterator<Item = (&'p String, &'p Option<Package>)> {
        // `0` is the character after `/`. A deployment without a site may lie anywhere.
        let range = if site == crate::id::UNSITED {
            self.parents.range::<String, _>(..)
        } else {
            self.parents.range(format!("{site}/")..format!("{site}0"))
        };
        range.filter(move |(id, _)| site_of(id) == site)
    }

    pub fn parents(&self) -> impl Iterator<Item = &Package> {
        self.parents.values().flatten()
    }

    pub fn is_parent(&self, deployment: &str) -> bool {
        self.parents.contains_key(deployment)
    }

    /// Whether the deployment's Placement waits, and so keeps it.
    pub fn is_waited_for(&self, package: &Package) -> bool {
        !package.state.is_removed
            && package.state.placement.as_ref().is_some_and(|owner| self.waiting.contains(owner))
    }

    /// Whether the deployment stays as it is, because its parent does.
    pub fn is_kept_by_parent(&self, package: &Package) -> bool {
        package.state.parent_deployment().is_some_and(|parent| self.keeping.contains(parent))
    }

    /// The digest of the Placements that wait and the parents that keep their children.
    pub fn holders_digest(&self) -> Digest {
        *self.holders_digest.get_or_init(|| {
            Digest::of_all(self.waiting.iter().chain(&self.keeping).map(|holder| Digest::of_text(holder)))
        })
    }
}
