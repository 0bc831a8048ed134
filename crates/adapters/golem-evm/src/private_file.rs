//! Small files that hold secrets.

use std::io::{Read, Write};
use std::path::Path;

use golem_core::Secret;
use golem_core::text;
use zeroize::Zeroizing;

use crate::error::ChainError;

const MAX_BYTES: u64 = 64 << 10;

/// The error for a file that cannot be used, with its path.
pub fn unusable_file(path: &Path, cause: impl std::fmt::Display) -> ChainError {
    ChainError::Input(format!("{}: {cause}", path.display()))
}

/// Reads a small file that holds a secret, and trims it.
pub(crate) fn read_private(path: &Path) -> Result<Secret, ChainError> {
    // Sized ahead, so that growing leaves no copy behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_BYTES as usize + 32));
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    match read.map_err(|error| unusable_file(path, error))? as u64 {
        0..=MAX_BYTES => Ok(text::decode(&bytes).trim().to_owned().into()),
        _ => Err(unusable_file(path, "it is over 64 kB")),
    }
}

/// Writes a file that only its user can read, whole or not at all, and waits until it is on the disk.
pub fn write_private(path: &Path, text: &str, replace: bool) -> Result<(), ChainError> {
    let write = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(draft, "{text}")?;
        draft.as_file().sync_all()?;
        if replace { draft.persist(path) } else { draft.persist_noclobber(path) }?;
        std::fs::File::open(folder)?.sync_all()
    };
    write().map_err(|error| unusable_file(path, error))
}
