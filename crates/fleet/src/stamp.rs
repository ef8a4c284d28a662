//! A digest as a Deployment resource records it. Each names its own version, because a merge can
//! bring lines of both versions into one file.

use yaml::{Digest, DigestVersion};

const PREFIX: &str = "v2-";

pub fn of(digest: Digest) -> String {
    format!("{PREFIX}{digest}")
}

pub fn is_version_1(recorded: &str) -> bool {
    !recorded.starts_with(PREFIX)
}

/// Whether `recorded` is the digest that `digest_in` gives in that record's version.
pub fn matches(recorded: &str, digest_in: impl FnOnce(DigestVersion) -> Digest) -> bool {
    match recorded.strip_prefix(PREFIX) {
        Some(digits) => Digest::parse(digits) == Some(digest_in(DigestVersion::V2)),
        None => Digest::parse(recorded) == Some(digest_in(DigestVersion::V1)),
    }
}
