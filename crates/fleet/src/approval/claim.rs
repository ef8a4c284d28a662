//! How an approval is written: `nephio.org/approved`, and on the next line the data that it is of.
//!
//! Git never merges changes to two neighbouring lines, so no merge can join one branch's `"true"`
//! to another branch's digest.

use nephio::annotations::{
    APPROVE, APPROVED, APPROVED_DATA, APPROVED_DIGEST, Approve, INPUTS_DIGEST, PLACEMENT,
};
use sdk::annotations::is_orchestrators;
use sdk::{Resource, Result};

use crate::package::is_state;
use crate::{Package, stamp};

/// What a package's annotations say is approved.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim<'p> {
    Nothing,
    /// Whatever data the next run finds.
    Unbound,
    Of(&'p str),
}

/// Whether it is a `Manual` resource, and can carry an approval.
pub fn is_holder(resource: &Resource) -> bool {
    resource.get(&APPROVE) == Ok(Approve::Manual) && !is_state(resource) && !resource.is_encrypted()
}

/// A new claim is made on the Deployment resource or on every `Manual` one. A granted one stands on
/// all of them, so that any can take it back.
pub fn of(package: &Package) -> Result<Claim<'_>> {
    let holders: Vec<_> = package.resources.iter().filter(|resource| is_holder(resource)).collect();
    let (mut is_on_all, mut is_taken_back) = (!holders.is_empty(), false);
    for holder in &holders {
        if !holder.get(&APPROVED)? {
            is_on_all = false;
            is_taken_back |= holder.annotation(APPROVED_DATA)?.is_none();
        }
    }
    let is_on_state = package.get(&APPROVED)?;
    let Some(recorded) = package.recorded(APPROVED_DATA)?.or(package.recorded(APPROVED_DIGEST)?) else {
        let is_claimed = (is_on_state || is_on_all) && may_be_unbound(package)?;
        return Ok(if is_claimed { Claim::Unbound } else { Claim::Nothing });
    };
    if is_on_state {
        return Ok(if is_taken_back { Claim::Nothing } else { Claim::Of(recorded) });
    }
    let first = holders.first().and_then(|holder| on_holder(holder));
    let is_agreed = holders.iter().all(|holder| on_holder(holder) == first);
    Ok(first.filter(|_| is_agreed).map_or(Claim::Nothing, Claim::Of))
}

/// A person may write a deployment and approve it in one step. Version 1 let any deployment do so.
fn may_be_unbound(package: &Package) -> Result<bool> {
    Ok(package.recorded(PLACEMENT)?.is_none()
        || package.recorded(INPUTS_DIGEST)?.is_some_and(stamp::is_version_1))
}

/// The data that a `Manual` resource claims, if the claim and the digest are neighbours.
pub fn on_holder(holder: &Resource) -> Option<&str> {
    if holder.get(&APPROVED) != Ok(true) {
        return None;
    }
    let entry = |key| holder.annotations().ok()?.find(|entry| entry.key == key);
    let (claim, digest) = (entry(APPROVED.key)?, entry(APPROVED_DATA)?);
    digest.value.text().filter(|_| claim.key_node.line().abs_diff(digest.key_node.line()) <= 1)
}

/// Sets both annotations, as neighbours. `is_approved: None` leaves a resource without the first.
pub fn write(resource: &mut Resource, is_approved: Option<bool>, data: Option<&str>) -> Result<()> {
    let claim = is_approved.map_or((APPROVED.key, None), |value| APPROVED.is(value));
    resource.annotate(&[claim, (APPROVED_DATA, data)])?;
    if is_approved.is_none() || data.is_none() {
        return Ok(());
    }
    let written = resource.annotations()?.filter(|entry| !is_orchestrators(entry.key));
    let mut following = written.skip_while(|entry| entry.key != APPROVED.key).skip(1).peekable();
    if following.peek().is_some_and(|next| next.key == APPROVED_DATA) {
        return Ok(());
    }
    // Annotations can only be appended, so those that stand in the way move behind the digest.
    let mut moved = vec![(APPROVED_DATA, data)];
    for entry in following.filter(|entry| entry.key != APPROVED_DATA) {
        moved.push((entry.key, Some(entry.value.text().unwrap_or_default())));
    }
    let removals: Vec<_> = moved.iter().map(|(key, _)| (*key, None)).collect();
    *resource = resource.annotated(&removals)?.annotated(&moved)?;
    Ok(())
}
