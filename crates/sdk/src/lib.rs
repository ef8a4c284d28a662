#![doc = include_str!("../README.md")]
#![deny(missing_docs)]

mod function;
mod krm;
pub mod testing;

pub use function::{About, Config, Configure, Function, Pairs, Resources, main, schema_of};
pub use krm::{Context, Finding, Identity, Report, Resource, Result, Severity};
#[doc(inline)]
pub use yaml::{Change, Entry, Node, Step, Value};

// What follows is for kweave's other crates. Like all that the documentation hides, it may change in any release.

#[doc(hidden)]
pub mod quantity;
#[doc(hidden)]
pub mod secrets;
#[doc(hidden)]
pub mod select;
#[doc(hidden)]
pub mod string_map;
#[doc(hidden)]
pub mod typing;

#[doc(hidden)]
pub use function::{
    Arguments, BuiltIn, Exec, Filter, Flag, Host, Lists, Spared, main_of, read_file, schema_of_kind,
};
#[doc(hidden)]
pub use krm::{
    API_VERSION, CATALOG_GROUP, Conflict, GROUP, Manifests, NO_KPTFILE, Reference, ResourceList, Scopes,
    annotations, is_encrypted, kustomize, names, path,
};
