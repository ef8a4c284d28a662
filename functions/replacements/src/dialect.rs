//! How kweave's function and the versions of the kpt catalog's `apply-replacements` differ.

pub struct Dialect {
    /// How `select` and `reject` compare names.
    pub(crate) selectors: Matching,
    /// How `[key=value]` compares values in a target's path.
    pub(crate) items: Matching,
    /// Whether a target's path takes every item that matches, and knows `*`. Otherwise the first.
    pub(crate) fans_out: bool,
    /// Whether a source's path may match several items, of which the first then counts.
    pub(crate) takes_first_source: bool,
    /// Whether a `reject` entry's names and its label selectors each reject by themselves.
    pub(crate) rejects_by_either_part: bool,
    pub(crate) replaced_type: Typing,
    pub(crate) created_type: Typing,
    /// Whether a prefix that is there is added again, if an earlier replacement has set the whole field.
    pub(crate) repeats_parts_of_new_values: bool,
    /// Whether the colon before a registry's port is told from the one before an image's tag.
    pub(crate) knows_ports: bool,
    /// Whether `{}` and `[]` are values. Otherwise a source that holds one counts as missing.
    pub(crate) copies_empty_collections: bool,
    pub(crate) enters_strings: bool,
    /// Whether `create` makes a mapping or a list of a null on its way.
    pub(crate) creates_below_null: bool,
    pub(crate) skips_missing_fields: bool,
    pub(crate) knows_source_value: bool,
    pub(crate) ignores_unknown_fields: bool,
    /// Of a target that selects nothing, and of a source that changes after it is read.
    pub(crate) warns: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Matching {
    Exact,
    /// The same text, or a regular expression that matches all of it.
    Whole,
    /// A regular expression that matches any part.
    Anywhere,
}

/// Where a written scalar gets its type from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Typing {
    Target,
    Source,
    /// The source, unless Kubernetes takes only a string there.
    SourceIfValid,
    /// What the text would be without quotes.
    Text,
}

pub static KWEAVE: Dialect = Dialect {
    selectors: Matching::Whole,
    items: Matching::Whole,
    fans_out: true,
    takes_first_source: false,
    rejects_by_either_part: false,
    replaced_type: Typing::Target,
    created_type: Typing::SourceIfValid,
    repeats_parts_of_new_values: false,
    knows_ports: true,
    copies_empty_collections: true,
    enters_strings: true,
    creates_below_null: true,
    skips_missing_fields: false,
    knows_source_value: true,
    ignores_unknown_fields: false,
    warns: true,
};

/// Built on kustomize's API 0.10.1.
pub static CATALOG_V0_1_1: Dialect = Dialect {
    items: Matching::Exact,
    fans_out: false,
    replaced_type: Typing::Source,
    created_type: Typing::Source,
    skips_missing_fields: true,
    ..CATALOG_V0_1_2
};

/// Built on kustomize's API 0.19.0.
pub static CATALOG_V0_1_2: Dialect = Dialect {
    selectors: Matching::Exact,
    items: Matching::Anywhere,
    fans_out: true,
    takes_first_source: true,
    rejects_by_either_part: true,
    replaced_type: Typing::Target,
    created_type: Typing::Text,
    repeats_parts_of_new_values: true,
    knows_ports: false,
    copies_empty_collections: false,
    enters_strings: false,
    creates_below_null: false,
    skips_missing_fields: false,
    knows_source_value: false,
    ignores_unknown_fields: true,
    warns: false,
};
