//! What registries and layouts have in common.

use std::io::Read;

use crate::manifest::{Descriptor, Manifest};
use crate::reference::{Repository, Version};
use crate::{Digest, Reference, Result};

/// Gives a blob's bytes from the start, as often as it is called.
pub type Opener<'a> = &'a dyn Fn() -> Result<Box<dyn Read + 'a>>;

/// A place that holds images. `None` always means that it does not have what is asked for.
pub trait Store: Sync {
    /// What messages call the place where it keeps this repository.
    fn name_for(&self, repository: &Repository) -> String;

    fn resolve(&self, repository: &Repository, version: &Version) -> Result<Option<Digest>>;

    fn manifest(&self, repository: &Repository, version: &Version) -> Result<Option<Manifest>>;

    /// The manifests whose subject is `subject`. `None` if it keeps no such lists by itself, and then
    /// they are kept under `Digest::as_tag`.
    fn referrers(&self, repository: &Repository, subject: &Digest) -> Result<Option<Vec<Descriptor>>>;

    /// All tags of a repository, if one answer can tell them.
    fn tags(&self, _: &Repository) -> Option<Vec<String>> {
        None
    }

    fn has_blob(&self, repository: &Repository, digest: &Digest) -> Result<bool>;

    fn blob(&self, repository: &Repository, digest: &Digest) -> Result<Option<Box<dyn Read + '_>>>;

    /// `holder` is another repository that is known to have the blob, from which a registry may take it.
    fn put_blob(
        &self,
        repository: &Repository,
        blob: &Descriptor,
        holder: Option<&Repository>,
        open: Opener,
    ) -> Result<()>;

    /// All that the manifest points to is there already.
    fn put_manifest(&self, repository: &Repository, version: &Version, manifest: &Manifest) -> Result<()>;

    /// Keeps a manifest that is there, and is used by its digest, from being collected as garbage.
    fn keep(&self, pinned: &Reference, manifest: &Manifest) -> Result<()>;
}
