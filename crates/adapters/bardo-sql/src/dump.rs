//! A whole database as lines of JSON, which either kind can take back.

use std::io::{BufRead, BufReader, BufWriter, Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use golem_core::Secret;
use serde::{Deserialize, Serialize};

use crate::{Connection, Db, Sql, SqlError, Value};

const VERSION: u32 = 1;
const LONGEST_LINE: u64 = 64 << 20;

/// The first line of a backup.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Backup {
    version: u32,
    /// Whose database it is.
    pub service: String,
    /// When it was taken, in Unix seconds.
    pub time: i64,
    migrations: usize,
}

/// Each later line: a table's name, or a row of the last table named. gzip's own checksum covers them all.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum DumpLine {
    Table(String),
    Row(Vec<Value>),
}

fn damaged(cause: impl std::fmt::Display) -> SqlError {
    SqlError(format!("the backup is damaged, so nothing was restored: {cause}"))
}

fn unwritten(cause: impl std::fmt::Display) -> SqlError {
    SqlError(format!("the backup cannot be written: {cause}"))
}

fn write_line(out: &mut impl Write, line: &impl Serialize) -> Result<(), SqlError> {
    serde_json::to_writer(&mut *out, line)
        .map_err(unwritten)
        .and_then(|()| out.write_all(b"\n").map_err(unwritten))
}

fn read_line<T: serde::de::DeserializeOwned>(from: &mut impl BufRead) -> Result<Option<T>, SqlError> {
    let mut line = Vec::new();
    from.take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(damaged)?;
    (!line.is_empty())
        .then(|| serde_json::from_slice(&line).map_err(|_| damaged("a line cannot be read")))
        .transpose()
}

fn fill(connection: &mut dyn Connection, lines: &mut impl BufRead) -> Result<(), SqlError> {
    let (tables, mut table) = (connection.tables()?, String::new());
    while let Some(line) = read_line(lines)? {
        match line {
            DumpLine::Table(name) if tables.contains(&name) => {
                connection.script(&format!("DELETE FROM {name}"))?;
                table = name;
            }
            DumpLine::Table(_) => return Err(damaged("it has a table that the service does not")),
            DumpLine::Row(values) => {
                let marks = Vec::from_iter((1..=values.len()).map(|number| format!("?{number}"))).join(", ");
                connection.execute(&format!("INSERT INTO {table} VALUES ({marks})"), &values)?;
            }
        }
    }
    Ok(())
}

impl Db {
    /// Writes a database as it is at one instant, while others go on writing to it. Nothing in it is changed.
    pub fn back_up(location: &Secret, (service, time): (&str, i64), out: impl Write) -> Result<(), SqlError> {
        let mut out = BufWriter::new(GzEncoder::new(out, Compression::fast()));
        Self::new(location).read(|sql| {
            sql.0.freeze()?;
            let tables = sql.0.tables()?;
            if !tables.iter().any(|table| table == "migrations") {
                return Err(SqlError("it is not one of Bardo's, or is empty".into()));
            }
            let migrations = sql.count("SELECT MAX(version) FROM migrations", &[])? as usize;
            write_line(&mut out, &Backup { version: VERSION, service: service.into(), time, migrations })?;
            for table in tables {
                write_line(&mut out, &table)?;
                sql.0.each(&format!("SELECT * FROM {table}"), &mut |row| write_line(&mut out, &row.0))?;
            }
            sql.0.script("COMMIT")
        })?;
        out.into_inner().map_err(unwritten)?.finish().map(drop).map_err(unwritten)
    }

    /// Fills an empty database from a service's backup, brings it up to date, and lets `amend` change it, all in one
    /// transaction.
    pub fn restore<E: From<SqlError>>(
        location: &Secret,
        (service, migrations): (&str, &[&str]),
        backup: impl Read,
        amend: impl FnOnce(&mut Sql<'_>) -> Result<(), E>,
    ) -> Result<Backup, E> {
        let mut lines = BufReader::new(GzDecoder::new(backup));
        let head: Backup = read_line(&mut lines)
            .ok()
            .flatten()
            .ok_or_else(|| SqlError("that file is not a service's backup".into()))?;
        if head.service != service {
            return Err(SqlError(format!(
                "that is a backup of {}",
                golem_core::Untrusted::excerpt(&head.service)
            ))
            .into());
        }
        let then = migrations
            .get(..head.migrations)
            .filter(|_| head.version == VERSION)
            .ok_or_else(|| SqlError("that backup needs a newer Bardo".into()))?;
        Self::new(location).write(|sql| {
            if !sql.0.tables()?.is_empty() {
                return Err(SqlError(
                    "it is not empty, and a restore replaces nothing; move it aside, or name another".into(),
                )
                .into());
            }
            sql.migrate(then)?;
            fill(sql.0, &mut lines)?;
            sql.migrate(migrations)?;
            amend(sql).map(|()| head)
        })
    }
}
