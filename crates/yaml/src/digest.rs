//! Digests of data. Comments, key order, quoting, aliases and number spellings do not count.
//!
//! Fleets store these digests, so the bytes that are hashed here must never change.

use std::fmt;

use sha2::{Digest as _, Sha256};

use super::{Entry, Node, Scalar};

/// The first 128 bits of a SHA-256.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Digest(u128);

impl Digest {
    pub fn of(node: Node) -> Self {
        Digester::default().node(node).finish()
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).iter().take(16).fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }

    pub fn of_text(text: &str) -> Self {
        Digester::default().text(text).finish()
    }

    /// One digest for many, whatever their order.
    pub fn of_all(digests: impl IntoIterator<Item = Self>) -> Self {
        let mut digests: Vec<_> = digests.into_iter().collect();
        digests.sort_unstable();
        digests.into_iter().fold(&mut Digester::default(), Digester::digest).finish()
    }

    pub fn parse(text: &str) -> Option<Self> {
        u128::from_str_radix(text, 16).ok().map(Self)
    }

    /// The first `digits` hexadecimal digits.
    pub fn short(self, digits: usize) -> String {
        let mut text = self.to_string();
        text.truncate(digits);
        text
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Gathers parts in a form that no other sequence of parts has.
pub struct Digester(Vec<u8>);

impl Default for Digester {
    fn default() -> Self {
        Self(Vec::with_capacity(1000))
    }
}

impl Digester {
    fn tagged(&mut self, tag: u8, bytes: &[u8]) -> &mut Self {
        self.0.push(tag);
        self.0.extend_from_slice(bytes);
        self
    }

    /// 0xff ends the text, because UTF-8 never holds that byte.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.tagged(b's', text.as_bytes()).tagged(0xff, &[])
    }

    pub fn digest(&mut self, digest: Digest) -> &mut Self {
        self.tagged(b'd', &digest.0.to_be_bytes())
    }

    pub(super) fn scalar(&mut self, scalar: Scalar) -> &mut Self {
        match scalar {
            Scalar::Null => self.tagged(b'0', &[]),
            Scalar::Bool(value) => self.tagged(b'b', &[value.into()]),
            Scalar::Integer(value) => self.tagged(b'i', &value.to_be_bytes()),
            Scalar::Float(value) if value.fract() == 0.0 && value.abs() < 1e18 => {
                self.tagged(b'i', &(value as i128).to_be_bytes())
            }
            Scalar::Float(value) => self.tagged(b'f', &value.to_be_bytes()),
            Scalar::String(value) => self.text(value),
        }
    }

    pub fn node(&mut self, node: Node) -> &mut Self {
        match node.scalar() {
            Some(scalar) => self.scalar(scalar),
            None if node.is_sequence() => self.sequence_of(node.items(), Self::node),
            None => self.mapping(node.entries()),
        }
    }

    pub fn mapping<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>) -> &mut Self {
        self.mapping_of(entries.map(|entry| (entry.key, entry.value)).collect(), Self::node)
    }

    /// A mapping whose values `add` adds.
    pub fn mapping_of<T>(
        &mut self,
        mut entries: Vec<(&str, T)>,
        add: fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        entries.sort_by_key(|(key, _)| *key);
        self.tagged(b'{', &[]);
        for (key, value) in entries {
            add(self.text(key), value);
        }
        self.tagged(b'}', &[])
    }

    pub(super) fn sequence_of<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        add: fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        items.into_iter().fold(self.tagged(b'[', &[]), add).tagged(b']', &[])
    }

    pub fn finish(&self) -> Digest {
        Digest::of_bytes(&self.0)
    }
}
