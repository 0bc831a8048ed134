//! Writing, a transaction at a time.

use rusqlite::{Connection, TransactionBehavior, params};

use crate::checkpoints::Checkpoint;
use crate::error::StoreError;
use crate::lock::Lock;
use crate::store::{Store, checksum};

/// A row for the end of the journal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRow {
    /// Its number. They count up from 1.
    pub seq: u64,
    /// Its bytes.
    pub body: Vec<u8>,
    /// Whether [`Store::notable_rows`] is to find it.
    pub is_notable: bool,
}

/// What one transaction writes.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The journal's next rows.
    pub rows: Vec<NewRow>,
    /// Checkpoints, in the order that they were taken.
    pub checkpoints: Vec<Checkpoint>,
    /// Answers to requests, by id.
    pub answers: Vec<(i64, String)>,
}

impl Batch {
    /// Whether there is nothing to write.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.checkpoints.is_empty() && self.answers.is_empty()
    }

    pub(crate) fn write(&self, connection: &Connection) -> rusqlite::Result<()> {
        for row in &self.rows {
            let mut insert = connection.prepare_cached("INSERT INTO journal VALUES (?, ?, ?)")?;
            insert.execute(params![row.seq as i64, row.body, checksum(row.seq, "input", &row.body)])?;
            row.index(connection)?;
        }
        self.checkpoints.iter().try_for_each(|checkpoint| checkpoint.write(connection))?;
        for (id, answer) in &self.answers {
            connection.execute("UPDATE requests SET answer = ? WHERE id = ?", params![answer, id])?;
        }
        Ok(())
    }
}

impl NewRow {
    pub(crate) fn index(&self, connection: &Connection) -> rusqlite::Result<()> {
        if self.is_notable {
            connection.prepare_cached("INSERT INTO notable VALUES (?)")?.execute([self.seq as i64])?;
        }
        Ok(())
    }
}

impl Store {
    /// Writes a batch, whole or not at all, and waits until it is on the disk.
    pub fn commit(&mut self, _: &Lock, batch: &Batch) -> Result<(), StoreError> {
        let mut write = || {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            batch.write(&transaction)?;
            transaction.commit()
        };
        write().map_err(|error| self.failed(error))
    }
}
