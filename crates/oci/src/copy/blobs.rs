//! Copies blobs, each once, however many images share it.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Read;

use super::missing::Missing;
use super::{Progress, Route, Transfer};
use crate::digest::Verifying;
use crate::error::persistently;
use crate::manifest::Descriptor;
use crate::reference::Repository;
use crate::{Digest, Error, Result, threads};

/// One blob, and where it must be.
struct Need<'a> {
    blob: &'a Descriptor,
    /// By the target's repository, the source's.
    repositories: BTreeMap<&'a Repository, &'a Repository>,
}

/// By the blob, and the target's repository that still lacks it.
pub struct Failures<'a>(BTreeMap<(&'a Digest, &'a Repository), Error>);

impl Failures<'_> {
    pub fn check(&self, transfer: &Transfer, missing: &Missing) -> Result<()> {
        let failure =
            missing.blobs.iter().find_map(|blob| self.0.get(&(&blob.digest, &transfer.to.repository)));
        failure.cloned().map_or(Ok(()), Err)
    }
}

pub fn copy<'a>(images: impl Iterator<Item = (&'a Transfer, &'a Missing)>, route: Route) -> Failures<'a> {
    let mut needs = BTreeMap::new();
    for (transfer, missing) in images {
        for blob in &missing.blobs {
            let need =
                needs.entry(&blob.digest).or_insert_with(|| Need { blob, repositories: BTreeMap::new() });
            need.repositories.insert(&transfer.to.repository, &transfer.from.repository);
        }
    }
    // With the largest first, no thread is left with one of them at the end.
    let mut needs: Vec<_> = needs.into_values().collect();
    needs.sort_by_key(|need| Reverse(need.blob.size));
    (route.on_progress)(Progress::ToCopy(
        needs.iter().fold(0, |sum, need| need.blob.size.saturating_add(sum)),
    ));
    Failures(threads::map(&needs, |need| need.meet(route)).into_iter().flatten().collect())
}

impl<'a> Need<'a> {
    fn meet(&self, route: Route) -> Vec<((&'a Digest, &'a Repository), Error)> {
        // However often it is read, the blob counts once.
        let uncounted = Cell::new(self.blob.size);
        let count = |bytes: u64| {
            let bytes = bytes.min(uncounted.get());
            uncounted.set(uncounted.get() - bytes);
            (route.on_progress)(Progress::Bytes(bytes));
        };
        let (mut holder, mut failures) = (None, Vec::new());
        for (&to, &from) in &self.repositories {
            match persistently(|| self.put(from, to, holder.unwrap_or(from), route, &count)) {
                Ok(()) => holder = Some(to),
                Err(error) => failures.push(((&self.blob.digest, to), error)),
            }
        }
        count(self.blob.size);
        failures
    }

    fn put(
        &self,
        from: &Repository,
        to: &Repository,
        holder: &Repository,
        route: Route,
        count: &dyn Fn(u64),
    ) -> Result<()> {
        let (Route { source, target, .. }, Descriptor { digest, size, other_fields, .. }) =
            (route, self.blob);
        if target.has_blob(to, digest)? {
            return Ok(());
        }
        let lacking = || {
            let why = if other_fields.contains_key("urls") {
                ", a layer that its maker serves from elsewhere"
            } else {
                ""
            };
            Error::new(format!("{} has no blob {digest}{why}", source.name_for(from)))
        };
        let open = || {
            let bytes = source.blob(from, digest)?.ok_or_else(lacking)?;
            Ok(Box::new(Verifying::new(bytes, digest, *size, count)) as Box<dyn Read>)
        };
        target.put_blob(to, self.blob, Some(holder), &open)
    }
}
