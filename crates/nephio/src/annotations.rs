//! The annotations that steer merges and fleets, and the values that the typed ones allow.

use sdk::annotations::Typed;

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
/// Its name sorts next to `nephio.org/approved`, so the two stay neighbours when a tool sorts them.
pub const APPROVED_DATA: &str = "nephio.org/approved-data";
pub const USED_APPROVAL: &str = "fn.kweave.dev/used-approval";
pub const EDITED: &str = "fn.kweave.dev/edited";
pub const EDITED_FIELDS: &str = "fn.kweave.dev/edited-fields";
pub const DIVERGED: Typed<bool> = Typed::flag("fn.kweave.dev/diverged");
pub const EARLIER_APPROVAL: &str = "fn.kweave.dev/earlier-approval";
pub const PREPARED_FROM: &str = "fn.kweave.dev/prepared-from";
pub const WAS_PLACEHOLDER: &str = "fn.kweave.dev/placeholder";
pub const REFUSAL: &str = "fn.kweave.dev/refusal";
pub const FAILURE: &str = "fn.kweave.dev/failure";
pub const EXPRESSIONS: &str = "fn.kweave.dev/expressions";
pub const DEPLOYMENT: &str = "fn.kweave.dev/deployment";
pub const AFTER: &str = "fn.kweave.dev/after";
pub const HINTS: &str = "fn.kweave.dev/hints";
pub const SYNC: &str = "fn.kweave.dev/sync";

/// What is recorded on a Deployment resource. No copy of one inherits these.
pub const STATE_ANNOTATIONS: [&str; 17] = [
    PREPARED.key,
    APPROVED.key,
    APPROVED_DATA,
    PLACEMENT,
    AFTER,
    INPUTS_DIGEST,
    PREPARED_DIGEST,
    PREPARED_FROM,
    EARLIER_APPROVAL,
    USED_APPROVAL,
    EDITED,
    EDITED_FIELDS,
    DIVERGED.key,
    REFUSAL,
    FAILURE,
    REMOVED.key,
    DETACH.key,
];

/// Whether this annotation speaks to kweave, and so means nothing to a cluster.
pub fn is_kweaves(key: &str) -> bool {
    key.starts_with("fn.kweave.dev/")
        || [
            METADATA.key,
            PREPARE.key,
            PREPARED.key,
            APPROVE.key,
            APPROVED.key,
            APPROVED_DATA,
            MERGE.key,
            RENAME,
        ]
        .contains(&key)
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
