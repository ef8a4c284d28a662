//! Finds what a target lacks of one image.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Route, Transfer};
use crate::manifest::{Descriptor, Manifest};
use crate::reference::Version;
use crate::{Digest, Error, Result, threads};

/// cosign keeps signatures, attestations and bills of materials under tags that end in these.
const COSIGN_SUFFIXES: [&str; 3] = ["sig", "att", "sbom"];
/// Of one image. These stop a source whose manifests lead on without end.
const MOST_MANIFESTS: usize = 10_000;
const MOST_LEVELS: usize = 16;

#[derive(Default)]
pub struct Missing {
    pub blobs: Vec<Descriptor>,
    /// Each comes after its children, and before what refers to it.
    pub manifests: Vec<(Version, Manifest)>,
    /// Each subject with all that refers to it at the source, which the target may have to be told.
    pub referrers: Vec<(Digest, Vec<Descriptor>)>,
}

pub struct Search<'a> {
    transfer: &'a Transfer,
    route: Route<'a>,
    visited: AtomicUsize,
    /// Those of the source, if it tells them all.
    tags: OnceLock<Option<Vec<String>>>,
}

impl Missing {
    fn append(&mut self, other: Self) {
        self.blobs.extend(other.blobs);
        self.manifests.extend(other.manifests);
        self.referrers.extend(other.referrers);
    }
}

impl<'a> Search<'a> {
    pub fn new(transfer: &'a Transfer, route: Route<'a>) -> Self {
        Self { transfer, route, visited: AtomicUsize::new(0), tags: OnceLock::new() }
    }

    /// The image's own manifest, and what is missing.
    pub fn run(&self) -> Result<(Manifest, Missing)> {
        let (digest, tag) = match self.transfer.from.version() {
            Version::Digest(digest) => (digest, None),
            tag => (self.resolve(&tag)?.ok_or_else(|| self.lacks("such image or tag"))?, Some(tag)),
        };
        self.visit(&digest, tag, &[])
    }

    fn resolve(&self, tag: &Version) -> Result<Option<Digest>> {
        self.route.source.resolve(&self.transfer.from.repository, tag)
    }

    fn lacks(&self, what: &str) -> Error {
        Error::new(format!("{} has no {what}", self.route.source.name_for(&self.transfer.from.repository)))
    }

    /// `above` are the manifests that have led here. The manifest is to have `tag`.
    fn visit(&self, digest: &Digest, tag: Option<Version>, above: &[&Digest]) -> Result<(Manifest, Missing)> {
        if self.visited.fetch_add(1, Relaxed) > MOST_MANIFESTS || above.len() > MOST_LEVELS {
            return Err(Error::new(format!(
                "it has over {MOST_MANIFESTS} manifests, or over {MOST_LEVELS} levels of them"
            )));
        }
        let (Route { source, target, .. }, Transfer { from, to }) = (self.route, self.transfer);
        let by_digest = Version::Digest(digest.clone());
        // What the target has is read from there, since some sources count each manifest against a limit.
        let (manifest, is_there) = match target.manifest(&to.repository, &by_digest)? {
            Some(manifest) => (manifest, true),
            None => {
                let manifest = source.manifest(&from.repository, &by_digest)?;
                (manifest.ok_or_else(|| self.lacks(&format!("manifest {digest}")))?, false)
            }
        };
        let above = [above, &[digest]].concat();
        let mut missing = self.visit_all(&manifest.children, &above)?;
        if !is_there {
            missing.blobs.extend(manifest.blobs.iter().cloned());
        }
        let is_done = match &tag {
            Some(tag) if is_there => target.resolve(&to.repository, tag)?.as_ref() == Some(digest),
            _ => is_there,
        };
        if !is_done {
            missing.manifests.push((tag.unwrap_or(by_digest), manifest.clone()));
        }
        missing.append(self.attachments(digest, is_there, &above)?);
        Ok((manifest, missing))
    }

    fn visit_all(&self, manifests: &[Descriptor], above: &[&Digest]) -> Result<Missing> {
        // An index that refers to an image may also list it.
        let digests: Vec<_> =
            manifests.iter().map(|entry| &entry.digest).filter(|digest| !above.contains(digest)).collect();
        let visit = |digest: &&Digest| self.visit(digest, None, above);
        // Only the first level runs side by side, so that the requests at once stay few.
        let found = if above.len() == 1 {
            threads::map(&digests, visit)
        } else {
            digests.iter().map(visit).collect()
        };
        let mut missing = Missing::default();
        found.into_iter().try_for_each(|found| found.map(|(_, more)| missing.append(more)))?;
        Ok(missing)
    }

    /// `None` unless the source lists all its tags. A cache may list only some, so the image's own must be among them.
    fn listed_tags(&self) -> Option<&Vec<String>> {
        let (own, repository) = (&self.transfer.from.tag, &self.transfer.from.repository);
        let has_own = |tags: &Vec<String>| own.as_ref().is_some_and(|own| tags.contains(own));
        self.tags.get_or_init(|| self.route.source.tags(repository).filter(has_own)).as_ref()
    }

    /// Signatures and the like. They are sought even for an image that is there, since they may be newer.
    fn attachments(&self, subject: &Digest, is_there: bool, above: &[&Digest]) -> Result<Missing> {
        let (source, repository) = (self.route.source, &self.transfer.from.repository);
        // A repeated copy has little else to do, so one list takes the place of four questions for each manifest.
        let listed = if is_there { self.listed_tags() } else { None };
        let may_exist = |tag: &String| listed.is_none_or(|listed| listed.contains(tag));
        let referrers = match source.referrers(repository, subject)? {
            Some(referrers) => referrers,
            None if !may_exist(&subject.as_tag()) => Vec::new(),
            None => source
                .manifest(repository, &Version::Tag(subject.as_tag()))?
                .map(|index| index.children)
                .unwrap_or_default(),
        };
        let mut missing = self.visit_all(&referrers, above)?;
        if !referrers.is_empty() {
            missing.referrers.push((subject.clone(), referrers));
        }
        let tags = COSIGN_SUFFIXES.map(|suffix| format!("{}.{suffix}", subject.as_tag()));
        for tag in tags.into_iter().filter(may_exist).map(Version::Tag) {
            if let Some(digest) = self.resolve(&tag)?.filter(|digest| !above.contains(&digest)) {
                missing.append(self.visit(&digest, Some(tag), above)?.1);
            }
        }
        Ok(missing)
    }
}
