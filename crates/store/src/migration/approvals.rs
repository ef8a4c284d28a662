//! Approvals, digests of data, and seals. A version 1 digest vouches for the present data only where
//! they are spelt as the objects in `clusters/` are.

use fleet::objects::{seal_of, source_of};
use fleet::{Fleet, Package, SiteState, approval, is_state, schedule};
use nephio::HelmMode;
use nephio::annotations::{APPROVED, APPROVED_DATA, EARLIER_APPROVAL, PREPARED_DIGEST};
use sdk::{Report, Resource, Result, path};
use yaml::Digest;

use super::{digests, has_old_records, old_digest, old_text};
use crate::annotations::{self, stamp};

/// What version 1 had in the place of `approved-data`.
pub const APPROVED_DIGEST: &str = "fn.kweave.dev/approved-digest";
/// What an earlier migration left between preparation and scheduling.
pub const UPGRADED: &str = "fn.kweave.dev/upgraded";

pub fn set_text(package: &mut Package, key: &str, text: Option<&str>) -> Result<()> {
    package
        .resources
        .iter_mut()
        .filter(|resource| is_state(resource))
        .try_for_each(|state| state.annotate(&[(key, text)]))
}

pub fn migrate_site(
    site: &mut SiteState,
    is_old_fleet: bool,
    fleet: &Fleet,
    report: &mut Report,
) -> Result<()> {
    let outputs = site.outputs(fleet)?;
    for package in site.deployments.values_mut() {
        let own: Vec<_> = outputs.of(&package.id).map(|object| object.resource.clone()).collect();
        let was_old = migrate_package(package, &own, report)?;
        if !is_old_fleet || own.is_empty() || !approval::needs_person(package, &fleet.settings)? {
            continue;
        }
        let seal = seal_of(outputs.of(&package.id).map(|object| object.digest));
        let record = site
            .record
            .get_or_insert_default()
            .deployments
            .entry(path::file_name(&package.id).into())
            .or_default();
        record.output.seal.get_or_insert(seal);
        let (data, is_shipped) = (package.data_digest(), source_of(package, &fleet.settings)? == seal);
        let approval = &mut package.state.approval;
        if approval.subject.is_none() && !approval.is_given && is_shipped {
            // Its approval was taken back by hand, and must not be restored.
            approval.subject = Some(data.into());
        } else if was_old && approval.is_given && record.is_scheduled() && !is_shipped {
            // Its objects came from a chart or a plugin, and other objects need another approval.
            approval.used = Some(data);
        }
        annotations::write(package, report)?;
    }
    Ok(())
}

/// Says whether the package had records of version 1.
pub fn migrate_package(package: &mut Package, outputs: &[Resource], report: &mut Report) -> Result<bool> {
    if !has_old_records(package) {
        return Ok(false);
    }
    // A deployment whose objects cannot be made is reported when it is scheduled.
    let objects = if outputs.is_empty() {
        Vec::new()
    } else {
        schedule::preview(package, HelmMode::Flux).unwrap_or_default()
    };
    let is_respelt = digests::is_respelt(outputs, &objects);
    let vouches = |old: Digest| old == digests::of_data(package) && !is_respelt;

    let generated = old_digest(package, PREPARED_DIGEST).map(|old| match old {
        _ if vouches(old) => package.data_digest(),
        // No data may match it.
        _ if old == package.data_digest() => digests::in_order([old]),
        // Undoing the edit can still match it.
        _ => old,
    });
    if old_text(package, APPROVED_DATA).is_none() {
        let claimed = old_digest(package, APPROVED_DIGEST);
        let is_approved = is_claimed(package, claimed.is_some())?
            && (package.state.is_removed || claimed.is_none_or(vouches));
        let earlier = old_digest(package, EARLIER_APPROVAL).filter(|_| outputs.is_empty());
        let subject =
            (is_respelt || package.state.placement.is_some()).then(|| approval::present_data(package).into());
        approval::withhold(package, subject);
        package.state.approval.earlier = earlier.map(Into::into).into_iter().collect();
        if is_approved {
            approval::grant(package);
        }
        set_text(package, EARLIER_APPROVAL, None)?;
    }
    if let Some(generated) = generated {
        package.state.generated = Some(generated);
        set_text(package, PREPARED_DIGEST, Some(&stamp(generated)))?;
    }
    set_text(package, APPROVED_DIGEST, None)?;
    set_text(package, UPGRADED, None)?;
    annotations::write(package, report).map(|()| true)
}

/// Version 1 took an approval on the Deployment resource, or on every `Manual` one. Once it had
/// `granted` one, that stood on all of them.
fn is_claimed(package: &Package, is_granted: bool) -> Result<bool> {
    let is_on_state = package.deployment_resource().map_or(Ok(false), |state| state.get(&APPROVED))?;
    let holders = package.resources.iter().filter(|resource| annotations::is_holder(resource));
    let claims = holders.map(|holder| holder.get(&APPROVED)).collect::<Result<Vec<_>>>()?;
    let is_on_all = claims.iter().all(|is_claimed| *is_claimed);
    Ok(if is_granted { is_on_state && is_on_all } else { is_on_state || (is_on_all && !claims.is_empty()) })
}
