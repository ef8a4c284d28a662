//! Fleets: templates placed on sites, prepared, approved and scheduled.
//!
//! A run loads the resources once into a [`Fleet`], works on that, and gives them back.
//! Everything that it must remember is in the resources themselves: `docs/fleet-format.md`.

// Some of this is there for the sake of `operate`, which only the command has.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod approval;
mod catalog;
mod expressions;
mod failure;
pub mod freeze;
mod functions;
mod gates;
mod hand_edit;
mod id;
mod model;
#[cfg(feature = "cli")]
pub mod operate;
mod package;
mod place;
mod plugins;
mod prepare;
mod reconcile;
pub mod recovery;
mod remedy;
mod repeats;
mod reset;
pub mod schedule;
mod stamp;
mod topology;
mod upgrade;
mod validation;

pub use functions::{Place, Prepare, Schedule, overrides};
pub use id::{UNSITED, parse_id, suggestion};
pub use model::Fleet;
pub use package::Package;
