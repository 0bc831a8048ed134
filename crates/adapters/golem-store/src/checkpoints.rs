//! States that were saved so that nobody has to start from the journal's first row.

use rusqlite::{Connection, OptionalExtension, params};

use crate::error::StoreError;
use crate::lock::Lock;
use crate::schema;
use crate::store::{Store, checksum};

/// What a checkpoint holds. Only the latest of each kind is kept, but for [`Self::Epoch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckpointKind {
    /// The host's whole state, for its next start.
    Host,
    /// The same, as a new version of the engine took over. An audit of that version's decisions starts from it.
    Epoch,
    /// The fold of the facts, for readers.
    Books,
    /// How the mind and the chain stand, for readers. It is replaced at every commit.
    Status,
}

impl CheckpointKind {
    fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Epoch => "epoch",
            Self::Books => "books",
            Self::Status => "status",
        }
    }
}

/// A state after some row of the journal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// What it holds.
    pub kind: CheckpointKind,
    /// The last row that it includes.
    pub seq: u64,
    /// Its bytes.
    pub body: Vec<u8>,
}

impl Checkpoint {
    pub(crate) fn write(&self, connection: &Connection) -> rusqlite::Result<()> {
        let kind = self.kind.name();
        if self.kind != CheckpointKind::Epoch {
            connection.prepare_cached("DELETE FROM checkpoints WHERE kind = ?")?.execute([kind])?;
        }
        let mut insert =
            connection.prepare_cached("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?)")?;
        insert
            .execute(params![kind, self.seq as i64, self.body, checksum(self.seq, kind, &self.body)])
            .map(drop)
    }
}

impl Store {
    /// The latest checkpoint of a kind that includes no row after `last`. A damaged one counts as none, since the
    /// journal can always be read from further back.
    pub fn checkpoint(&self, kind: CheckpointKind, last: u64) -> Result<Option<Checkpoint>, StoreError> {
        let read = || {
            let query = "SELECT seq, body, checksum FROM checkpoints WHERE kind = ? AND seq <= ? ORDER BY seq DESC LIMIT 1";
            let values = params![kind.name(), last.min(i64::MAX as u64) as i64];
            let row = |row: &rusqlite::Row<'_>| Ok((row.get::<_, i64>(0)? as u64, row.get(1)?, row.get(2)?));
            self.connection.prepare_cached(query)?.query_row(values, row).optional()
        };
        let found: Option<(u64, Vec<u8>, i64)> = match read().map_err(|error| self.failed(error)) {
            Err(StoreError::Damaged(..)) => None,
            other => other?,
        };
        let sound = found.filter(|(seq, body, sum)| checksum(*seq, kind.name(), body) == *sum);
        Ok(sound.map(|(seq, body, _)| Checkpoint { kind, seq, body }))
    }

    /// Replaces the table of checkpoints if it is damaged, since nothing could be committed to it. Those that
    /// can still be read are kept. If the journal's own pages are damaged too, nothing is changed.
    pub fn mend_checkpoints(&self, _: &Lock) -> Result<(), StoreError> {
        // The pages of checkpoints that have been replaced are on a list, which is checked with the schema.
        if !self.is_sound("sqlite_schema")? && self.has_sound_checkpoints()? {
            return self.connection.execute_batch("VACUUM").map_err(|error| self.failed(error));
        }
        if self.has_sound_checkpoints()? {
            return Ok(());
        }
        for table in ["journal", "translations", "notable"] {
            if !self.is_sound(table)? {
                return Err(self.damaged(format_args!("the pages of its table `{table}` are malformed")));
            }
        }
        let mut kept = Vec::new();
        for kind in
            [CheckpointKind::Host, CheckpointKind::Epoch, CheckpointKind::Books, CheckpointKind::Status]
        {
            kept.extend(self.checkpoint(kind, u64::MAX)?);
        }
        let replace = || {
            let transaction = self.connection.unchecked_transaction()?;
            schema::abandon_table(&transaction, "checkpoints")?;
            transaction.execute_batch(schema::CHECKPOINTS_TABLE)?;
            kept.iter().try_for_each(|checkpoint| checkpoint.write(&transaction))?;
            transaction.commit()?;
            self.connection.execute_batch("VACUUM")
        };
        replace().map_err(|error| self.failed(error))
    }

    fn has_sound_checkpoints(&self) -> Result<bool, StoreError> {
        let check = || {
            let mut all = self.connection.prepare("SELECT seq, kind, body, checksum FROM checkpoints")?;
            let passes = |row: &rusqlite::Row<'_>| {
                let (seq, kind, body) =
                    (row.get::<_, i64>(0)?, row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_blob()?);
                Ok(checksum(seq as u64, kind, body) == row.get::<_, i64>(3)?)
            };
            let verdicts: rusqlite::Result<Vec<bool>> = all.query_map([], passes)?.collect();
            verdicts.map(|verdicts| !verdicts.contains(&false))
        };
        match check().map_err(|error| self.failed(error)) {
            Err(StoreError::Damaged(..)) => Ok(false),
            passes => Ok(passes? && self.is_sound("checkpoints")?),
        }
    }

    pub(crate) fn is_sound(&self, table: &str) -> Result<bool, StoreError> {
        let verdict = self
            .connection
            .query_row(&format!("PRAGMA integrity_check({table})"), [], |row| row.get::<_, String>(0));
        match verdict.map_err(|error| self.failed(error)) {
            Err(StoreError::Damaged(..)) => Ok(false),
            verdict => Ok(verdict? == "ok"),
        }
    }
}
