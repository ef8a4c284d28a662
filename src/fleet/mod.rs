//! Fleets: templates placed on sites, prepared, approved and scheduled.
//!
//! A run loads the resources once into a [`Fleet`], works on that, and gives them back.
//! Everything that it must remember is in the resources themselves: `docs/fleet-format.md`.

// Only the command calls `operate`, and what is there for its sake.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod approval;
mod catalog;
mod expressions;
mod functions;
mod gates;
mod id;
mod model;
pub mod operate;
mod package;
mod place;
mod plugins;
mod prepare;
mod reconcile;
pub mod recovery;
mod repeats;
pub mod schedule;
mod stamp;
mod topology;
mod upgrade;

pub use functions::{Place, Prepare, Schedule};
pub use id::parse_id;
pub use model::Fleet;
pub use package::Package;
