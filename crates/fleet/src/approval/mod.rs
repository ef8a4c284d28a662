//! Approval: of data that someone saw.
//!
//! An approval names its subject, which is the digest of the deployment's data or stands for its
//! removal, and holds only while that is the present subject. A generated deployment that waits
//! names its subject in advance, so that setting `approved: "true"` approves that and nothing later.

mod claim;

use nephio::Settings;
use nephio::annotations::{
    APPROVE, APPROVED, APPROVED_DATA, APPROVED_DIGEST, Approve, EARLIER_APPROVAL, PLACEMENT, PREPARED,
    REMOVED,
};
use sdk::{Report, Result};
use yaml::{Digest, DigestVersion, Digester};

pub use self::claim::Claim;
use super::package::{Package, is_state};
use super::stamp;

/// How many superseded approvals a deployment remembers.
const MOST_EARLIER: usize = 4;
/// The subject of a deployment that has not been through preparation. No data match it.
const NO_SUBJECT: &str = "v2-unprepared";

/// Whether only a person can approve it.
pub fn needs_hand(package: &Package, settings: &Settings) -> Result<bool> {
    let mut has_manual = false;
    for resource in &package.resources {
        has_manual |= resource.get(&APPROVE)? == Approve::Manual;
    }
    Ok(has_manual || (!settings.auto_approve && package.get(&APPROVE)? == Approve::Default))
}

pub fn claim_of(package: &Package) -> Result<Claim<'_>> {
    claim::of(package)
}

/// What an approval would be of now. `digest` is that of the package's data.
pub fn subject(package: &Package, digest: Digest) -> Result<String> {
    Ok(if package.get(&REMOVED)? { removal_subject(package) } else { stamp::of(digest) })
}

fn removal_subject(package: &Package) -> String {
    stamp::of(Digester::default().text("removal").text(&package.id).finish())
}

/// Whether it is approved as it is now. `digest` is that of its data.
pub fn holds(package: &Package, digest: Digest) -> Result<bool> {
    Ok(match claim::of(package)? {
        Claim::Nothing => false,
        Claim::Unbound => true,
        Claim::Of(claimed) if stamp::is_version_1(claimed) => {
            package.get(&REMOVED)?
                || Digest::parse(claimed) == Some(package.data_digest_in(DigestVersion::V1))
        }
        Claim::Of(claimed) => claimed == subject(package, digest)?,
    })
}

/// Approves it as it is now.
pub fn approve(package: &mut Package) -> Result<()> {
    grant(package, package.data_digest())
}

fn grant(package: &mut Package, digest: Digest) -> Result<()> {
    let subject = subject(package, digest)?;
    for resource in &mut package.resources {
        if is_state(resource) {
            resource.annotate(&[(EARLIER_APPROVAL, None), (APPROVED_DIGEST, None)])?;
            claim::write(resource, Some(true), Some(&subject))?;
        } else if claim::is_holder(resource) {
            claim::write(resource, Some(true), None)?;
        }
    }
    Ok(())
}

/// Marks it as not approved, and names the `subject` that a claim by hand would approve.
pub fn withhold(package: &mut Package, subject: Option<&str>) -> Result<()> {
    let was_unbound = package.recorded(APPROVED_DATA)?.or(package.recorded(APPROVED_DIGEST)?).is_none()
        && !package.get(&APPROVED)?;
    for resource in &mut package.resources {
        if is_state(resource) {
            resource.annotate(&[(APPROVED_DIGEST, None)])?;
            claim::write(resource, Some(false), subject)?;
        } else if claim::is_holder(resource) {
            // Until the last `Manual` resource has its claim, those of the others stay.
            let stays = was_unbound || (subject.is_some() && claim::on_holder(resource) == subject);
            let claim = resource.explicit(&APPROVED)?.map(|is_claimed| is_claimed && stays);
            claim::write(resource, claim, subject)?;
        }
    }
    Ok(())
}

/// Binds a new claim on a prepared package before it is prepared again, so that the claim does not
/// cover data that nobody has seen.
pub fn bind_claim(package: &mut Package) -> Result<()> {
    if package.get(&PREPARED)? && claim::of(package)? == Claim::Unbound {
        approve(package)?;
    }
    Ok(())
}

pub fn mark_for_removal(package: &mut Package) -> Result<()> {
    if !package.get(&REMOVED)? {
        remember(package, &approved_subjects(package)?)?;
        package.record(&[REMOVED.is(true)])?;
    }
    withhold(package, Some(&removal_subject(package)))
}

