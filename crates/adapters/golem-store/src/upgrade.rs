//! Bringing a file of format version 1 up to date. That version kept what each input caused in a table of its own,
//! and one snapshot.

use rusqlite::{OptionalExtension, Transaction, TransactionBehavior, params};

use crate::batch::{Batch, NewRow};
use crate::error::StoreError;
use crate::lock::Lock;
use crate::schema;
use crate::store::{Store, checksum};

/// Something that an input caused, as version 1 kept it.
#[derive(Clone, Debug)]
pub struct OldOutput {
    /// The input that caused it.
    pub seq: u64,
    /// What sort of thing it is.
    pub kind: String,
    /// Its bytes.
    pub body: Vec<u8>,
}

/// An upgrade that is under way. The journal can be read through [`Self::store`] as usual.
pub struct Upgrade<'a> {
    /// The store.
    pub store: &'a Store,
    snapshot: Option<(u64, Vec<u8>)>,
}

impl Upgrade<'_> {
    /// Version 1's snapshot and the last input in it, unless there is none or it is damaged.
    pub fn snapshot(&self) -> Option<(u64, Vec<u8>)> {
        self.snapshot.clone()
    }

    /// Visits all of version 1's outputs, in order.
    pub fn outputs<E: From<StoreError>>(
        &self,
        mut visit: impl FnMut(OldOutput) -> Result<(), E>,
    ) -> Result<(), E> {
        let failed = |error| self.store.failed(error);
        let query = "SELECT seq, kind, body, checksum FROM outputs ORDER BY seq, id";
        let mut statement = self.store.connection.prepare(query).map_err(failed)?;
        let read = |row: &rusqlite::Row<'_>| {
            Ok((
                OldOutput { seq: row.get::<_, i64>(0)? as u64, kind: row.get(1)?, body: row.get(2)? },
                row.get(3)?,
            ))
        };
        for row in statement.query_map([], read).map_err(failed)? {
            let (output, sum) = row.map_err(failed)?;
            self.store.verify(output.seq, &output.kind, &output.body, sum)?;
            visit(output)?;
        }
        Ok(())
    }

    /// Keeps the present form of one of the journal's rows.
    pub fn translate(&self, row: &NewRow) -> Result<(), StoreError> {
        let connection = &self.store.connection;
        let write = || {
            let values = params![row.seq as i64, row.body, checksum(row.seq, "translation", &row.body)];
            connection.prepare_cached("INSERT INTO translations VALUES (?, ?, ?)")?.execute(values)?;
            row.index(connection)
        };
        write().map_err(|error| self.store.failed(error))
    }
}

impl Store {
    fn old_snapshot(&self) -> Option<(u64, Vec<u8>)> {
        let read = |row: &rusqlite::Row<'_>| Ok((row.get::<_, i64>(0)? as u64, row.get(1)?, row.get(2)?));
        let found = self.connection.query_row("SELECT seq, body, checksum FROM snapshots", [], read);
        let (seq, body, sum): (u64, Vec<u8>, i64) = found.optional().ok()??;
        (checksum(seq, "snapshot", &body) == sum).then_some((seq, body))
    }

    /// Upgrades a file of version 1 in one transaction, so that a failure or a crash leaves it as it was. `translate`
    /// gives every row its present form, and returns what is to follow them.
    pub fn upgrade<E: From<StoreError>>(
        &self,
        _: &Lock,
        translate: impl FnOnce(&Upgrade<'_>) -> Result<Batch, E>,
    ) -> Result<(), E> {
        let failed = |error| self.failed(error);
        // After an error that says that the file is damaged, SQLite lets no transaction write. So this is asked first.
        let snapshot = self.old_snapshot();
        let is_sound = snapshot.is_some() && self.is_sound("snapshots")?;
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate).map_err(failed)?;
        transaction.execute_batch(schema::TABLES_SINCE_2).map_err(failed)?;
        transaction.execute_batch(schema::CHECKPOINTS_TABLE).map_err(failed)?;
        translate(&Upgrade { store: self, snapshot })?.write(&transaction).map_err(failed)?;
        transaction.execute_batch("DROP TABLE outputs").map_err(failed)?;
        match is_sound {
            true => transaction.execute_batch("DROP TABLE snapshots").map_err(failed)?,
            false => schema::abandon_table(&transaction, "snapshots").map_err(failed)?,
        }
        transaction.pragma_update(None, "user_version", schema::VERSION).map_err(failed)?;
        Ok(transaction.commit().map_err(failed)?)
    }
}
