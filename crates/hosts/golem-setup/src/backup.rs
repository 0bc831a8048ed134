//! Backing up a Golem's folder, and making one from a backup.

use std::io::Read;
use std::path::Path;

use bardo_user::shell_path;
use golem_core::Untrusted;
use golem_runtime::{Request, Status};

use crate::error::SetupError;
use crate::record::{self, LaunchRecord};
use crate::registry;

/// A `.tar.gz` of a Golem's folder, with the strategy that it was last run from. It holds no key.
pub fn pack_backup(folder: &Path) -> Result<impl Read + use<>, SetupError> {
    let record = LaunchRecord::read(folder).ok().flatten();
    let launch = record.as_ref().and_then(|record| serde_json::to_string(&record.for_restoring(folder)).ok());
    let strategy = record.map(|record| record.strategy).or_else(|| registry::strategy_of(folder));
    let strategy = strategy.unwrap_or_else(|| folder.join("STRATEGY.md"));
    Ok(golem_runtime::pack_with_launch(folder, &strategy, "golem", launch.as_deref())?)
}

/// A folder that has been made from a backup.
pub struct RestoredGolem {
    /// How the Golem stood when the backup was taken.
    pub status: Status,
    /// A live Golem is paused, in case the one that was backed up is still running.
    pub is_paused: bool,
    /// Whether the `golem.toml` that it last ran with is on this machine, so that no command need name it.
    pub knows_config: bool,
}

/// Makes `folder` from a backup or a snapshot. It replaces nothing.
pub fn restore_backup(file: &Path, folder: &Path) -> Result<RestoredGolem, SetupError> {
    let name = shell_path(folder);
    if folder.exists() && !folder.read_dir().is_ok_and(|mut files| files.next().is_none()) {
        return Err(SetupError::Input(format!(
            "{name} is not empty, and a restore replaces nothing; choose another --dir"
        )));
    }
    let cannot_make = |error| SetupError::Failed(format!("cannot make {name}: {error}"));
    // It is unpacked elsewhere first, so that the folder never holds half a Golem, or one that is not yet paused.
    let parent = std::path::absolute(folder)?.with_file_name(".");
    let draft =
        std::fs::create_dir_all(&parent).and_then(|()| tempfile::tempdir_in(&parent)).map_err(cannot_make)?;
    let archive = std::fs::File::open(file)
        .map_err(|error| SetupError::Input(format!("cannot read {}: {error}", shell_path(file))))?;
    golem_runtime::unpack(archive, draft.path()).map_err(|error| {
        let cause = Untrusted::cut(&error.to_string(), 90);
        SetupError::Input(format!(
            "{}: {cause}; a service's goes to `bardo compute restore` and its like",
            shell_path(file)
        ))
    })?;
    let status = Status::read(draft.path())?;
    let is_paused = status.live.is_some() && status.golem.is_some();
    if is_paused {
        Request::Pause.send(draft.path())?;
    }
    let record = LaunchRecord::read(draft.path()).ok().flatten().map(|record| record.for_restoring(folder));
    match &record {
        Some(record) => record.write(draft.path())?,
        None => drop(std::fs::remove_file(draft.path().join(record::FILE))),
    }
    std::fs::rename(draft.path(), folder).map_err(cannot_make)?;
    let knows_config = record.is_some_and(|record| record.config.is_some());
    Ok(RestoredGolem { status, is_paused, knows_config })
}
