//! PostgreSQL.

use std::collections::HashMap;
use std::time::Duration;

use postgres::config::SslMode;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, NoTls, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::tls::Tls;
use crate::{Connection, Row, SqlError, Value};

const TIMEOUT: Duration = Duration::from_secs(10);
/// A process that freezes in a transaction must not stop the others for long.
const LIMITS: &str = "SET statement_timeout = '30s'; SET idle_in_transaction_session_timeout = '10s'";
const TURN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext(current_schema()))";

struct Postgres {
    client: Client,
    prepared: HashMap<String, Statement>,
}

pub(crate) fn is_url(location: &str) -> bool {
    location.starts_with("postgres://") || location.starts_with("postgresql://")
}

fn failed(error: postgres::Error) -> SqlError {
    let cause = std::error::Error::source(&error).map(ToString::to_string);
    SqlError(
        error
            .as_db_error()
            .map(|error| error.message().into())
            .or(cause)
            .unwrap_or_else(|| error.to_string()),
    )
}

pub(crate) fn connect(url: &str) -> Result<Box<dyn Connection>, SqlError> {
    let (tls, url) = Tls::split_from(url)?;
    let mut config: Config =
        url.parse().map_err(|error| SqlError(format!("its URL cannot be read: {}", failed(error).0)))?;
    config.connect_timeout(TIMEOUT).tcp_user_timeout(TIMEOUT).keepalives_idle(TIMEOUT).ssl_mode(tls.mode);
    let mut client = match config.connect(MakeRustlsConnect::new(tls.client_config()?)) {
        // As with libpq, TLS that is only preferred gives way when its handshake fails.
        Err(error) if tls.mode == SslMode::Prefer && error.to_string().contains("TLS") => {
            config.connect(NoTls)
        }
        connected => connected,
    }
    .map_err(failed)?;
    client.batch_execute(LIMITS).map_err(failed)?;
    Ok(Box::new(Postgres { client, prepared: HashMap::new() }))
}

impl Postgres {
    fn bind<'a>(
        &mut self,
        sql: &str,
        params: &'a [Value],
    ) -> Result<(Statement, Vec<&'a (dyn ToSql + Sync)>), SqlError> {
        if !self.prepared.contains_key(sql) {
            self.prepared.insert(sql.into(), self.client.prepare(&sql.replace('?', "$")).map_err(failed)?);
        }
        let statement = self.prepared[sql].clone();
        let bound = params.iter().zip(statement.params()).map(|(value, kind)| match value {
            Value::Int(number) => number as &(dyn ToSql + Sync),
            Value::Text(text) => text,
            Value::Null if *kind == Type::INT8 => &None::<i64>,
            Value::Null => &None::<String>,
        });
        let bound = bound.collect();
        Ok((statement, bound))
    }
}

fn read(row: &postgres::Row) -> Result<Row, SqlError> {
    let value = |column: usize| match *row.columns()[column].type_() == Type::INT8 {
        true => row.try_get::<_, Option<i64>>(column).map(Value::from),
        false => row.try_get::<_, Option<String>>(column).map(Value::from),
    };
    (0..row.len()).map(value).collect::<Result<_, _>>().map(Row).map_err(failed)
}

impl Connection for Postgres {
    fn query(&mut self, sql: &str, params: &[Value]) -> Result<Vec<Row>, SqlError> {
        let (statement, bound) = self.bind(sql, params)?;
        self.client.query(&statement, &bound).map_err(failed)?.iter().map(read).collect()
    }

    fn each(
        &mut self,
        sql: &str,
        visit: &mut dyn FnMut(Row) -> Result<(), SqlError>,
    ) -> Result<(), SqlError> {
        self.client
            .query_raw(sql, [0i64; 0])
            .map_err(failed)?
            .iterator()
            .try_for_each(|row| visit(read(&row.map_err(failed)?)?))
    }

    fn tables(&mut self) -> Result<Vec<String>, SqlError> {
        let query =
            "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1";
        Ok(self.query(query, &[])?.iter().map(|row| row.text(0).into()).collect())
    }

    fn freeze(&mut self) -> Result<(), SqlError> {
        self.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0")
    }

    fn execute(&mut self, sql: &str, params: &[Value]) -> Result<u64, SqlError> {
        let (statement, bound) = self.bind(sql, params)?;
        self.client.execute(&statement, &bound).map_err(failed)
    }

    fn script(&mut self, sql: &str) -> Result<(), SqlError> {
        self.client.batch_execute(sql).map_err(failed)
    }

    fn begin(&mut self, durable: bool) -> Result<(), SqlError> {
        self.script(&format!("{TURN}{}", if durable { "" } else { "; SET LOCAL synchronous_commit = off" }))
    }
}
