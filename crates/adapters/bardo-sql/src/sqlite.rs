//! SQLite.

use std::time::Duration;

use rusqlite::params_from_iter;
use rusqlite::types::ValueRef;

use crate::{Connection, Row, SqlError, Value};

fn failed(error: rusqlite::Error) -> SqlError {
    SqlError(error.to_string())
}

pub(crate) fn connect(path: &str) -> Result<Box<dyn Connection>, SqlError> {
    let connection = rusqlite::Connection::open(path).map_err(failed)?;
    connection.busy_timeout(Duration::from_secs(15)).map_err(failed)?;
    connection.set_prepared_statement_cache_capacity(128);
    // The connections share the mapped file, so each needs a cache only for what it is writing.
    let settings = "PRAGMA journal_mode = WAL; PRAGMA mmap_size = 1000000000; PRAGMA cache_size = -256";
    connection.execute_batch(settings).map_err(failed)?;
    Ok(Box::new(connection))
}

fn bound(params: &[Value]) -> impl rusqlite::Params {
    params_from_iter(params.iter().map(|value| {
        rusqlite::types::ToSqlOutput::Borrowed(match value {
            Value::Null => ValueRef::Null,
            Value::Int(number) => ValueRef::Integer(*number),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
        })
    }))
}

fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let value = |column| match row.get_ref_unwrap(column) {
        ValueRef::Integer(number) => Value::Int(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        _ => Value::Null,
    };
    Ok(Row((0..row.as_ref().column_count()).map(value).collect()))
}

impl Connection for rusqlite::Connection {
    fn query(&mut self, sql: &str, params: &[Value]) -> Result<Vec<Row>, SqlError> {
        self.prepare_cached(sql)
            .map_err(failed)?
            .query_map(bound(params), read)
            .and_then(Iterator::collect)
            .map_err(failed)
    }

    fn each(
        &mut self,
        sql: &str,
        visit: &mut dyn FnMut(Row) -> Result<(), SqlError>,
    ) -> Result<(), SqlError> {
        self.prepare(sql)
            .map_err(failed)?
            .query_map([], read)
            .map_err(failed)?
            .try_for_each(|row| visit(row.map_err(failed)?))
    }

    fn tables(&mut self) -> Result<Vec<String>, SqlError> {
        let query =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name";
        Ok(self.query(query, &[])?.iter().map(|row| row.text(0).into()).collect())
    }

    fn freeze(&mut self) -> Result<(), SqlError> {
        self.script("BEGIN")
    }

    fn execute(&mut self, sql: &str, params: &[Value]) -> Result<u64, SqlError> {
        self.prepare_cached(sql)
            .and_then(|mut statement| statement.execute(bound(params)))
            .map(|rows| rows as u64)
            .map_err(failed)
    }

    fn script(&mut self, sql: &str) -> Result<(), SqlError> {
        self.execute_batch(sql).map_err(failed)
    }

    fn begin(&mut self, durable: bool) -> Result<(), SqlError> {
        self.script(if durable {
            "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
        } else {
            "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"
        })
    }
}
