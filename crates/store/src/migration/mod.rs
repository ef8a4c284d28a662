//! Brings a fleet from version 1 of the stored format to version 2. No other module knows of version 1.
//!
//! Version 1 has `approved-digest` in the place of `approved-data`, no seals, and digests without a
//! prefix that are blind to spelling: `1.2` and `1.20` are the same to it. Usually spelt data have the
//! same digest in both versions. A merge can bring old annotations into a new fleet, so each is judged by itself.

mod approvals;
mod digests;
mod inputs;

use fleet::{Fleet, FleetState, Package};
use nephio::annotations::{INPUTS_DIGEST, PREPARED_DIGEST};
use sdk::{Report, Resource, Result};

use crate::annotations::PREFIX;
use crate::ledger;

/// Whether the ledger or the written half may be of version 1.
pub fn may_be_old(fleet: &Fleet, stored_ledger: Option<&Resource>) -> bool {
    stored_ledger.is_some_and(is_old_ledger)
        || fleet.topologies.values().any(has_old_records)
        || inputs::may_have_old_marks(fleet)
}

/// Version 1 did not name itself.
fn is_old_ledger(stored: &Resource) -> bool {
    ledger::version_of(stored) != Some(ledger::VERSION)
}

pub fn has_old_records(package: &Package) -> bool {
    [approvals::APPROVED_DIGEST, approvals::UPGRADED, PREPARED_DIGEST, INPUTS_DIGEST].into_iter().any(|key| {
        match old_text(package, key) {
            Some(text) => key == approvals::UPGRADED || !text.starts_with(PREFIX),
            None => false,
        }
    })
}

fn old_text<'p>(package: &'p Package, key: &str) -> Option<&'p str> {
    package.deployment_resource()?.annotation(key).ok()?
}

/// The digest under `key`, if version 1 wrote it.
fn old_digest(package: &Package, key: &str) -> Option<yaml::Digest> {
    yaml::Digest::parse(old_text(package, key)?)
}

/// Rewrites what version 1 recorded, in the packages' resources and in their typed state alike.
pub fn migrate(state: &mut FleetState, stored_ledger: Option<&Resource>, report: &mut Report) -> Result<()> {
    if !may_be_old(&state.fleet, stored_ledger) && !state.deployments().any(has_old_records) {
        return Ok(());
    }
    let is_old_fleet = stored_ledger.is_some_and(is_old_ledger);
    for topology in state.fleet.topologies.values_mut() {
        approvals::migrate_package(topology, &[], report)?;
    }
    let fleet = &state.fleet;
    report.map(state.sites.values_mut(), |site, report| {
        approvals::migrate_site(site, is_old_fleet, fleet, report)
    });
    inputs::migrate(state, is_old_fleet, report)
}
