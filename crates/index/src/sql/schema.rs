//! Makes the tables, and upgrades older ones. A new database goes through every version too, so
//! there is one way to each.

use anyhow::{Result, bail};

use super::{Access, Transaction};
use crate::connection::Connection;

/// The first one leads from version 1 to version 2.
const UPGRADES: [&str; 1] = [include_str!("version_2.sql")];
const VERSION: usize = 1 + UPGRADES.len();

/// Refuses the tables of a newer version. A failure leaves the database as it was.
pub fn ensure_schema(connection: &mut dyn Connection) -> Result<()> {
    if Transaction::begin(connection, Access::Read)?.version()? == Some(VERSION) {
        return Ok(());
    }
    let mut transaction = Transaction::begin(connection, Access::Schema)?;
    match transaction.version()? {
        Some(VERSION) => {}
        Some(old) => {
            // Whoever writes takes this lock first, so taking it first too rules out a deadlock.
            let lock = transaction.choose("", "SET LOCAL lock_timeout = '60s'; LOCK TABLE metadata;");
            if let Err(error) =
                transaction.connection.script(&(lock.to_owned() + &UPGRADES[old - 1..].concat()))
            {
                bail!(
                    "cannot upgrade the tables from version {old} to {VERSION}: {error}; \
                     run `kweave index` once as their owner"
                );
            }
        }
        None => {
            let particular = transaction.choose(include_str!("sqlite.sql"), include_str!("postgres.sql"));
            let first = [include_str!("tables.sql"), particular, "INSERT INTO kweave_schema VALUES (1);"];
            if let Err(error) = transaction.connection.script(&(first.concat() + &UPGRADES.concat())) {
                bail!(
                    "cannot create the tables: {error}; give kweave an empty database or schema that it may write"
                );
            }
        }
    }
    transaction.commit()
}

impl Transaction<'_> {
    /// `None` if there are no tables yet.
    fn version(&mut self) -> Result<Option<usize>> {
        let table = self.choose(
            "SELECT name FROM sqlite_master WHERE name = 'kweave_schema'",
            "SELECT CAST(tablename AS TEXT) FROM pg_tables
             WHERE tablename = 'kweave_schema' AND schemaname = ANY (current_schemas(false))",
        );
        if self.column(table, &[])?.is_empty() {
            return Ok(None);
        }
        let version = self.column("SELECT CAST(max(version) AS TEXT) FROM kweave_schema", &[])?.pop();
        match version.and_then(|version| version.parse().ok()) {
            Some(known @ 1..=VERSION) => Ok(Some(known)),
            Some(newer) if newer > VERSION => bail!(
                "it has schema version {newer}, which is newer than version {VERSION} of this kweave; \
                 upgrade kweave, or name another database with --db"
            ),
            _ => bail!("its table kweave_schema holds no known version; name another database with --db"),
        }
    }
}
