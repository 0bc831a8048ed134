//! The file's tables.

use std::path::Path;

use rusqlite::Connection;

use crate::error::StoreError;

pub(crate) const VERSION: u32 = 2;
/// "Brdo", which marks the file as a Golem's.
const APPLICATION_ID: u32 = 0x4272_646f;

/// The tables that every version has.
const LASTING_TABLES: &str = "
    CREATE TABLE journal (seq INTEGER PRIMARY KEY, body BLOB NOT NULL, checksum INTEGER NOT NULL) STRICT;
    CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, request TEXT NOT NULL, answer TEXT) STRICT;
";

/// `translations` has the present form of each row that an older version wrote. The row itself is never rewritten,
/// since its hash may be anchored on a chain. `notable` lists the rows that a ledger or a mailbox has to read.
pub(crate) const TABLES_SINCE_2: &str = "
    CREATE TABLE translations (seq INTEGER PRIMARY KEY, body BLOB NOT NULL, checksum INTEGER NOT NULL) STRICT;
    CREATE TABLE notable (seq INTEGER PRIMARY KEY) STRICT;
";

/// All that is in it can be made again from the journal.
pub(crate) const CHECKPOINTS_TABLE: &str = "
    CREATE TABLE checkpoints (
        kind TEXT NOT NULL,
        seq INTEGER NOT NULL,
        body BLOB NOT NULL,
        checksum INTEGER NOT NULL,
        PRIMARY KEY (kind, seq)
    ) STRICT;
";

/// The file's format version, which is 0 if it is blank. Reading it writes nothing.
pub(crate) fn version(connection: &Connection, path: &Path) -> Result<u32, StoreError> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let marks = connection.query_row(query, [], |row| {
        Ok((row.get::<_, u32>(0)?, row.get::<_, u32>(1)?, row.get::<_, u32>(2)?))
    });
    match marks.map_err(|error| StoreError::from_sqlite(path, &error))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version @ 1..=VERSION, _) => Ok(version),
        (APPLICATION_ID, version @ 1.., _) => Err(StoreError::TooNew(path.into(), version)),
        _ => Err(StoreError::Damaged(path.into(), "it is some other database".into())),
    }
}

/// Makes the tables of a blank file, in one transaction.
pub(crate) fn create(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = connection.unchecked_transaction()?;
    transaction.execute_batch(LASTING_TABLES)?;
    transaction.execute_batch(TABLES_SINCE_2)?;
    transaction.execute_batch(CHECKPOINTS_TABLE)?;
    mark(&transaction, VERSION)?;
    transaction.commit()
}

/// Marks a file as a Golem's, of this format version.
pub(crate) fn mark(connection: &Connection, version: u32) -> rusqlite::Result<()> {
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    connection.pragma_update(None, "user_version", version)
}

/// Removes a table whose pages may be damaged. Dropping it would have to walk them, and might free a page of the
/// journal that a damaged one points to. They are left unused, and `VACUUM` frees them.
pub(crate) fn abandon_table(connection: &Connection, table: &str) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "PRAGMA writable_schema = ON;
        DELETE FROM sqlite_schema WHERE tbl_name = '{table}';
        PRAGMA writable_schema = RESET;"
    ))
}
