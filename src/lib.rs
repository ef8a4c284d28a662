//! KRM functions that change only the bytes that must change, and the `kweave` command.
//!
//! The product is the binaries. This library's whole API is their entry points: each reads the
//! process's arguments and standard input, writes standard output, and gives the exit code.
//! `ARCHITECTURE.md` is the map of the rest.

#[cfg(feature = "cli")]
mod cli;
mod fleet;
mod function;
mod functions;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "cli")]
mod index;
mod krm;
mod limits;
mod packages;
mod parallel;
mod pipeline;
#[cfg(feature = "cli")]
mod render;
#[cfg(test)]
mod schemas;
mod select;
mod yaml;

use std::process::ExitCode;

use function::BuiltIn;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs `kweave-images`.
pub fn images() -> ExitCode {
    function::main(&BuiltIn::of::<functions::images::Images>())
}

/// Runs `kweave-labels`.
pub fn labels() -> ExitCode {
    function::main(&BuiltIn::of::<functions::labels::Labels>())
}

/// Runs `kweave-metadata`.
pub fn metadata() -> ExitCode {
    function::main(&BuiltIn::of::<functions::metadata::MetadataIndex>())
}

/// Runs `kweave-merge`.
pub fn merge() -> ExitCode {
    function::main(&BuiltIn::of::<functions::merge::Merge>())
}

/// Runs `kweave-place`.
pub fn place() -> ExitCode {
    function::main(&BuiltIn::of::<fleet::Place>())
}

/// Runs `kweave-prepare`.
pub fn prepare() -> ExitCode {
    function::main(&BuiltIn::of::<fleet::Prepare>())
}

/// Runs `kweave-schedule`.
pub fn schedule() -> ExitCode {
    function::main(&BuiltIn::of::<fleet::Schedule>())
}

/// Runs the `kweave` command.
#[cfg(feature = "cli")]
pub fn command() -> ExitCode {
    cli::main()
}
