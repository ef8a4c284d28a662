//! Why a call to Git gave no answer.

use std::process::ExitStatus;
use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    /// Git could not be started, or could not be waited for.
    NotRun(io::Error),
    /// Git ran and failed. `stderr` is its own message, which often says how to mend the fault.
    Failed { subcommand: String, status: ExitStatus, stderr: String },
    /// Git succeeded, but its answer cannot be used. The text says why.
    Unreadable(String),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotRun(error) => write!(out, "cannot run `git`: {error}"),
            Self::Failed { subcommand, status, stderr } if stderr.is_empty() => {
                write!(out, "`git {subcommand}` failed ({status})")
            }
            Self::Failed { subcommand, stderr, .. } => write!(out, "`git {subcommand}` failed: {stderr}"),
            Self::Unreadable(reason) => out.write_str(reason),
        }
    }
}

impl std::error::Error for Error {}
