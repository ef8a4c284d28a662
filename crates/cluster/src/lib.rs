//! Reads objects from clusters, and says whether they are what was shipped and whether they are ready.
//!
//! [`compare`] asks many clusters once, and [`wait`] follows one. Every request is a GET, and `api` has no
//! way to make another. What comes out is plain data that holds no secret.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod api;
mod drift;
mod health;
mod json;
mod live;
mod secrecy;
mod wait;

pub use self::drift::Difference;
pub use self::health::{Health, Verdict};
pub use self::live::{Answer, Site, compare};
pub use self::wait::{DEFAULT_RUN_ID_LABEL, Outcome, Wait, wait};

/// Runs the work on this thread. A credential plugin that still hangs afterwards is not waited for.
fn block_on<T>(work: impl Future<Output = T>) -> Result<T, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| format!("cannot start to use the network: {error}"))?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(result)
}
