//! The names that content has by its hash, and checking content against them.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256, Sha512};

use crate::{Error, Result};

/// Such as `sha256:` and 64 hexadecimal digits. It is safe as part of a URL or a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self::from_hash("sha256", &Sha256::digest(bytes))
    }

    fn from_hash(algorithm: &str, hash: &[u8]) -> Self {
        Self(hash.iter().fold(format!("{algorithm}:"), |text, byte| format!("{text}{byte:02x}")))
    }

    /// The algorithm, and the hash in hexadecimal.
    pub(crate) fn parts(&self) -> (&str, &str) {
        self.0.split_once(':').unwrap_or_default()
    }

    /// The tag under which a registry without the referrers API lists what refers to this.
    /// cosign's tags add a suffix to it.
    pub(crate) fn as_tag(&self) -> String {
        let (algorithm, hash) = self.parts();
        format!("{algorithm}-{hash:.64}")
    }

    pub(crate) fn names(&self, bytes: &[u8]) -> bool {
        let mut hasher = Hasher::for_(self);
        hasher.update(bytes);
        hasher.finish() == *self
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    /// Stricter than the grammar of references: only the algorithms that the OCI specification registers.
    fn try_from(text: String) -> Result<Self> {
        let is_hash = |hash: &str, length| {
            hash.len() == length && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        match text.split_once(':') {
            Some(("sha256", hash)) if is_hash(hash, 64) => Ok(Self(text)),
            Some(("sha512", hash)) if is_hash(hash, 128) => Ok(Self(text)),
            _ => Err(Error::new("a digest is not valid")),
        }
    }
}

impl std::fmt::Display for Digest {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

enum Hasher {
    Sha256(Sha256),
    Sha512(Sha512),
}

impl Hasher {
    fn for_(digest: &Digest) -> Self {
        if digest.parts().0 == "sha512" { Self::Sha512(Sha512::new()) } else { Self::Sha256(Sha256::new()) }
    }

    fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha256(hasher) => hasher.update(bytes),
            Self::Sha512(hasher) => hasher.update(bytes),
        }
    }

    fn finish(&mut self) -> Digest {
        match self {
            Self::Sha256(hasher) => Digest::from_hash("sha256", &hasher.finalize_reset()),
            Self::Sha512(hasher) => Digest::from_hash("sha512", &hasher.finalize_reset()),
        }
    }
}

/// Gives `size` bytes, and fails in the place of the last of them unless they have the digest.
/// So whoever stores them never has the whole of a wrong blob.
pub struct Verifying<'a> {
    source: Box<dyn Read + 'a>,
    digest: &'a Digest,
    hasher: Hasher,
    left: u64,
    on_bytes: &'a dyn Fn(u64),
}

impl<'a> Verifying<'a> {
    pub fn new(source: Box<dyn Read + 'a>, digest: &'a Digest, size: u64, on_bytes: &'a dyn Fn(u64)) -> Self {
        Self {
            source: Box::new(source.take(size)),
            digest,
            hasher: Hasher::for_(digest),
            left: size,
            on_bytes,
        }
    }
}

impl Read for Verifying<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let count = self.source.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.left -= count as u64;
        (self.on_bytes)(count as u64);
        if count == 0 || (self.left == 0 && self.hasher.finish() != *self.digest) {
            let message = format!("what the source gives for {} does not have that digest", self.digest);
            return Err(io::Error::other(Error::new(message)));
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_or_short_blob_never_arrives_whole() {
        let digest = Digest::of(b"layer");
        let read = |bytes: &'static [u8]| {
            let mut arrived = Vec::new();
            let outcome = Verifying::new(Box::new(bytes), &digest, 5, &|_| ()).read_to_end(&mut arrived);
            (outcome.is_ok(), arrived.len() == 5)
        };
        assert_eq!(
            [read(b"layer"), read(b"later"), read(b"lay")],
            [(true, true), (false, false), (false, false)]
        );
    }
}
