//! Copies images whole: every platform, with the same digests, and all that is attached to them.
//!
//! It first finds what the target lacks, then copies the blobs, and last the manifests. So a manifest
//! that is there has all its parts, and a copy that was cut short goes on where it stopped.

mod blobs;
mod missing;

use std::collections::BTreeMap;

use self::missing::{Missing, Search};
use crate::error::persistently;
use crate::manifest::{Descriptor, Manifest};
use crate::reference::{Repository, Version};
use crate::{Digest, Reference, Result, Store, threads};

/// The two references have the same tag and digest.
pub struct Transfer {
    pub from: Reference,
    pub to: Reference,
}

impl Transfer {
    /// Each side gets the tag or digest that only the other has.
    pub fn between(from: Reference, to: Reference) -> Self {
        let (tag, digest) = (to.tag.or(from.tag), from.digest.or(to.digest));
        let from = Reference { repository: from.repository, tag, digest };
        Self { to: Reference { repository: to.repository, ..from.clone() }, from }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Copied {
    Now,
    Earlier,
}

pub enum Progress {
    /// It is known what one more image lacks.
    Examined,
    /// The size of all blobs that may be missing.
    ToCopy(u64),
    /// So many more of those bytes are there.
    Bytes(u64),
}

#[derive(Clone, Copy)]
struct Route<'a> {
    source: &'a dyn Store,
    target: &'a dyn Store,
    on_progress: &'a (dyn Fn(Progress) + Sync),
}

/// The outcome of each transfer, in their order. One that fails does not stop the others.
pub fn copy(
    transfers: &[Transfer],
    source: &dyn Store,
    target: &dyn Store,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Result<Copied>> {
    let route = Route { source, target, on_progress };
    let found = threads::map(transfers, |transfer| {
        let found = persistently(|| Search::new(transfer, route).run());
        on_progress(Progress::Examined);
        found
    });
    let jobs: Vec<_> = transfers.iter().zip(&found).collect();
    let failures = blobs::copy(
        jobs.iter().filter_map(|&(transfer, found)| Some((transfer, &found.as_ref().ok()?.1))),
        route,
    );
    let mut outcomes = threads::map(&jobs, |&(transfer, found)| {
        let (_, missing) = found.as_ref().map_err(Clone::clone)?;
        failures.check(transfer, missing)?;
        persistently(|| put_manifests(&transfer.to.repository, missing, target))
    });

    // These come last, and one at a time for each tag, so that a tag is only taken if nothing else wants it.
    let mut pinned = BTreeMap::<_, Vec<_>>::new();
    for (place, &(Transfer { to, .. }, found)) in jobs.iter().enumerate() {
        if let (Ok(_), Ok((root, _)), Some(_)) = (&outcomes[place], found, &to.digest) {
            pinned.entry((&to.repository, &to.tag)).or_default().push((place, to, root));
        }
    }
    let keep = |&(place, to, root): &(usize, &Reference, &Manifest)| {
        Some((place, persistently(|| target.keep(to, root)).err()?))
    };
    let faults = threads::map(&Vec::from_iter(pinned.into_values()), |same_tag| {
        Vec::from_iter(same_tag.iter().filter_map(keep))
    });
    faults.into_iter().flatten().for_each(|(place, error)| outcomes[place] = Err(error));
    outcomes
}

fn put_manifests(repository: &Repository, missing: &Missing, target: &dyn Store) -> Result<Copied> {
    for (version, manifest) in &missing.manifests {
        target.put_manifest(repository, version, manifest)?;
    }
    let mut has_changed = !missing.manifests.is_empty();
    for (subject, referrers) in &missing.referrers {
        has_changed |= list_referrers(repository, subject, referrers, target)?;
    }
    Ok(if has_changed { Copied::Now } else { Copied::Earlier })
}

/// Adds to the list under the subject's tag, where the target needs one. Says whether that has changed.
fn list_referrers(
    repository: &Repository,
    subject: &Digest,
    referrers: &[Descriptor],
    target: &dyn Store,
) -> Result<bool> {
    if target.referrers(repository, subject)?.is_some() {
        return Ok(false);
    }
    let tag = Version::Tag(subject.as_tag());
    let mut listed = target.manifest(repository, &tag)?.map(|index| index.children).unwrap_or_default();
    let is_new = |referrer: &&Descriptor| listed.iter().all(|other| other.digest != referrer.digest);
    let new: Vec<_> = referrers.iter().filter(is_new).cloned().collect();
    if new.is_empty() {
        return Ok(false);
    }
    listed.extend(new);
    target.put_manifest(repository, &tag, &Manifest::index_of(listed)).map(|()| true)
}
