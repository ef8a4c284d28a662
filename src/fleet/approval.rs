//! Approval: of a deployment's data as they were when it was given.
//!
//! `approved: "true"` is a claim. The first run that sees a new claim binds it, by recording the
//! data's digest beside it. From then on it holds only while that digest matches.

use nephio::Settings;
use nephio::annotations::{APPROVE, APPROVED, APPROVED_DIGEST, Approve, EARLIER_APPROVAL, PREPARED, REMOVED};
use sdk::{Resource, Result};
use yaml::Digest;

use super::package::{self, Package};

fn manual_resources(package: &Package) -> Result<Vec<&Resource>> {
    let manual = |resource| {
        Resource::get(resource, &APPROVE).map(|policy| (policy == Approve::Manual).then_some(resource))
    };
    package.resources.iter().filter_map(|resource| manual(resource).transpose()).collect()
}

/// Whether only a person can approve it.
pub fn needs_hand(package: &Package, settings: &Settings) -> Result<bool> {
    Ok(!manual_resources(package)?.is_empty()
        || (!settings.auto_approve && package.get(&APPROVE)? == Approve::Default))
}

/// Whether its annotations say that it is approved. A new claim is made on the Deployment resource
/// or on every `Manual` one; a bound one stands on all of them, so that any can take it back.
pub fn is_claimed(package: &Package) -> Result<bool> {
    let on_manual = manual_resources(package)?
        .into_iter()
        .map(|resource| resource.get(&APPROVED))
        .collect::<Result<Vec<_>>>()?;
    let (on_state, on_every_manual) = (package.get(&APPROVED)?, !on_manual.contains(&false));
    Ok(match package.recorded(APPROVED_DIGEST)? {
        Some(_) => on_state && on_every_manual,
        None => on_state || (on_every_manual && !on_manual.is_empty()),
    })
}

/// Whether it is approved with the data that it has now, of which `digest` is the digest.
pub fn holds(package: &Package, digest: Digest) -> Result<bool> {
    Ok(is_claimed(package)?
        && package.recorded_digest(APPROVED_DIGEST)?.is_none_or(|approved| approved == digest))
}

/// Approves it as it is now.
pub fn approve(package: &mut Package) -> Result<()> {
    grant(package, package.data_digest())
}

/// Approves the data of which `digest` is the digest.
pub fn grant(package: &mut Package, digest: Digest) -> Result<()> {
    for resource in
        package.resources.iter_mut().filter(|resource| resource.get(&APPROVE) == Ok(Approve::Manual))
    {
        resource.annotate(&[APPROVED.is(true)])?;
    }
    package.record(&[
        APPROVED.is(true),
        (APPROVED_DIGEST, Some(&digest.to_string())),
        (EARLIER_APPROVAL, None),
    ])
}

/// Binds a new claim on a prepared package before it is prepared again, so that the claim does not
/// cover data that nobody has seen.
pub fn bind_claim(package: &mut Package) -> Result<()> {
    match package.get(&PREPARED)? && package.recorded(APPROVED_DIGEST)?.is_none() && is_claimed(package)? {
        true => grant(package, package.data_digest()),
        false => Ok(()),
    }
}

/// Takes back a pending removal. An approval that the package has now is one of that removal.
pub fn cancel_removal(package: &mut Package) -> Result<()> {
    package.record(&[(REMOVED.key, None)])?;
    withdraw(package)
}

pub fn withdraw(package: &mut Package) -> Result<()> {
    package.record(&[APPROVED.is(false), (APPROVED_DIGEST, None)])?;
    let mut claims = package
        .resources
        .iter_mut()
        .filter(|resource| !package::is_state(resource) && resource.get(&APPROVED) == Ok(true));
    claims.try_for_each(|resource| resource.annotate(&[APPROVED.is(false)]))
}

/// Grants, binds or withdraws the approval of a deployment that has been through preparation.
pub fn settle(package: &mut Package, digest: Digest, is_prepared: bool, settings: &Settings) -> Result<()> {
    let is_approved = match needs_hand(package, settings)? {
        true => {
            holds(package, digest)?
                || (is_prepared && package.recorded_digest(EARLIER_APPROVAL)? == Some(digest))
        }
        false => is_prepared,
    };
    if is_approved {
        return grant(package, digest);
    }
    // Until the last manual resource has its claim, those of the others stay.
    match package.recorded(APPROVED_DIGEST)?.is_some() || package.get(&APPROVED)? {
        true => withdraw(package)?,
        false => package.record(&[APPROVED.is(false)])?,
    }
    if is_prepared { package.record(&[(EARLIER_APPROVAL, None)]) } else { Ok(()) }
}

/// The digest of the data that a person approved, for a successor that may come out the same.
pub fn to_carry_over(package: &Package, settings: &Settings) -> Result<Option<Digest>> {
    if !needs_hand(package, settings)? {
        return Ok(None);
    }
    let digest = package.data_digest();
    if holds(package, digest)? { Ok(Some(digest)) } else { package.recorded_digest(EARLIER_APPROVAL) }
}

/// Whether a person has approved it, now or in the form that is still on its cluster.
pub fn was_by_hand(package: &Package, settings: &Settings, has_output: bool) -> Result<bool> {
    let is_claimed = is_claimed(package)?;
    Ok(match needs_hand(package, settings)? {
        true => is_claimed || has_output || package.recorded(EARLIER_APPROVAL)?.is_some(),
        false => is_claimed && package.recorded(APPROVED_DIGEST)?.is_none(),
    })
}
