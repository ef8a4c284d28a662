//! Fleets: templates placed on sites, prepared, approved and scheduled.
//!
//! A run loads the resources once into a [`Fleet`], works on that, and gives them back.
//! Everything that it must remember is in the resources themselves: `docs/fleet-format.md`.

pub mod approval;
mod catalog;
mod expressions;
mod functions;
mod gates;
mod id;
mod model;
mod package;
mod place;
mod plugins;
mod prepare;
mod reconcile;
pub mod schedule;
mod topology;

pub use functions::{Place, Prepare, Schedule};
pub use id::parse_id;
pub use model::Fleet;
pub use package::Package;
