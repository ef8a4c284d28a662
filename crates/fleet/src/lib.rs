//! The fleet engine. It turns what people wrote, a [`Fleet`], into what each cluster gets.
//!
//! [`run`] plans the fleet, and then works out one site at a time from that site's inputs and its
//! [`SiteState`], which a [`Store`] supplies. The engine reads no Git history, no clock and no
//! file. Only plugins, pipelines and Helm reach outside, through the host in [`Options`].
//!
//! Each module uses only those that are listed before it.
//!
//! This crate is internal to kweave, and its API may change in any release.

// The vocabulary.
mod file_names;
pub mod hints;
mod id;
mod limits;
pub mod remedy;
pub mod state;

mod package;

pub mod catalog;
pub mod fault;
pub mod objects;
pub mod standing;
pub mod topology;

// What people wrote, and what was generated from it.
pub mod approval_files;
pub mod difference;
pub mod freeze;
pub mod overrides;
pub mod record;

mod model;
mod options;
mod order;
pub mod site;

// The rules.
pub mod approval;
pub mod place;
mod plugins;

pub mod policies;
pub mod prepare;

pub mod follow;
mod helm;
pub mod judge;
mod prune;
pub mod sync;
mod validation;

// The engine.
mod plan;
mod repeats;
pub mod schedule;

mod engine;

pub use engine::{Store, Worked, run};
pub use id::{UNSITED, parse_id, site_of, suggestion, version_order};
pub use model::Fleet;
pub use options::{Options, Steps};
pub use package::{Package, is_bookkeeping, is_state};
pub use plan::Plan;
pub use site::{FleetState, SiteState};
