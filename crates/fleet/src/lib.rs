//! Fleets: templates placed on sites, prepared, approved and scheduled.
//!
//! A run loads the resources once into a [`Fleet`], works on that, and gives them back.
//! Everything that it must remember is in the resources themselves: `docs/fleet-format.md`.
//!
//! This crate is internal to kweave, and its API may change in any release.

pub mod approval;
pub mod catalog;
pub mod failure;
pub mod freeze;
pub mod gates;
mod hand_edit;
pub mod id;
mod limits;
mod model;
mod package;
pub mod place;
mod plugins;
pub mod prepare;
pub mod reconcile;
pub mod recovery;
pub mod remedy;
pub mod repeats;
pub mod reset;
pub mod schedule;
pub mod stamp;
pub mod topology;
mod upgrade;
pub mod validation;

pub use id::{UNSITED, parse_id, suggestion};
pub use model::Fleet;
pub use package::Package;
