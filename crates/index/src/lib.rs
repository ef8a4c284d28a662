//! The SQL index: a fleet's packages and metadata in tables, in SQLite or PostgreSQL.
//!
//! - Gathered rows mirror the files, and can be made again at any time.
//! - Out-of-band rows are the user's. One is removed only because someone took a value out of this
//!   checkout's file, on which the two had agreed; `history` tells that from an old branch. The
//!   agreed values are kept in the same database as the rows, so a new checkout or a new database
//!   has none, and removes nothing.
//! - A query commits no change to those rows. It sees the file's changes in a transaction that is
//!   rolled back.
//! - The file is written before the transaction commits. After a crash in between, the file is
//!   merely ahead, and the next merge catches up.
//! - All SQL is in `sql`.
//!
//! This crate is internal to kweave, and its API may change in any release.

mod checkout;
mod connection;
mod contents;
mod fingerprint;
mod history;
mod location;
mod merge;
mod model;
pub mod overlay;
mod postgres;
mod search;
mod sql;
mod sqlite;
mod update;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use yaml::Digest;

pub use self::checkout::Checkout;
use self::connection::Connection;
pub use self::contents::Contents;
pub use self::fingerprint::{Fingerprint, is_indexed};
pub use self::location::Location;
pub use self::model::{Answer, Edits, PackageName, PackageType};
pub use self::search::Search;
use self::sql::{Access, Transaction};
pub use self::update::{Outcome, Purpose};

/// How often a query updates the index before it gives in to other checkouts that rewrite it.
const ATTEMPTS: usize = 5;

pub struct Index {
    connection: Box<dyn Connection>,
    /// For messages. It holds no password.
    name: String,
    root: PathBuf,
    checkout: String,
    /// Whether the database is this checkout's alone.
    is_private: bool,
}

pub enum Question {
    Search(Search),
    Sql(String),
}

impl Index {
    /// Whether any index has been opened from this directory.
    pub fn is_known_in(root: &Path) -> bool {
        Checkout::exists(root)
    }

    /// `root` is the fleet's canonical path.
    pub fn open(root: &Path, location: &Location) -> Result<Self> {
        let checkout = Checkout::open(root)?;
        let file = |file: &Path| {
            (
                file.display().to_string(),
                sqlite::Sqlite::open(file).map(|open| Box::new(open) as Box<dyn Connection>),
            )
        };
        let (name, connection) = match location {
            Location::Private => file(&checkout.database()),
            Location::File(path) => file(path),
            Location::Server(server) => {
                (server.to_string(), postgres::Postgres::connect(server).map(|open| Box::new(open) as _))
            }
        };
        let name = format!("the index {name}");
        let mut connection = connection.with_context(|| name.clone())?;
        sql::ensure_schema(&mut *connection).with_context(|| name.clone())?;

        // A copy of the directory takes its private database along. To any other, it is a new checkout.
        let is_private = match location {
            Location::Private => true,
            Location::File(path) => path.canonicalize().is_ok_and(|path| path == checkout.database()),
            Location::Server(_) => false,
        };
        let checkout = match is_private {
            true => checkout.id,
            false => format!("{}-{}", checkout.id, Digest::of_text(&root.to_string_lossy()).short(12)),
        };
        Ok(Self { connection, name, root: root.into(), checkout, is_private })
    }

    /// `None` unless the rows were made from the files that have this fingerprint.
    pub fn answer_if_current(
        &mut self,
        question: &Question,
        fingerprint: &Fingerprint,
    ) -> Result<Option<Answer>> {
        self.stamp(fingerprint).map_or(Ok(None), |stamp| self.answer_at(question, &stamp))
    }

    /// Brings the rows up to date with `contents`, and answers from those very rows.
    pub fn answer(
        &mut self,
        question: &Question,
        contents: &Contents,
        fingerprint: &Fingerprint,
    ) -> Result<Answer> {
        for _ in 0..ATTEMPTS {
            let stamp = self.update(contents, fingerprint, Purpose::Query)?.commit()?.stamp;
            if let Some(answer) = self.answer_at(question, &stamp)? {
                return Ok(answer);
            }
        }
        bail!("{}: other checkouts keep rewriting the fleet {}; try again", self.name, contents.fleet)
    }

    fn answer_at(&mut self, question: &Question, stamp: &str) -> Result<Option<Answer>> {
        let name = || self.name.clone();
        let mut transaction = Transaction::begin(&mut *self.connection, Access::Read).with_context(name)?;
        let Some((fleet, pending)) = transaction.fleet_with(stamp).with_context(name)? else {
            return Ok(None);
        };
        if !pending.is_empty() {
            drop(transaction);
            transaction = Transaction::begin(&mut *self.connection, Access::Write).with_context(name)?;
            if !transaction.preview(stamp).with_context(name)? {
                return Ok(None);
            }
        }
        let answer = match question {
            Question::Search(search) => search.answer(&mut transaction.fleet(&fleet)).with_context(name),
            Question::Sql(sql) => transaction.answer(sql).map_err(|error| {
                anyhow!("the query failed: {error}; --sql runs one read-only SELECT over packages, metadata and effective_metadata")
            }),
        };
        answer.map(Some)
    }

    /// What the database records of files that have settled.
    fn stamp(&self, fingerprint: &Fingerprint) -> Option<String> {
        fingerprint.0.map(|digest| format!("{} {digest}", self.checkout))
    }
}
