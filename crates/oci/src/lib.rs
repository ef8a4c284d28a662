//! Speaks to registries through the OCI distribution API, and reads and writes OCI layouts.
//!
//! HTTP, TLS, challenges and credential helpers each come from a crate. The whole OCI clients do not
//! show `Retry-After`, know nothing of `certs.d` or podman's logins, and need an async runtime.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod error;

mod digest;
mod manifest;
mod reference;
mod store;
mod threads;

mod auth;
mod certificates;
mod credentials;
mod http;
mod proxy;
mod session;

mod layout;
mod registries;

mod artifact;
mod copy;

pub use artifact::{Artifact, Published};
pub use copy::{Copied, Progress, Transfer, copy};
pub use digest::Digest;
pub use error::Error;
use error::Result;
pub use http::Options;
pub use layout::Layout;
pub use reference::Reference;
pub use registries::Registries;
pub use session::Access;
pub use store::Store;
pub use threads::map as a_few_at_once;
