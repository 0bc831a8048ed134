//! Opening the file, for reading or for writing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use sha2::{Digest, Sha256};

use crate::error::StoreError;
use crate::lock::{self, Lock};
use crate::{frozen, schema};

/// How long to wait for another process's write. None holds the file for long.
const PATIENCE: Duration = Duration::from_secs(10);

/// An open store.
#[derive(Debug)]
pub struct Store {
    pub(crate) connection: Connection,
    pub(crate) path: PathBuf,
    /// How its files stood when it was opened, if it is read with no lock.
    frozen_at: Option<frozen::Stamp>,
}

pub(crate) fn checksum(seq: u64, kind: &str, body: &[u8]) -> i64 {
    let digest =
        Sha256::new().chain_update(seq.to_le_bytes()).chain_update(kind).chain_update(body).finalize();
    i64::from_le_bytes(std::array::from_fn(|at| digest[at]))
}

impl Store {
    /// The name of the store's file in a Golem's folder.
    pub const FILE: &str = "golem.db";
    /// The format version that this build writes.
    pub const VERSION: u32 = schema::VERSION;

    /// Opens the store in the locked folder, or makes an empty one. An older one is left for [`Self::upgrade`].
    pub fn create(lock: &Lock) -> Result<Self, StoreError> {
        let store =
            Self::connect(&lock.folder, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        if store.version()? == 0 {
            schema::create(&store.connection).map_err(|error| store.failed(error))?;
        }
        Ok(store)
    }

    /// Opens a store that exists, to read it and nothing else. Another process may be running the Golem.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        // The last connection that may write folds the write-ahead log into the file as it closes, and deletes the
        // log. So where there is a log, this must be read-only; where there is none, that would leave one behind.
        let has_log = folder.join(format!("{}-wal", Self::FILE)).exists();
        let flags =
            if has_log { OpenFlags::SQLITE_OPEN_READ_ONLY } else { OpenFlags::SQLITE_OPEN_READ_WRITE };
        let store = match Self::connect_to_existing(folder, flags) {
            Err(StoreError::Disk(path, cause)) => Self::open_frozen(&path, has_log).map_err(|error| {
                if let StoreError::Disk(..) = error { StoreError::Disk(path, cause) } else { error }
            })?,
            store => store?,
        };
        store.connection.pragma_update(None, "query_only", true).map_err(|error| store.failed(error))?;
        Ok(store)
    }

    fn open_frozen(path: &Path, has_log: bool) -> Result<Self, StoreError> {
        let frozen_at = Some(frozen::stamp(path));
        let connection =
            frozen::connect(path, has_log).map_err(|error| StoreError::from_sqlite(path, &error))?;
        let store = Self { connection, path: path.into(), frozen_at };
        if store.version()? == 0 { Err(StoreError::Missing(path.with_file_name(""))) } else { Ok(store) }
    }

    /// Whether it was opened in a folder that cannot be written to, and has changed since. It must be opened afresh.
    pub fn is_outdated(&self) -> bool {
        self.frozen_at.is_some_and(|then| then != frozen::stamp(&self.path))
    }

    /// Whether a path names a store, one of SQLite's files beside it, or its lock, also through a link. No output may
    /// be written there, whether or not it exists yet.
    pub fn is_own_file(path: &Path) -> bool {
        let is_own = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let ending = name.strip_prefix(Self::FILE);
            name == lock::FILE
                || ending.is_some_and(|ending| ["", "-wal", "-shm", "-journal"].contains(&ending))
        };
        is_own(path) || path.canonicalize().is_ok_and(|target| is_own(&target))
    }

    /// Opens a store that exists, to leave requests in it, or to write to it as the holder of its lock.
    pub fn open_to_write(folder: &Path) -> Result<Self, StoreError> {
        Self::connect_to_existing(folder, OpenFlags::SQLITE_OPEN_READ_WRITE)
    }

    fn connect_to_existing(folder: &Path, flags: OpenFlags) -> Result<Self, StoreError> {
        let missing = || StoreError::Missing(folder.into());
        if !folder.join(Self::FILE).is_file() {
            return Err(missing());
        }
        let store = Self::connect(folder, flags)?;
        if store.version()? == 0 { Err(missing()) } else { Ok(store) }
    }

    fn connect(folder: &Path, flags: OpenFlags) -> Result<Self, StoreError> {
        // Absolute, so that SQLite cannot take a folder named `file:` for a URI.
        let path = std::path::absolute(folder.join(Self::FILE))
            .map_err(|error| StoreError::Disk(folder.into(), error.to_string()))?;
        let open = || {
            let connection = Connection::open_with_flags(&path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            connection.busy_timeout(PATIENCE)?;
            // A commit must survive a power cut, since an order may be sent on the strength of it.
            connection.pragma_update(None, "synchronous", "FULL")?;
            // In kB. A journal is written at its end and read in order, so a larger cache would only grow with it.
            connection.pragma_update(None, "cache_size", -128)?;
            Ok(connection)
        };
        let connection = open().map_err(|error| StoreError::from_sqlite(&path, &error))?;
        Ok(Self { connection, path, frozen_at: None })
    }

    /// The file's format version, which is 0 if it is blank. A later one than this build's is an error.
    pub fn version(&self) -> Result<u32, StoreError> {
        schema::version(&self.connection, &self.path)
    }

    /// Lets others read it while it is written to, which a copy has lost.
    pub fn share(&self) -> Result<(), StoreError> {
        self.connection.pragma_update(None, "journal_mode", "WAL").map_err(|error| self.failed(error))
    }

    /// Moves everything from the write-ahead log into the one file, if no reader is in the way.
    pub fn fold_log(&self) -> Result<(), StoreError> {
        let folded = self.connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
        folded.map_err(|error| self.failed(error))
    }

    /// An error for damage that only the reader of the bytes can see.
    pub fn damaged(&self, cause: impl std::fmt::Display) -> StoreError {
        StoreError::Damaged(self.path.clone(), cause.to_string())
    }

    pub(crate) fn failed(&self, error: rusqlite::Error) -> StoreError {
        StoreError::from_sqlite(&self.path, &error)
    }

    pub(crate) fn verify(&self, seq: u64, kind: &str, body: &[u8], sum: i64) -> Result<(), StoreError> {
        match checksum(seq, kind, body) == sum {
            true => Ok(()),
            false => Err(self.damaged(format_args!("{kind} {seq} fails its checksum"))),
        }
    }
}
