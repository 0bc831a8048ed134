//! Keeps a second process from running the same Golem.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::error::StoreError;

pub(crate) const FILE: &str = "golem.lock";

/// The right to run the Golem in a folder. The system releases it when the process ends, however it ends.
#[derive(Debug)]
pub struct Lock {
    pub(crate) folder: PathBuf,
    _file: File,
}

impl Lock {
    /// Takes the lock without waiting, and makes the folder if there is none.
    pub fn take(folder: &Path) -> Result<Self, StoreError> {
        let disk = |error: std::io::Error| StoreError::Disk(folder.into(), error.to_string());
        fs::create_dir_all(folder).map_err(disk)?;
        let file = File::options().create(true).append(true).open(folder.join(FILE)).map_err(disk)?;
        match file.try_lock() {
            Ok(()) => Ok(Self { folder: folder.into(), _file: file }),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked(folder.into())),
            Err(TryLockError::Error(error)) => Err(disk(error)),
        }
    }

    /// Whether a process holds it. Asking holds it for an instant, so one who must have it tries twice.
    pub fn is_held(folder: &Path) -> bool {
        File::open(folder.join(FILE))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
