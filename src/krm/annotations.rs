//! The annotations that kweave reads and writes, and the values that the typed ones allow.

pub const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
pub const PATH: &str = "internal.config.kubernetes.io/path";
pub const INDEX: &str = "internal.config.kubernetes.io/index";
pub const ID: &str = "internal.config.kubernetes.io/id";
pub const PACKAGE_PATH: &str = "internal.config.kubernetes.io/package-path";
pub const LEGACY_PATH: &str = "config.kubernetes.io/path";
pub const LEGACY_INDEX: &str = "config.kubernetes.io/index";
pub const LEGACY_ID: &str = "config.k8s.io/id";

pub const METADATA: Typed<When> = Typed::new("nephio.org/metadata", When::VALUES);
pub const PREPARE: Typed<When> = Typed::new("nephio.org/prepare", When::VALUES);
pub const PREPARED: Typed<bool> = Typed::flag("nephio.org/prepared");
pub const APPROVE: Typed<Approve> = Typed::new(
    "nephio.org/approve",
    &[("Default", Approve::Default), ("Auto", Approve::Auto), ("Manual", Approve::Manual)],
);
pub const APPROVED: Typed<bool> = Typed::flag("nephio.org/approved");
pub const MERGE: Typed<Strategy> =
    Typed::new("nephio.org/merge", &[("Replace", Strategy::Replace), ("Override", Strategy::Override)]);
pub const MERGE_LISTS: Typed<Lists> =
    Typed::new("fn.kweave.dev/merge-lists", &[("Replace", Lists::Replace), ("ByKey", Lists::ByKey)]);
pub const RENAME: &str = "nephio.org/rename";

pub const EXPAND: Typed<bool> = Typed::flag("fn.kweave.dev/expand");
pub const APPLY: Typed<bool> = Typed::flag("fn.kweave.dev/apply");
pub const DETACH: Typed<bool> = Typed::flag("fn.kweave.dev/detach");
pub const REMOVED: Typed<bool> = Typed::flag("fn.kweave.dev/removed");

// What kweave records in a fleet. `docs/fleet-format.md` describes each.
pub const PLACEMENT: &str = "fn.kweave.dev/placement";
pub const INPUTS_DIGEST: &str = "fn.kweave.dev/inputs-digest";
pub const PREPARED_DIGEST: &str = "fn.kweave.dev/prepared-digest";
pub const APPROVED_DIGEST: &str = "fn.kweave.dev/approved-digest";
pub const EARLIER_APPROVAL: &str = "fn.kweave.dev/earlier-approval";
pub const PREPARED_FROM: &str = "fn.kweave.dev/prepared-from";
pub const WAS_PLACEHOLDER: &str = "fn.kweave.dev/placeholder";
pub const REFUSAL: &str = "fn.kweave.dev/refusal";
pub const EXPRESSIONS: &str = "fn.kweave.dev/expressions";
pub const DEPLOYMENT: &str = "fn.kweave.dev/deployment";

/// Whether kpt, kustomize or Porch adds this annotation on the way in and removes it afterwards.
pub fn is_orchestrators(key: &str) -> bool {
    key.starts_with("internal.config.kubernetes.io/")
        || key.starts_with("internal.config.k8s.io/")
        || matches!(key, LEGACY_PATH | LEGACY_INDEX | LEGACY_ID | "kustomize.config.k8s.io/id")
}

/// Whether this annotation speaks to kweave, and so means nothing to a cluster.
pub fn is_kweaves(key: &str) -> bool {
    key.starts_with("fn.kweave.dev/")
        || [METADATA.key, PREPARE.key, PREPARED.key, APPROVE.key, APPROVED.key, MERGE.key, RENAME]
            .contains(&key)
}

/// An annotation with a fixed set of values. The first is its default.
pub struct Typed<T: 'static> {
    pub key: &'static str,
    values: &'static [(&'static str, T)],
}

impl Typed<bool> {
    const fn flag(key: &'static str) -> Self {
        Self::new(key, &[("false", false), ("true", true)])
    }
}

impl<T: Copy + PartialEq> Typed<T> {
    const fn new(key: &'static str, values: &'static [(&'static str, T)]) -> Self {
        Self { key, values }
    }

    pub fn default(&self) -> T {
        self.values[0].1
    }

    pub fn parse(&self, text: &str) -> Option<T> {
        self.values.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, value)| *value)
    }

    pub fn allowed(&self) -> String {
        self.values.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }

    /// The edit that gives the annotation this value, for `Resource::annotated`.
    pub fn is(&self, value: T) -> (&'static str, Option<&'static str>) {
        (self.key, self.values.iter().find(|(_, known)| *known == value).map(|(name, _)| *name))
    }
}

/// Where a resource gives metadata, or is prepared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Here,
    Postpone,
    Never,
}

impl When {
    const VALUES: &[(&str, Self)] =
        &[("Here", Self::Here), ("Postpone", Self::Postpone), ("Never", Self::Never)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approve {
    Default,
    Auto,
    Manual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    Replace,
    Override,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lists {
    Replace,
    ByKey,
}
