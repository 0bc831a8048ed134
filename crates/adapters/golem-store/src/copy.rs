//! Copying a store, row by row, so that damage to what can be made again does not stand in the way.

use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use crate::error::StoreError;
use crate::schema;
use crate::store::Store;

/// The tables of either format whose rows can be done without.
const DISPENSABLE: [&str; 2] = ["checkpoints", "snapshots"];

impl Store {
    /// Writes a whole and consistent copy to a new file, also while another process runs the Golem. A checkpoint that
    /// cannot be read is left out.
    pub fn copy_to(&self, path: &Path) -> Result<(), StoreError> {
        let (unread, unwritten) = (|error| self.failed(error), |error| StoreError::from_sqlite(path, &error));
        // One transaction sees one instant.
        let source = self.connection.unchecked_transaction().map_err(unread)?;
        let version = self.version()?;
        let absolute =
            std::path::absolute(path).map_err(|error| StoreError::Disk(path.into(), error.to_string()))?;
        let mut copy = Connection::open(absolute).map_err(unwritten)?;
        let target = copy.transaction().map_err(unwritten)?;
        for (kind, name, sql) in definitions(&source).map_err(unread)? {
            target.execute(&sql, []).map_err(unwritten)?;
            if kind == "table" {
                match copy_rows(&source, &target, &name).map_err(unread) {
                    Err(StoreError::Damaged(..)) if DISPENSABLE.contains(&name.as_str()) => {}
                    copied => copied?,
                }
            }
        }
        schema::mark(&target, version).and_then(|()| target.commit()).map_err(unwritten)
    }

    /// Checks that every row of the journal is there, and passes its checksum. The format must be this build's.
    pub fn check_rows(&self) -> Result<(), StoreError> {
        let all = 1..=self.head()?;
        self.rows(all.clone(), |_| Ok::<_, StoreError>(()))?;
        self.notable_rows(all, |_| Ok(()))
    }
}

/// The kind, name and SQL of each table, and then of each index.
fn definitions(connection: &Connection) -> rusqlite::Result<Vec<(String, String, String)>> {
    let query = "SELECT type, name, sql FROM sqlite_schema
        WHERE type IN ('table', 'index') AND name NOT LIKE 'sqlite%' ORDER BY type DESC";
    connection.prepare(query)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?.collect()
}

fn copy_rows(source: &Connection, target: &Connection, table: &str) -> rusqlite::Result<()> {
    let table = format!("\"{}\"", table.replace('"', "\"\""));
    let mut select = source.prepare(&format!("SELECT * FROM {table}"))?;
    let columns = select.column_count();
    let mut insert =
        target.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; columns].join(", ")))?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let values = (0..columns).map(|column| row.get(column)).collect::<Result<Vec<Value>, _>>()?;
        insert.execute(params_from_iter(values))?;
    }
    Ok(())
}