/// Takes back a pending removal. An approval that the package has now is one of that removal.
pub fn cancel_removal(package: &mut Package) -> Result<()> {
    package.record(&[(REMOVED.key, None)])?;
    withhold(package, Some(NO_SUBJECT))
}

/// The data that have been approved, by digest and newest first, whatever its data are now.
pub fn approved_subjects(package: &Package) -> Result<Vec<String>> {
    let mut subjects = Vec::new();
    match claim::of(package)? {
        _ if package.get(&REMOVED)? => {}
        Claim::Of(claimed) if !stamp::is_version_1(claimed) => subjects.push(claimed.into()),
        Claim::Of(_) | Claim::Unbound | Claim::Nothing => {}
    }
    subjects.extend(earlier(package)?.map(Into::into));
    Ok(subjects)
}

fn earlier(package: &Package) -> Result<impl Iterator<Item = &str>> {
    Ok(package.recorded(EARLIER_APPROVAL)?.unwrap_or_default().split_whitespace())
}

/// Keeps approvals of other data, so that they hold again if those data come back.
pub fn remember(package: &mut Package, subjects: &[String]) -> Result<()> {
    let mut kept: Vec<&str> = Vec::new();
    for subject in subjects.iter().map(String::as_str).chain(earlier(package)?) {
        if kept.len() < MOST_EARLIER && !kept.contains(&subject) {
            kept.push(subject);
        }
    }
    let text = kept.join(" ");
    package.record(&[(EARLIER_APPROVAL, Some(text.as_str()).filter(|text| !text.is_empty()))])
}

/// What a deployment that is generated anew takes over from the one that it replaces.
pub struct Legacy {
    /// For [`APPROVED_DATA`]. If the same data come out, an approval that was taken back stays so.
    pub subject: String,
    /// For [`remember`].
    pub approved: Vec<String>,
}

impl Legacy {
    pub fn of(predecessor: Option<&Package>, settings: &Settings) -> Result<Self> {
        let mut legacy = Self { subject: NO_SUBJECT.into(), approved: Vec::new() };
        if let Some(predecessor) = predecessor
            && needs_hand(predecessor, settings)?
        {
            legacy.subject = predecessor.recorded(APPROVED_DATA)?.unwrap_or(NO_SUBJECT).into();
            legacy.approved = approved_subjects(predecessor)?;
        }
        Ok(legacy)
    }
}

/// A package that has just been through preparation.
pub struct Outcome<'a> {
    /// Of its data.
    pub digest: Digest,
    pub is_prepared: bool,
    /// Whether it would give its cluster the approved objects that are there already.
    pub changes_nothing: &'a dyn Fn(&Package) -> Result<bool>,
}

/// Grants, binds, restores or withdraws its approval.
pub fn settle(
    package: &mut Package,
    outcome: &Outcome,
    settings: &Settings,
    report: &mut Report,
) -> Result<()> {
    let subject = stamp::of(outcome.digest);
    let has_changed = package.recorded(APPROVED_DATA)? != Some(&subject);
    if !needs_hand(package, settings)? {
        if outcome.is_prepared {
            return grant(package, outcome.digest);
        }
    } else if holds(package, outcome.digest)? {
        return grant(package, outcome.digest);
    } else {
        let mut approved = approved_subjects(package)?;
        // Only a change restores an approval, so that a person can still take one back.
        if has_changed && (outcome.changes_nothing)(package)? {
            approved.insert(0, subject.clone());
        }
        if outcome.is_prepared && approved.contains(&subject) {
            return grant(package, outcome.digest);
        }
        remember(package, &approved)?;
        warn_of_distant_claims(package, &subject, report)?;
    }
    let names_subject = package.recorded(PLACEMENT)?.is_some() || !has_changed;
    withhold(package, Some(subject.as_str()).filter(|_| names_subject))
}

fn warn_of_distant_claims(package: &Package, subject: &str, report: &mut Report) -> Result<()> {
    for holder in package.resources.iter().filter(|resource| claim::is_holder(resource)) {
        if holder.get(&APPROVED)?
            && holder.annotation(APPROVED_DATA)? == Some(subject)
            && claim::on_holder(holder).is_none()
        {
            report.add(holder.warning(format!(
                "this approval does not count, because it was not on the line next to {APPROVED_DATA}, and \
                 so a merge may have brought it from other data; it is there now, so set it again"
            )));
        }
    }
    Ok(())
}

/// Whether a person has approved it, now or in the form that is still on its cluster.
pub fn was_by_hand(package: &Package, settings: &Settings, has_output: bool) -> Result<bool> {
    let is_approved = claim::of(package)? != Claim::Nothing || earlier(package)?.next().is_some();
    Ok(needs_hand(package, settings)? && (is_approved || has_output))
}
