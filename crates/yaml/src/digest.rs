//! Digests of data. Comments, key order, aliases and harmless quoting do not count.
//!
//! Fleets store these digests, so the bytes that a version hashes must never change.

use std::fmt;

use sha2::{Digest as _, Sha256};

use super::scalar::is_ambiguous;
use super::tree::Form;
use super::{Entry, Node, Scalar};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DigestVersion {
    /// Sees values as Kubernetes reads them, so `1.2` is `1.20` and `on` is `true`.
    V1,
    /// Also sees every spelling and tag that some reader of YAML could take for another value.
    /// Data without any have the same digest as in version 1.
    #[default]
    V2,
}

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
pub struct Digester {
    bytes: Vec<u8>,
    version: DigestVersion,
}

impl Default for Digester {
    fn default() -> Self {
        Self::new(DigestVersion::default())
    }
}

impl Digester {
    pub fn new(version: DigestVersion) -> Self {
        Self { bytes: Vec::with_capacity(1000), version }
    }

    fn tagged(&mut self, tag: u8, bytes: &[u8]) -> &mut Self {
        self.bytes.push(tag);
        self.bytes.extend_from_slice(bytes);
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

    /// A scalar that is written as `text`, without quotes.
    pub(super) fn plain(&mut self, text: &str) -> &mut Self {
        let scalar = Scalar::of_plain(text);
        if self.version == DigestVersion::V2 && !is_usual_spelling(text, scalar) {
            self.tagged(b'p', &[]).text(text);
        }
        self.scalar(scalar)
    }

    pub fn node(&mut self, node: Node) -> &mut Self {
        let tag = node.tree.tag(node.id);
        if self.version == DigestVersion::V2
            && let Some(tag) = tag.filter(|tag| !is_implied(tag, node))
        {
            self.tagged(b'!', &[]).text(tag);
        }
        if tag.is_none() && node.form() == Form::Plain {
            return self.plain(node.tree.scalar_text(node.id));
        }
        match node.scalar() {
            Some(scalar @ Scalar::String(_)) => self.scalar(scalar),
            Some(_) => self.plain(node.tree.scalar_text(node.id)),
            None if node.is_sequence() => self.sequence_of(node.items(), Self::node),
            None => self.mapping(node.entries()),
        }
    }

    pub fn mapping<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>) -> &mut Self {
        self.mapping_of(
            entries.map(|entry| (entry.key, (entry.key_node, entry.value))).collect(),
            Self::entry,
        )
    }

    /// `80` and `"80"` are different keys to most readers.
    fn entry(&mut self, (key, value): (Node, Node)) -> &mut Self {
        if self.version == DigestVersion::V2
            && key.form() == Form::Plain
            && could_be_another_type(key.tree.scalar_text(key.id))
        {
            self.tagged(b'k', &[]);
        }
        self.node(value)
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
        Digest::of_bytes(&self.bytes)
    }
}

/// Whether every reader takes `text` for `scalar`, and would write it that way again.
fn is_usual_spelling(text: &str, scalar: Scalar) -> bool {
    match scalar {
        Scalar::Null => true,
        Scalar::Bool(_) => matches!(text, "true" | "false"),
        Scalar::Integer(_) => {
            let digits = text.strip_prefix('-').unwrap_or(text);
            text == "0" || (!digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit()))
        }
        Scalar::Float(value) => value.fract() != 0.0 && text == value.to_string(),
        Scalar::String(_) => !could_be_another_type(text),
    }
}

/// Nearly all text is ruled out by its first byte or its length.
fn could_be_another_type(text: &str) -> bool {
    let is_candidate = match text.as_bytes().first() {
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => true,
        Some(first) => text.len() <= 5 && b"ynotf".contains(&first.to_ascii_lowercase()),
        None => false,
    };
    is_candidate && is_ambiguous(text)
}

/// Whether the tag only says what the node would be without it, or what quotes would say.
fn is_implied(tag: &str, node: Node) -> bool {
    match node.scalar() {
        Some(Scalar::String(_)) => tag == "!!str",
        Some(Scalar::Null) => tag == "!!null",
        Some(Scalar::Bool(_)) => tag == "!!bool",
        Some(Scalar::Integer(_)) => tag == "!!int",
        Some(Scalar::Float(_)) => tag == "!!float",
        None => matches!(tag, "!!map" | "!!seq"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stream;

    fn digest(text: &str, version: DigestVersion) -> Digest {
        let stream = Stream::parse(text.into()).ok().unwrap();
        Digester::new(version).node(stream.documents[0].root()).finish()
    }

    #[test]
    fn version_2_sees_what_version_1_cannot() {
        for (first, second) in [
            ("a: 1.2", "a: 1.20"),
            ("a: 1", "a: 1.0"),
            ("a: on", "a: true"),
            ("a: 0644", "a: 420"),
            ("a: 2024-01-02", "a: '2024-01-02'"),
            ("a: 12:30", "a: '12:30'"),
            ("a: b", "a: !secret b"),
            ("a: [b]", "a: !set [b]"),
            ("a: 123456789012345678901234567890", "a: 123456789012345678901234567891"),
            ("a: 0.12345678901234567890", "a: 0.12345678901234567891"),
            ("on: a", "'on': a"),
        ] {
            assert_eq!(digest(first, DigestVersion::V1), digest(second, DigestVersion::V1), "{first}");
            assert_ne!(digest(first, DigestVersion::V2), digest(second, DigestVersion::V2), "{first}");
        }
    }

    #[test]
    fn usual_spellings_have_one_digest_in_both_versions() {
        let expected = digest("{a: [text, 1.2.3, -5, 0, 1.5, true, null], b: '1'}", DigestVersion::V1);
        let respelt = "b: !!str 1 # one\n'a': [\"text\", '1.2.3', -5, 0, 1.5, true, ~]";
        assert_eq!(digest(respelt, DigestVersion::V2), expected);
    }
}
