//! What a function tells the walker about the fields that it edits.

use yaml::Step;

use super::workloads;

pub struct FieldRules {
    /// The list of a resourceSelector's entry that names these fields.
    pub list: PathList,
    /// `.*` selects each field whose path ends in these keys. The first is in lower case.
    pub everywhere: &'static [&'static str],
    /// Says of such a path that it only looks like one of these fields.
    pub is_lookalike: fn(&[Step]) -> bool,
    pub target: Target,
    /// What is selected without a resourceSelector. The most specific kind counts.
    pub allowed: &'static [KindPaths],
    /// What only a path at or below it selects.
    pub denied: &'static [KindPaths],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathList {
    Image,
    Labels,
    Annotations,
}

/// What a selected field holds, which decides what the visitor is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// A mapping that is edited whole. It is shown even if it is missing, as long as its parent exists.
    Mapping,
    /// A value, or a list of them. The fields near any mention of [`FieldRules::everywhere`] are
    /// shown too, as unselected, so that the function can warn of what it may not change.
    Values,
}

pub struct KindPaths {
    /// As a resourceSelector's `groupKind`.
    pub kinds: &'static [&'static str],
    pub paths: &'static [&'static str],
}

/// A schema describes fields and holds none, so `.*` does not look below these keys.
pub(super) const SCHEMA_KEYS: [&str; 2] = ["openAPIV3Schema", "openAPISchema"];

impl FieldRules {
    /// For a mapping in the metadata of workloads and of their templates: `["metadata", KEY]`.
    pub const fn in_metadata(list: PathList, everywhere: &'static [&'static str; 2]) -> Self {
        const ALLOWED: &[KindPaths] = &[
            KindPaths { kinds: workloads::COMMON, paths: &[".*"] },
            KindPaths { kinds: workloads::CONFLUENT, paths: &[".*"] },
        ];
        let (target, denied) = (Target::Mapping, workloads::IMMUTABLE);
        Self { list, everywhere, is_lookalike: is_not_metadata, target, allowed: ALLOWED, denied }
    }
}

/// A `metadata` among a schema's properties, or in a selection by metadata, is not an object's.
fn is_not_metadata(path: &[Step]) -> bool {
    matches!(path, [.., Step::Key("properties" | "select"), _metadata, _])
}

/// Whether a path leads to a selector.
pub fn is_selector(path: &[Step]) -> bool {
    matches!(path.last(), Some(Step::Key(key)) if matches!(*key, "selector" | "matchLabels") || key.ends_with("Selector"))
}

/// Whether a path leads to labels or a selector, where a key called `image` holds no image.
pub fn holds_labels(path: &[Step]) -> bool {
    path.last() == Some(&Step::Key("labels")) || is_selector(path)
}

/// `word` is of lower-case letters, and is found in any case.
#[inline]
pub fn contains_word(text: &str, word: &str) -> bool {
    let word = word.as_bytes();
    let Some(&first) = word.first() else { return true };
    text.as_bytes()
        .windows(word.len())
        .any(|window| window[0] | 0x20 == first && window.eq_ignore_ascii_case(word))
}
