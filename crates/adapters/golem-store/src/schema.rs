//! The file's tables, and how an older file is brought up to date.

use std::path::Path;

use rusqlite::{Connection, TransactionBehavior};

use crate::StoreError;

/// "Brdo", which marks the file as a Golem's.
const APPLICATION_ID: u32 = 0x4272_646f;

/// Step `n` takes a file from format version `n` to `n + 1`. A released step never changes.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE journal (seq INTEGER PRIMARY KEY, body BLOB NOT NULL, checksum INTEGER NOT NULL) STRICT;
    CREATE TABLE outputs (
        id INTEGER PRIMARY KEY,
        seq INTEGER NOT NULL,
        kind TEXT NOT NULL,
        body BLOB NOT NULL,
        checksum INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX outputs_by_seq ON outputs (seq);
    CREATE TABLE snapshots (seq INTEGER PRIMARY KEY, body BLOB NOT NULL, checksum INTEGER NOT NULL) STRICT;
    CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL, answer TEXT) STRICT;
"];

/// The file's format version, which is 0 if it is blank. Reading it writes nothing.
pub(crate) fn version(connection: &Connection, path: &Path) -> Result<usize, StoreError> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let marks = connection.query_row(query, [], |row| {
        Ok((row.get::<_, u32>(0)?, row.get::<_, u32>(1)?, row.get::<_, u32>(2)?))
    });
    match marks.map_err(|error| StoreError::from_sqlite(path, &error))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version, _) if version as usize > MIGRATIONS.len() => {
            Err(StoreError::TooNew(path.into(), version))
        }
        (APPLICATION_ID, version @ 1.., _) => Ok(version as usize),
        _ => Err(StoreError::Damaged(path.into(), "it is some other database".into())),
    }
}

/// Applies the missing steps in one transaction, so that a crash leaves the file as it was.
pub(crate) fn migrate(connection: &mut Connection, from: usize) -> rusqlite::Result<()> {
    if from == MIGRATIONS.len() {
        return Ok(());
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    let from: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    MIGRATIONS.iter().skip(from as usize).try_for_each(|step| transaction.execute_batch(step))?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    transaction.commit()
}
