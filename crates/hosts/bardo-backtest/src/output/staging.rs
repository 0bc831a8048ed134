//! The hidden folder that results are written in until they are whole. No way of stopping a run leaves one for long.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

const PREFIX: &str = ".unfinished-";

/// The folders that this process is writing in.
static IN_USE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// One run's folder, which is removed when it is dropped.
pub(super) struct Staging {
    path: PathBuf,
    /// Tells other processes that the folder is not abandoned.
    _lock: File,
}

impl Staging {
    /// Makes one inside `folder`, and clears away any that a killed run left there.
    pub(super) fn create(folder: &Path) -> io::Result<Self> {
        let mut in_use = Self::hold();
        for entry in fs::read_dir(folder)?.flatten() {
            let is_staging = entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_staging && File::open(entry.path()).is_ok_and(|old| old.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let new = tempfile::Builder::new().prefix(PREFIX).tempdir_in(folder)?;
        let lock = File::open(new.path())?;
        // Where the file system has no locks, no other process can take one either.
        let _ = lock.try_lock();
        let path = new.keep();
        in_use.push(path.clone());
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Keeps [`discard_unfinished`] waiting, so that results are never replaced by half.
    pub(super) fn hold() -> MutexGuard<'static, Vec<PathBuf>> {
        IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let mut in_use = Self::hold();
        let _ = fs::remove_dir_all(&self.path);
        in_use.retain(|path| *path != self.path);
    }
}

/// Removes the unfinished results of every backtest in this process, which must be about to end: after this, no
/// backtest that writes results can start or finish.
pub fn discard_unfinished() {
    let in_use = Staging::hold();
    for path in in_use.iter() {
        // The run is still going, and may add a file while the folder is being emptied.
        let _ = (0..5).find(|_| fs::remove_dir_all(path).is_ok());
    }
    std::mem::forget(in_use);
}
