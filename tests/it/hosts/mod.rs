//! The functions under the programs that call them or read their output.

mod api_server;
mod helm;
mod kubernetes;
mod kustomize;
mod porch;

pub use api_server::ApiServer;
