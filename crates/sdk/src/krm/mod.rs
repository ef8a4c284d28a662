//! The Kubernetes Resource Model: resources, the streams and lists they arrive in, and results.
//!
//! A function sees a `Vec<Resource>` and nothing of where it came from. Paths are relative to the
//! root whichever orchestrator runs, and the orchestrator's own annotations stay with the items
//! that they arrived on.

#[doc(hidden)]
pub mod annotations;
#[doc(hidden)]
mod conflict;
mod data;
#[doc(hidden)]
mod digest;
mod finding;
mod identity;
#[doc(hidden)]
mod kinds;
#[doc(hidden)]
pub mod kustomize;
mod lazy_items;
#[doc(hidden)]
mod manifests;
#[doc(hidden)]
pub mod names;
#[doc(hidden)]
pub mod path;
mod report;
mod resource;
#[doc(hidden)]
mod resource_list;

pub use conflict::Conflict;
pub use finding::{Context, Finding, Result, Severity};
pub use identity::{Identity, Reference};
pub use kinds::Scopes;
pub(crate) use lazy_items::{ItemReader, LazyItems};
pub use manifests::Manifests;
pub use report::Report;
pub use resource::{Resource, is_encrypted};
pub use resource_list::ResourceList;

/// The API version of every kind that kweave defines.
pub const API_VERSION: &str = "fn.kweave.dev/v1alpha1";
/// The group of every kind that kweave defines.
pub const GROUP: &str = "fn.kweave.dev";
/// What is wrong with a file that is named `Kptfile` and holds something else.
pub const NO_KPTFILE: &str = "this is not a Kptfile; give it apiVersion: kpt.dev/v1 and kind: Kptfile";
/// The group of the configs of kpt's function catalog.
pub const CATALOG_GROUP: &str = "fn.kpt.dev";
