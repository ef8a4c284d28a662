//! The dashboard: one HTML file with a fleet's data, and the script and styles that draw them.
//!
//! `gather` asks `fleet::operate` what `status`, `rollout`, `review` and `why` ask, and puts the
//! answers into the compact form of `data`. `html` joins that with the sources in `page/`. Nothing
//! here or in the page decides anything about the fleet.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod changes;
mod data;
mod gather;
mod html;
mod table;
mod traits;

pub use data::{Commit, Event, Live, LiveObject, Source};
pub use gather::gather;
pub use html::html;
