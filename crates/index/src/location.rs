//! Where the database is.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::postgres::Server;

pub enum Location {
    /// The checkout's own SQLite file.
    Private,
    File(PathBuf),
    Server(Box<Server>),
}

impl Location {
    /// From `--db`. No error quotes it, since it may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let (scheme, rest) = text.split_once(':').unwrap_or(("", text));
        Ok(match (scheme.trim_start().to_lowercase().as_str(), rest.strip_prefix("//")) {
            _ if text.is_empty() => Self::Private,
            ("postgres" | "postgresql", Some(rest)) => Self::Server(Box::new(Server::parse(rest)?)),
            ("sqlite", file) if !file.unwrap_or(rest).is_empty() => Self::File(file.unwrap_or(rest).into()),
            // A drive's letter is the only scheme of a path.
            _ if scheme.len() > 1
                || ["password=", "host=", "dbname="].iter().any(|key| text.contains(key)) =>
            {
                bail!(
                    "--db or KWEAVE_DB names no database that kweave knows; \
                 give a file's path, sqlite:PATH, or postgres://USER@HOST:PORT/DATABASE"
                )
            }
            _ => Self::File(text.into()),
        })
    }
}
