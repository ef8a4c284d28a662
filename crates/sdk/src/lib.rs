//! What a KRM function is written on: resources, results, field paths, and the runner.
//!
//! A function implements [`Function`]. It reads its [`Config`], works on [`Resources`], and says what
//! it found in a [`Report`]. `functions/annotations` is a whole example.
//!
//! This crate knows no fleet and no function by name, and sets nothing for the whole process. It is
//! internal to kweave, and its API may change in any release.

mod function;
mod krm;
pub mod quantity;
pub mod secrets;
pub mod select;
pub mod string_map;
pub mod typing;

pub use function::{
    Arguments, BuiltIn, Config, Exec, Flag, Function, Host, Pairs, Resources, main, read_file, schema_of,
};
pub use krm::{
    API_VERSION, CATALOG_GROUP, Conflict, Context, Finding, GROUP, Identity, Manifests, NO_KPTFILE,
    Reference, Report, Resource, ResourceList, Result, Scopes, Severity, annotations, is_encrypted,
    kustomize, names, path,
};
