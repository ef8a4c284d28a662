//! KRM functions that change only the bytes that must change, and the `kweave` command.
//!
//! The product is the binaries. This library's whole API is their entry points: each reads the
//! process's arguments and standard input, writes standard output, and gives the exit code.
//! `ARCHITECTURE.md` is the map of the rest.

#[cfg(feature = "cli")]
mod cli;
mod fleet_functions;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod registry;
#[cfg(test)]
mod schemas;

pub use registry::*;

/// Runs the `kweave` command.
#[cfg(feature = "cli")]
pub fn command() -> std::process::ExitCode {
    cli::main()
}
