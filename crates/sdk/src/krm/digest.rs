//! Digests of a resource's data, which are the same under every orchestrator.

use yaml::{Change, Digest, DigestVersion, Digester, Preview};

use super::{Resource, annotations};

impl Resource {
    pub fn digest(&self) -> Digest {
        self.digest_without(|_| false)
    }

    /// Like [`Resource::digest`], and blind to some more annotations.
    pub fn digest_without(&self, is_ignored: impl Fn(&str) -> bool) -> Digest {
        self.digest_in(DigestVersion::default(), is_ignored)
    }

    /// Like [`Resource::digest_without`], for comparing with a digest that was stored.
    pub fn digest_in(&self, version: DigestVersion, is_ignored: impl Fn(&str) -> bool) -> Digest {
        digest_of(Preview::Node(self.root()), version, is_ignored)
    }

    /// The digest, in version 1, that it would have after `change`.
    pub fn digest_after(&self, change: &Change) -> Digest {
        digest_of(Preview::Changed(Some(self.root()), change), DigestVersion::V1, |_| false)
    }
}

/// kpt drops an empty `annotations`, and an empty `metadata` with it, so neither counts.
fn digest_of(root: Preview, version: DigestVersion, is_ignored: impl Fn(&str) -> bool) -> Digest {
    let mut fields = root.entries();
    let mut metadata = take_entries(&mut fields, "metadata");
    let mut annotations = take_entries(&mut metadata, "annotations");
    annotations.retain(|(key, _)| !annotations::is_orchestrators(key) && !is_ignored(key));
    let mut digester = Digester::new(version);
    for entries in [fields, metadata, annotations] {
        digester.mapping_of(entries, Digester::preview);
    }
    digester.finish()
}

/// Takes the mapping under `key` out of `entries`, and gives its own.
fn take_entries<'a>(entries: &mut Vec<(&'a str, Preview<'a>)>, key: &str) -> Vec<(&'a str, Preview<'a>)> {
    entries.extract_if(.., |(name, _)| *name == key).flat_map(|(_, value)| value.entries()).collect()
}
