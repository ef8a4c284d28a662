//! The vocabulary of merges and fleets, which comes from Nephio's TKO: annotations, kinds, which
//! package a resource belongs to, what metadata that has, and a fleet's settings.
//!
//! This crate is internal to kweave, and its API may change in any release.

pub mod annotations;
pub mod kinds;
mod layout;
pub mod metadata;
mod preparer;
mod settings;

pub use kinds::Kinds;
pub use layout::{Area, Layout, path_of_id};
pub use preparer::{Preparer, is_prepared};
pub use settings::{HelmMode, Infra, Input, Plugin, PluginType, Settings, Ship, SyncTool};
