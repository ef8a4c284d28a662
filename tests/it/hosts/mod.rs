//! The functions under the programs that call them or read their output.

mod api_server;
mod controllers;
mod helm;
mod kubernetes;
mod kustomize;
mod porch;

pub use api_server::{ApiServer, READER, READER_TOKEN};
pub use controllers::Controllers;
