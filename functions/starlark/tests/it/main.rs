//! Tests of the `kweave-starlark` binary.

mod hosts;
mod language;
mod limits;
mod resources;
mod support;
