//! Brings the approvals and data digests of version 1 of the stored format to version 2.
//!
//! A version 1 digest is blind to spelling, so it vouches for the present data only where they are
//! spelt as the objects in `clusters/` are. `place::child` does the same for the inputs' digest.

use foldhash::HashMap;
use nephio::annotations::{
    APPROVED_DATA, APPROVED_DIGEST, DEPLOYMENT, EARLIER_APPROVAL, INPUTS_DIGEST, PLACEMENT, PREPARED_DIGEST,
    UPGRADED,
};
use nephio::{HelmMode, Kinds};
use sdk::{Report, Resource, Result};
use yaml::{Digest, DigestVersion};

use super::approval::{self, Claim};
use super::{Fleet, Package, schedule, stamp};

/// A prepared digest that no data match.
const UNKNOWN: &str = "v2-unknown";

pub fn upgrade(fleet: &mut Fleet, report: &mut Report) -> Result<()> {
    let is_old_fleet = fleet.ledger.is_version_1();
    let packages = fleet.topologies.values().chain(fleet.deployments.values());
    if !is_old_fleet && !packages.into_iter().any(has_old_records) {
        return Ok(());
    }
    let mut outputs: HashMap<&str, Vec<&Resource>> = HashMap::default();
    for output in &fleet.outputs {
        for owner in fleet.ledger.owners(output)? {
            outputs.entry(owner).or_default().push(output);
        }
    }
    for topology in fleet.topologies.values_mut().filter(|package| has_old_records(package)) {
        upgrade_package(topology, &[])?;
    }
    let (ledger, settings) = (&fleet.ledger, &fleet.settings);
    let seals = report.map(fleet.deployments.values_mut(), |package, _| {
        let outputs = outputs.get(&*package.id).map_or(&[][..], Vec::as_slice);
        let was_scheduled = is_old_fleet && ledger.get(&package.id).is_some_and(|record| record.is_scheduled);
        if has_old_records(package) {
            let is_approved = upgrade_package(package, outputs)?;
            if is_approved
                && was_scheduled
                && package.resources.iter().any(|found| found.identity().is_helm_chart())
            {
                package.record(&[(UPGRADED, Some(&stamp::of(package.data_digest())))])?;
            }
        }
        if !is_old_fleet || outputs.is_empty() || !approval::needs_hand(package, settings)? {
            return Ok(None);
        }
        let seal = schedule::seal_of(outputs.iter().copied());
        // Its approval was taken back by hand, and must not be restored.
        if package.recorded(APPROVED_DATA)?.is_none()
            && approval::claim_of(package)? == Claim::Nothing
            && schedule::source_of(package, settings)? == seal
        {
            approval::withhold(package, Some(&stamp::of(package.data_digest())))?;
        }
        Ok(Some((package.id.clone(), seal)))
    });
    fleet.ledger.adopt(seals.into_iter().flatten().flatten());
    Ok(())
}

fn has_old_records(package: &Package) -> bool {
    let is_old = |key| matches!(package.recorded(key), Ok(Some(recorded)) if stamp::is_version_1(recorded));
    is_old(APPROVED_DIGEST)
        || is_old(PREPARED_DIGEST)
        || (is_old(INPUTS_DIGEST) && package.recorded(APPROVED_DATA) == Ok(None))
}

/// Says whether the package is approved.
fn upgrade_package(package: &mut Package, outputs: &[&Resource]) -> Result<bool> {
    let (digest, is_respelt) = (package.data_digest(), is_respelt(package, outputs));
    if package.recorded(PREPARED_DIGEST)?.is_some_and(stamp::is_version_1) {
        let is_known = !is_respelt && !package.differs_from_prepared()?;
        let prepared = if is_known { stamp::of(digest) } else { edited_stamp(package)? };
        package.record(&[(PREPARED_DIGEST, Some(&prepared))])?;
    }
    if package.recorded(APPROVED_DATA)?.is_some() {
        package.record(&[(APPROVED_DIGEST, None)])?;
        return Ok(false);
    }
    let is_new = approval::claim_of(package)? == Claim::Unbound;
    if approval::holds(package, digest)? && (is_new || !is_respelt) {
        approval::approve(package)?;
        return Ok(true);
    }
    let is_named = is_respelt || package.recorded(PLACEMENT)?.is_some();
    approval::withhold(package, Some(approval::subject(package, digest)?.as_str()).filter(|_| is_named))?;
    // Where there is an output, the data that come out the same are known by that.
    let earlier = package.recorded(EARLIER_APPROVAL)?.and_then(Digest::parse).filter(|_| outputs.is_empty());
    package.record(&[(EARLIER_APPROVAL, earlier.map(stamp::of).as_deref())])?;
    Ok(false)
}

/// Usually spelt data have one digest in both versions, so undoing the edit can still match it.
fn edited_stamp(package: &Package) -> Result<String> {
    let old = package.recorded(PREPARED_DIGEST)?.and_then(Digest::parse);
    Ok(old.filter(|old| *old != package.data_digest()).map_or(UNKNOWN.into(), stamp::of))
}

/// Whether an object differs from the one on the cluster in a way that version 1 could not see.
fn is_respelt(package: &Package, outputs: &[&Resource]) -> bool {
    let digest = |object: &Resource, version| object.digest_in(version, |key| key == DEPLOYMENT);
    let shipped: HashMap<_, _> = outputs
        .iter()
        .map(|output| (digest(output, DigestVersion::V1), digest(output, DigestVersion::V2)))
        .collect();
    if shipped.is_empty() {
        return false;
    }
    // A deployment whose objects cannot be made is reported when it is scheduled.
    schedule::preview(package, HelmMode::Flux).unwrap_or_default().iter().any(|object| {
        shipped
            .get(&digest(object, DigestVersion::V1))
            .is_some_and(|exact| *exact != digest(object, DigestVersion::V2))
    })
}
