//! Writing and reading the journal, its outputs and its snapshot.

use std::ops::{ControlFlow, RangeInclusive};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Params, TransactionBehavior, params};
use sha2::{Digest, Sha256};

use crate::{Lock, StoreError, schema};

/// How long to wait for another process's write. None holds the file for long.
const PATIENCE: Duration = Duration::from_secs(10);

/// Something that an input caused, kept so that it need not be worked out again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// The input that caused it.
    pub seq: u64,
    /// What sort of thing it is.
    pub kind: String,
    /// Its bytes.
    pub body: Vec<u8>,
}

/// What one transaction writes.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Inputs with their sequence numbers, which count up from 1.
    pub inputs: Vec<(u64, Vec<u8>)>,
    /// What they caused.
    pub outputs: Vec<Output>,
    /// The state after the input with this number. It replaces the snapshot before it.
    pub snapshot: Option<(u64, Vec<u8>)>,
    /// Answers to requests, by id.
    pub answers: Vec<(i64, String)>,
}

/// An open store.
#[derive(Debug)]
pub struct Store {
    pub(crate) connection: Connection,
    path: PathBuf,
}

fn checksum(seq: u64, kind: &str, body: &[u8]) -> i64 {
    let digest =
        Sha256::new().chain_update(seq.to_le_bytes()).chain_update(kind).chain_update(body).finalize();
    i64::from_le_bytes(std::array::from_fn(|at| digest[at]))
}

impl Store {
    /// The name of the store's file in a Golem's folder.
    pub const FILE: &str = "golem.db";

    /// Opens the store in the locked folder, or makes an empty one.
    pub fn create(lock: &Lock) -> Result<Self, StoreError> {
        Self::connect(&lock.folder, true)
    }

