//! KRM functions that change only the bytes that must change, and the `kweave` command.
//!
//! The product is the binaries. This library's whole API is their entry points: each reads the
//! process's arguments and standard input, writes standard output, and gives the exit code.
//! `ARCHITECTURE.md` is the map of the rest.

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod dashboard;
#[cfg(feature = "cli")]
mod diff;
#[cfg(feature = "cli")]
mod directory;
mod fleet;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "cli")]
mod index;
mod limits;
mod pipeline;
mod registry;
#[cfg(feature = "cli")]
mod repository;
#[cfg(test)]
mod schemas;

pub use registry::*;

/// Runs the `kweave` command.
#[cfg(feature = "cli")]
pub fn command() -> std::process::ExitCode {
    cli::main()
}
