//! Tests that drive the real binaries, and the real tools that call them.

mod catalog;
mod command;
mod dashboard;
mod fleet;
mod functions;
mod guides;
mod harmless;
mod hosts;
mod index;
mod registry;
mod repository;
mod support;
mod validate;
