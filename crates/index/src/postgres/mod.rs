//! The database that a team shares.

mod tls;
mod url;

use std::error::Error;
use std::sync::mpsc;

use anyhow::{Result, anyhow, bail};
use postgres::config::SslMode;
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, SimpleQueryMessage};
use serde_json::Value;
use tokio_postgres_rustls::MakeRustlsConnect;
pub use url::Server;

use super::connection::{Connection, Dialect, Parameter, Row};
use super::model::Answer;

pub struct Postgres(Client);

impl Postgres {
    pub fn connect(server: &Server) -> Result<Self> {
        let (config, modes, tls) = (server.config.clone(), server.tls.attempts(), server.tls.connector()?);
        // The driver's timeout ends with the TCP handshake, and a server can be silent after that.
        let patience =
            server.timeout().map(|each| each.saturating_mul(config.get_hosts().len().max(1) as u32));
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(first_connection(config, modes, &tls)).ok())?;
        let outcome = match patience {
            Some(patience) => receiver.recv_timeout(patience).ok(),
            None => receiver.recv().ok(),
        };
        match outcome {
            Some(Ok(client)) => Ok(Self(client)),
            Some(Err(error)) => bail!(
                "cannot connect: {error}; check that the server is up, and the URL in --db or KWEAVE_DB"
            ),
            None => bail!(
                "cannot connect: no answer in time; check the server, or raise connect_timeout in the URL"
            ),
        }
    }
}

fn first_connection(mut config: Config, modes: &[SslMode], tls: &MakeRustlsConnect) -> Result<Client> {
    let mut faults = Vec::new();
    for &mode in modes {
        match config.ssl_mode(mode).connect(tls.clone()) {
            Ok(client) => return Ok(client),
            Err(error) => faults.push(plain(error).to_string()),
        }
    }
    faults.dedup();
    bail!("{}", faults.join("; then "))
}

impl Connection for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.0.batch_execute(sql).map_err(plain)
    }

    fn rows(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<Row>> {
        let typed: Vec<_> = parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        let rows = self.0.query_typed(sql, &typed).map_err(plain)?;
        let texts = |row: &postgres::Row| (0..row.len()).map(|column| row.try_get(column)).collect();
        rows.iter().map(texts).collect::<Result<_, _>>().map_err(plain)
    }

    fn answer(&mut self, sql: &str) -> Result<Answer> {
        // Preparing refuses a second statement and gives the types. The simple protocol then gives
        // a value of any type as text.
        let statement = self.0.prepare(sql).map_err(plain)?;
        let mut rows = Vec::new();
        for message in self.0.simple_query(sql).map_err(plain)? {
            let SimpleQueryMessage::Row(row) = message else { continue };
            let cells = statement.columns().iter().enumerate().map(|(place, column)| {
                Ok(row.try_get(place).map_err(plain)?.map_or(Value::Null, |text| json(text, column.type_())))
            });
            rows.push(cells.collect::<Result<_>>()?);
        }
        Ok(Answer {
            columns: statement.columns().iter().map(|column| column.name().into()).collect(),
            rows,
            unknown_keys: Vec::new(),
        })
    }
}

fn json(text: &str, of: &Type) -> Value {
    match *of {
        Type::BOOL => (text == "t").into(),
        Type::INT2
        | Type::INT4
        | Type::INT8
        | Type::FLOAT4
        | Type::FLOAT8
        | Type::NUMERIC
        | Type::JSON
        | Type::JSONB => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        _ => text.into(),
    }
}

/// The server's own words, or the driver's with their cause.
fn plain(error: postgres::Error) -> anyhow::Error {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => anyhow!("{}", refusal.message()),
        (None, Some(cause)) => anyhow!("{error}: {cause}"),
        (None, None) => anyhow!("{error}"),
    }
}
