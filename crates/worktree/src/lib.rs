//! A fleet in a directory on disk: what only the command can do for it, and no function can.
//!
//! This crate is internal to kweave, and its API may change in any release.

pub mod placeholders;
pub mod unread;

mod by_site;

pub use by_site::{Rendered, render_by_site};
