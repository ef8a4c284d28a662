//! What the index needs of a database.

use anyhow::Result;

use super::model::Answer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

/// Text or NULL. kweave's own statements take and give nothing else.
pub type Parameter<'a> = Option<&'a str>;
pub type Row = Vec<Option<String>>;

pub trait Connection {
    fn dialect(&self) -> Dialect;

    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Runs one statement, whose parameters are `$1`, `$2` and so on.
    fn rows(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<Row>>;

    /// Runs a user's query in the open read-only transaction, and refuses a second statement.
    fn answer(&mut self, sql: &str) -> Result<Answer>;
}
