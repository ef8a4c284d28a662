//! Every SQL statement of the index. What differs between the databases is here too.
//!
//! A statement's text is made of constants and placeholders. Data travel as bound parameters.

mod read_only;
mod rows;

use anyhow::{Result, bail};
pub use rows::{FleetRows, Scope};

use super::connection::{Connection, Dialect, Parameter};

const SCHEMA_VERSION: u64 = 1;
/// Rows in one statement.
const BATCH: usize = 250;

#[derive(Clone, Copy)]
pub enum Access {
    /// Sees one state of the database, and can change nothing.
    Read,
    /// Keeps every other writer waiting.
    Write,
    /// Like `Write`, before there are tables.
    Create,
}

/// Rolled back unless it is committed.
pub struct Transaction<'c> {
    connection: &'c mut dyn Connection,
    is_open: bool,
}

/// Makes the tables if there are none, and refuses those of another version.
pub fn ensure_schema(connection: &mut dyn Connection) -> Result<()> {
    if Transaction::begin(connection, Access::Read)?.has_schema()? {
        return Ok(());
    }
    let mut transaction = Transaction::begin(connection, Access::Create)?;
    if !transaction.has_schema()? {
        let particular = transaction.choose(include_str!("sqlite.sql"), include_str!("postgres.sql"));
        let version = format!("INSERT INTO kweave_schema VALUES ({SCHEMA_VERSION})");
        if let Err(error) =
            transaction.connection.script(&[include_str!("tables.sql"), particular, &version].concat())
        {
            bail!(
                "cannot create the tables: {error}; give kweave an empty database or schema that it may write"
            );
        }
    }
    transaction.commit()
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
            (Dialect::Postgres, Access::Create) => {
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

    /// The fleet whose rows were made from the files that have this fingerprint.
    pub fn fleet_with(&mut self, fingerprint: &str) -> Result<Option<String>> {
        Ok(self.column("SELECT fleet FROM kweave_fleets WHERE fingerprint = $1", &[Some(fingerprint)])?.pop())
    }

    fn has_schema(&mut self) -> Result<bool> {
        let table = self.choose(
            "SELECT name FROM sqlite_master WHERE name = 'kweave_schema'",
            "SELECT CAST(tablename AS TEXT) FROM pg_tables
             WHERE tablename = 'kweave_schema' AND schemaname = ANY (current_schemas(false))",
        );
        if self.column(table, &[])?.is_empty() {
            return Ok(false);
        }
        let version = self.column("SELECT CAST(max(version) AS TEXT) FROM kweave_schema", &[])?.pop();
        match version.and_then(|version| version.parse().ok()) {
            Some(SCHEMA_VERSION) => Ok(true),
            Some(newer) if newer > SCHEMA_VERSION => bail!(
                "it has schema version {newer}, which is newer than version {SCHEMA_VERSION} of this kweave; \
                 upgrade kweave, or name another database with --db"
            ),
            _ => bail!("its table kweave_schema holds no known version; name another database with --db"),
        }
    }

    fn choose(&self, sqlite: &'static str, postgres: &'static str) -> &'static str {
        match self.connection.dialect() {
            Dialect::Sqlite => sqlite,
            Dialect::Postgres => postgres,
        }
    }

    /// The values of a query's one column, without the NULLs.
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
