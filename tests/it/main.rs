//! Tests that drive the real binaries, and the real tools that call them.

mod command;
mod fleet;
mod functions;
mod hosts;
mod index;
mod support;