    /// Opens a store that exists. It can be read while another process runs the Golem.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        if !folder.join(Self::FILE).is_file() {
            return Err(StoreError::Missing(folder.into()));
        }
        Self::connect(folder, false)
    }

    fn connect(folder: &Path, create: bool) -> Result<Self, StoreError> {
        // Absolute, so that SQLite cannot take a folder named `file:` for a URI.
        let path = std::path::absolute(folder.join(Self::FILE))
            .map_err(|error| StoreError::Disk(folder.into(), error.to_string()))?;
        let failed = |error| StoreError::from_sqlite(&path, &error);
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, create);
        let mut connection = Connection::open_with_flags(&path, flags).map_err(failed)?;
        connection.busy_timeout(PATIENCE).map_err(failed)?;
        let version = schema::version(&connection, &path)?;
        if version == 0 && !create {
            return Err(StoreError::Missing(folder.into()));
        }
        // A commit must survive a power cut, since an order may be sent on the strength of it.
        connection.pragma_update(None, "synchronous", "FULL").map_err(failed)?;
        // In kB. A journal is written at its end and read in order, so a larger cache would only grow with it.
        connection.pragma_update(None, "cache_size", -128).map_err(failed)?;
        schema::migrate(&mut connection, version).map_err(failed)?;
        Ok(Self { connection, path })
    }

    pub(crate) fn failed(&self, error: rusqlite::Error) -> StoreError {
        StoreError::from_sqlite(&self.path, &error)
    }

    /// Writes a whole and consistent copy to a new file, also while another process runs the Golem.
    pub fn copy_to(&self, path: &Path) -> Result<(), StoreError> {
        self.connection
            .execute("VACUUM INTO ?1", [path.to_string_lossy()])
            .map(drop)
            .map_err(|error| self.failed(error))
    }

    /// Lets others read it while it is written to, which a copy has lost.
    pub fn share(&self) -> Result<(), StoreError> {
        self.connection.pragma_update(None, "journal_mode", "WAL").map_err(|error| self.failed(error))
    }

    /// An error for damage that only the reader of the bytes can see.
    pub fn damaged(&self, cause: impl std::fmt::Display) -> StoreError {
        StoreError::Damaged(self.path.clone(), cause.to_string())
    }

    /// Writes a batch, whole or not at all, and waits until it is on the disk.
    pub fn commit(&mut self, _: &Lock, batch: &Batch) -> Result<(), StoreError> {
        let mut write = || {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (seq, body) in &batch.inputs {
                let mut insert = transaction.prepare_cached("INSERT INTO journal VALUES (?, ?, ?)")?;
                insert.execute(params![*seq as i64, body, checksum(*seq, "input", body)])?;
            }
            for Output { seq, kind, body } in &batch.outputs {
                let mut insert =
                    transaction.prepare_cached("INSERT INTO outputs VALUES (NULL, ?, ?, ?, ?)")?;
                insert.execute(params![*seq as i64, kind, body, checksum(*seq, kind, body)])?;
            }
            if let Some((seq, body)) = &batch.snapshot {
                transaction.execute("DELETE FROM snapshots", [])?;
                transaction.execute(
                    "INSERT INTO snapshots VALUES (?, ?, ?)",
                    params![*seq as i64, body, checksum(*seq, "snapshot", body)],
                )?;
            }
            for (id, answer) in &batch.answers {
                transaction.execute("UPDATE requests SET answer = ? WHERE id = ?", params![answer, id])?;
            }
            transaction.commit()
        };
        write().map_err(|error| self.failed(error))
    }

    /// The number of the last input, or 0 if there is none.
    pub fn head(&self) -> Result<u64, StoreError> {
        let head =
            self.connection.query_row("SELECT coalesce(max(seq), 0) FROM journal", [], |row| row.get(0));
        head.map(i64::unsigned_abs).map_err(|error| self.failed(error))
    }

    /// Visits checked rows of `seq, body, checksum, kind`, one at a time.
    fn rows<E: From<StoreError>>(
        &self,
        query: &str,
        values: impl Params,
        mut visit: impl FnMut(Output) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let mut statement = self.connection.prepare_cached(query).map_err(|error| self.failed(error))?;
        let read = |row: &rusqlite::Row<'_>| {
            Ok((
                Output { seq: row.get::<_, i64>(0)? as u64, body: row.get(1)?, kind: row.get(3)? },
                row.get::<_, i64>(2)?,
            ))
        };
        for row in statement.query_map(values, read).map_err(|error| self.failed(error))? {
            let (row, sum) = row.map_err(|error| self.failed(error))?;
            if checksum(row.seq, &row.kind, &row.body) != sum {
                return Err(self.damaged(format_args!("{} {} fails its checksum", row.kind, row.seq)).into());
            }
            if visit(row)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// The snapshot and the number of the last input in it, if one has been taken.
    pub fn snapshot(&self) -> Result<Option<(u64, Vec<u8>)>, StoreError> {
        let mut found = None;
        self.rows::<StoreError>("SELECT seq, body, checksum, 'snapshot' FROM snapshots", [], |row| {
            found = Some((row.seq, row.body));
            Ok(ControlFlow::Break(()))
        })?;
        Ok(found)
    }

    /// Visits every input in the range, in order. A missing one is damage.
    pub fn inputs<E: From<StoreError>>(
        &self,
        range: RangeInclusive<u64>,
        mut visit: impl FnMut(u64, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let query = "SELECT seq, body, checksum, 'input' FROM journal WHERE seq BETWEEN ? AND ? ORDER BY seq";
        let mut next = *range.start();
        self.rows::<E>(query, [*range.start() as i64, *range.end() as i64], |row| {
            if row.seq != next {
                return Ok(ControlFlow::Break(()));
            }
            next += 1;
            visit(row.seq, &row.body).map(ControlFlow::Continue)
        })?;
        if next <= *range.end() {
            Err(self.damaged(format_args!("input {next} is missing")).into())
        } else {
            Ok(())
        }
    }

    /// Visits inputs from the newest back, until told to stop.
    pub fn inputs_backward<E: From<StoreError>>(
        &self,
        mut visit: impl FnMut(&[u8]) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        self.rows("SELECT seq, body, checksum, 'input' FROM journal ORDER BY seq DESC", [], |row| {
            visit(&row.body)
        })
    }

    /// Visits the outputs of a range of inputs, in order.
    pub fn outputs<E: From<StoreError>>(
        &self,
        range: RangeInclusive<u64>,
        mut visit: impl FnMut(Output) -> Result<(), E>,
    ) -> Result<(), E> {
        let query =
            "SELECT seq, body, checksum, kind FROM outputs WHERE seq BETWEEN ? AND ? ORDER BY seq, id";
        self.rows(query, params![*range.start() as i64, *range.end() as i64], |row| {
            visit(row).map(ControlFlow::Continue)
        })
    }

    /// Moves everything from the write-ahead log into the one file, if no reader is in the way.
    pub fn checkpoint(&self) -> Result<(), StoreError> {
        self.connection
            .query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
            .map_err(|error| self.failed(error))
    }
}
