//! Why a store cannot be used.

use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

/// A failure of the store. After any of them, what was committed before is as it was.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The folder holds no Golem.
    #[error("there is no Golem in {}", .0.display())]
    Missing(PathBuf),
    /// Another process runs this Golem.
    #[error("the Golem in {} is already running", .0.display())]
    Locked(PathBuf),
    /// The file is not what was written.
    #[error("{} is damaged: {}. Nothing was changed; restore it from a backup", .0.display(), .1)]
    Damaged(PathBuf, String),
    /// A later release wrote it.
    #[error("{} has format version {}, which needs a newer Bardo", .0.display(), .1)]
    TooNew(PathBuf, u32),
    /// The disk refused.
    #[error("cannot use {}: {}. Is the disk full, or read-only?", .0.display(), .1)]
    Disk(PathBuf, String),
}

impl StoreError {
    pub(crate) fn from_sqlite(path: &Path, error: &rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            // With no code from SQLite, a column held the wrong type. `Unknown` is a missing table.
            None
            | Some(
                ErrorCode::DatabaseCorrupt
                | ErrorCode::NotADatabase
                | ErrorCode::Unknown
                | ErrorCode::ConstraintViolation,
            ) => Self::Damaged(path.into(), error.to_string()),
            Some(_) => Self::Disk(path.into(), error.to_string()),
        }
    }
}
