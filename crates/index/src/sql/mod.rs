//! Every SQL statement of the index. What differs between the databases is here too.
//!
//! A statement's text is made of constants and placeholders. Data travel as bound parameters.

mod read_only;
mod rows;
mod schema;

use anyhow::Result;
pub use rows::{FleetRows, Scope};
pub use schema::ensure_schema;

use super::connection::{Connection, Dialect, Parameter};
use super::model::{Origin, Pending, put};

/// Rows in one statement.
const BATCH: usize = 250;

#[derive(Clone, Copy)]
pub enum Access {
    /// Sees one state of the database, and can change nothing.
    Read,
    /// Keeps every other writer waiting.
    Write,
    /// Keeps waiting everyone else who would make or upgrade the tables.
    Schema,
}

/// Rolled back unless it is committed.
pub struct Transaction<'c> {
    connection: &'c mut dyn Connection,
    is_open: bool,
}

impl<'c> Transaction<'c> {
    pub fn begin(connection: &'c mut dyn Connection, access: Access) -> Result<Self> {
        let transaction = Self { connection, is_open: true };
        transaction.connection.script(match (transaction.connection.dialect(), access) {
            (Dialect::Sqlite, Access::Read) => "PRAGMA query_only = ON; BEGIN",
            (Dialect::Sqlite, _) => "PRAGMA query_only = OFF; PRAGMA cache_size = -65536; BEGIN IMMEDIATE",
            (Dialect::Postgres, Access::Read) => {
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off"
            }
            (Dialect::Postgres, Access::Write) => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL kweave.indexing = 'on';
                 SET LOCAL lock_timeout = '60s'; LOCK TABLE metadata IN SHARE ROW EXCLUSIVE MODE"
            }
            (Dialect::Postgres, Access::Schema) => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('kweave_schema'))"
            }
        })?;
        Ok(transaction)
    }

    pub fn commit(mut self) -> Result<()> {
        self.connection.script("COMMIT")?;
        self.is_open = false;
        Ok(())
    }

    /// The fleet whose rows were made from the files that have this fingerprint, and the changes
    /// that its next sync would take from them.
    pub fn fleet_with(&mut self, fingerprint: &str) -> Result<Option<(String, Vec<Pending>)>> {
        let sql = "SELECT fleet, pending FROM kweave_fleets WHERE fingerprint = $1";
        let Some([fleet, pending]) = self.column(sql, &[Some(fingerprint)])?.first_chunk().cloned() else {
            return Ok(None);
        };
        Ok(serde_json::from_str(&pending).ok().map(|pending| (fleet, pending)))
    }

    /// Makes those changes, and then forbids any other. The transaction is not to be committed.
    /// Says whether the rows were still those that the changes were noted for.
    pub fn preview(&mut self, fingerprint: &str) -> Result<bool> {
        let Some((fleet, pending)) = self.fleet_with(fingerprint)? else { return Ok(false) };
        let mut rows = self.fleet(&fleet);
        let table = rows.metadata(Origin::Overlay)?;
        let mut changed = table.clone();
        for Pending { key, old, new } in pending {
            if table.get(&key) != old.as_ref() {
                return Ok(false);
            }
            put(&mut changed, &key, new);
        }
        rows.write_metadata(Origin::Overlay, &table, &changed)?;
        let read_only =
            self.choose("PRAGMA query_only = ON", "SET TRANSACTION READ ONLY; SET LOCAL jit = off");
        self.connection.script(read_only)?;
        Ok(true)
    }

    fn choose(&self, sqlite: &'static str, postgres: &'static str) -> &'static str {
        match self.connection.dialect() {
            Dialect::Sqlite => sqlite,
            Dialect::Postgres => postgres,
        }
    }

    /// The values of a query, row by row, without the NULLs.
    fn column(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<String>> {
        Ok(self.connection.rows(sql, parameters)?.into_iter().flatten().flatten().collect())
    }

    /// Runs `statement` over a table `batch` that holds `rows`, some at a time.
    fn for_batches<'p, const WIDTH: usize>(
        &mut self,
        columns: [&str; WIDTH],
        statement: &str,
        rows: impl Iterator<Item = [Parameter<'p>; WIDTH]>,
    ) -> Result<()> {
        let sql_for = |count: usize| {
            let tuples: Vec<_> = (0..count).map(|row| placeholders(row * WIDTH + 1, WIDTH)).collect();
            format!("WITH batch ({}) AS (VALUES ({})) {statement}", columns.join(", "), tuples.join("), ("))
        };
        let rows: Vec<_> = rows.collect();
        let (full, rest) = rows.as_chunks::<BATCH>();
        let sql = sql_for(BATCH);
        for batch in full {
            self.connection.rows(&sql, batch.as_flattened())?;
        }
        if !rest.is_empty() {
            self.connection.rows(&sql_for(rest.len()), rest.as_flattened())?;
        }
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.is_open {
            // If this fails, the end of the connection rolls back.
            _ = self.connection.script("ROLLBACK");
        }
    }
}

fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
