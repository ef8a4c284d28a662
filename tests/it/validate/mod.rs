//! `kweave validate` and `kweave-validate`: their messages and options, and their verdicts against a real API server's.

mod built;
mod command;
mod function;
mod mutations;
mod oracle;
mod policies;
