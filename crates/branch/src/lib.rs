//! A fleet whose generated half lives on a shipped branch, which only kweave writes: `docs/shipping.md`.
//!
//! This is the engine's second store. It keeps each site's objects and a small record, and generates
//! the deployments anew whenever it works a site out. Each module uses only those before it.
//!
//! This crate is internal to kweave, and its API may change in any release.

// What is stored.
mod commit;
mod format;

mod branch;
mod stored;

// Working a fleet out.
mod inputs;
mod message;
mod programs;
mod remembered;
mod rollback;

mod work;

// What commands ask for.
pub mod approvals;
pub mod history;
mod overwrite;
mod remote;
mod source;
pub mod start;
pub mod view;

mod ship;

pub use branch::Branch;
pub use message::{Change, ImageChange};
pub use ship::{Plan, Shipment, Shipper, Summary};
pub use source::SourceCheck;
pub use stored::Stored;
pub use work::Wanted;
