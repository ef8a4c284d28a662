//! How a fleet is stored among its own resources: `docs/fleet-format.md`.
//!
//! [`read`] sorts resources into fleets with typed state, and [`run`] runs the engine on them and
//! writes the result back. Nothing here touches a disk. Each module uses only those before it.
//!
//! This crate is internal to kweave, and its API may change in any release.

pub mod annotations;
mod census;
mod gates;
mod in_memory;
pub mod ledger;

pub mod merges;
pub mod migration;

mod tree;

pub use census::Census;
pub use in_memory::forecast;
pub use tree::{LEAVES_SHIPPED, Tree, put_packages, read, run};
