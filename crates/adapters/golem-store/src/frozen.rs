//! Reading a store in a folder that cannot be written to. SQLite's readers and writers keep in step through a file
//! beside the store, which cannot be made there. So the store is read as it stands, with no lock.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::SystemTime;

use rusqlite::{Connection, OpenFlags};

/// The length of the file and of its log, and when each was last written.
pub(crate) type Stamp = [Option<(u64, SystemTime)>; 2];

pub(crate) fn stamp(path: &Path) -> Stamp {
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    [path, Path::new(&log)].map(|file| {
        let file = file.metadata().ok()?;
        Some((file.len(), file.modified().ok()?))
    })
}

/// `path` is absolute.
pub(crate) fn connect(path: &Path, has_log: bool) -> rusqlite::Result<Connection> {
    let escaped: String = path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    // An immutable file's log is ignored. With exclusive locking, a log's index is kept in memory instead.
    let options = if has_log { "vfs=unix-none" } else { "immutable=1" };
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(format!("file:{escaped}?{options}"), flags)?;
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    Ok(connection)
}
