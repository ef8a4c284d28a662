//! The embedded database.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{OpenFlags, params_from_iter};
use serde_json::Value;

use super::connection::{Connection, Dialect, Parameter, Row};
use super::model::Answer;

/// How long to wait for another writer.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Sqlite(rusqlite::Connection);

impl Sqlite {
    pub fn open(file: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | OpenFlags::SQLITE_OPEN_CREATE
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // SQLite gives some relative names, such as `:memory:`, a meaning of their own.
        let connection =
            rusqlite::Connection::open_with_flags(std::path::absolute(file)?, flags).map_err(plain)?;
        connection.busy_timeout(PATIENCE)?;
        // The triggers are for rows that people write.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        Ok(Self(connection))
    }
}

impl Connection for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(plain)
    }

    fn rows(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<Row>> {
        let mut statement = self.0.prepare_cached(&sql.replace('$', "?")).map_err(plain)?;
        let width = statement.column_count();
        let rows = statement.query_map(params_from_iter(parameters), |row| {
            (0..width).map(|column| row.get_ref(column).map(text)).collect()
        });
        rows.and_then(Iterator::collect).map_err(plain)
    }

    fn answer(&mut self, sql: &str) -> Result<Answer> {
        let mut statement = self.0.prepare(sql).map_err(plain)?;
        ensure!(statement.readonly(), "this statement writes");
        let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
        let rows = statement
            .query_map([], |row| (0..columns.len()).map(|column| row.get_ref(column).map(json)).collect());
        let rows = rows.and_then(Iterator::collect).map_err(plain)?;
        Ok(Answer { columns, rows, unknown_keys: Vec::new() })
    }
}

/// Without its source, which repeats it as a code.
fn plain(error: rusqlite::Error) -> anyhow::Error {
    anyhow!("{error}")
}

fn text(value: ValueRef) -> Option<String> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string()),
        ValueRef::Real(number) => Some(number.to_string()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes).into()),
    }
}

fn json(value: ValueRef) -> Value {
    match value {
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) if number.is_finite() => number.into(),
        // As PostgreSQL spells bytes.
        ValueRef::Blob(bytes) => {
            bytes.iter().fold("\\x".to_owned(), |hex, byte| hex + &format!("{byte:02x}")).into()
        }
        _ => text(value).into(),
    }
}
