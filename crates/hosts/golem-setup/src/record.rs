//! `launch.json`: how the Golem in a folder was last started, so that the next start, and its owner's commands, need
//! not be told again. It holds no secret.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use golem_defi::Override;
use golem_evm::write_private;
use golem_runtime::{Status, StrategyFile};
use golem_settings::is_own_flag;
use serde::{Deserialize, Serialize};

use crate::error::SetupError;

pub(crate) const FILE: &str = "launch.json";
const VERSION: u32 = 1;

/// How a Golem was last started. Its paths are absolute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchRecord {
    version: u32,
    /// Where the Golem's folder was then.
    folder: PathBuf,
    /// Its `golem.toml`, if it has one.
    pub config: Option<PathBuf>,
    /// Its strategy's file.
    pub strategy: PathBuf,
    /// Whether that was named on the command line, in place of the one that `golem.toml` names.
    pub(crate) names_strategy: bool,
    /// Every `--set` flag that is in force, of the strategy and of `golem.toml`.
    #[serde(rename = "set")]
    pub overrides: Vec<Override>,
    /// The last settings that it started with, in case `golem.toml` is broken at the next start.
    pub(crate) last_good: BTreeMap<String, String>,
}

/// The same file from any folder. A link keeps its own name, since the paths in a file start from where it is named.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(path.file_name()).map_or_else(|| path.clone(), |(folder, name)| folder.join(name))
}

impl LaunchRecord {
    pub(crate) fn new(folder: &Path, config: Option<&Path>, strategy: &Path, names_strategy: bool) -> Self {
        Self {
            version: VERSION,
            folder: folder.canonicalize().unwrap_or_else(|_| absolute(folder)),
            config: config.map(absolute),
            strategy: absolute(strategy),
            names_strategy,
            overrides: Vec::new(),
            last_good: BTreeMap::new(),
        }
    }

    /// `None` if the folder has no Golem, or one that has not been run there by `bardo run` or `golem`.
    pub fn read(folder: &Path) -> Result<Option<Self>, SetupError> {
        let path = folder.join(FILE);
        let unreadable =
            |cause: String| SetupError::Failed(format!("cannot read {}: {cause}", path.display()));
        let text = match std::fs::read_to_string(&path) {
            _ if !Status::exists(folder) => return Ok(None),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(|error| unreadable(error.to_string()))?,
        };
        let document: serde_json::Value =
            serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))?;
        if let Some(version) = document["version"].as_u64().filter(|&version| version > VERSION.into()) {
            return Err(unreadable(format!("it has format version {version}, which needs a newer Bardo")));
        }
        let record: Self = serde_json::from_value(document).map_err(|error| unreadable(error.to_string()))?;
        Ok(Some(record.moved_to(&folder.canonicalize()?)))
    }

    /// Its strategy's file, with the flags that are the strategy's.
    pub fn strategy_file(&self) -> StrategyFile {
        let flags = self.overrides.iter().filter(|flag| !is_own_flag(flag));
        StrategyFile::new(self.strategy.clone(), flags.cloned().collect())
    }

    /// What a restored folder takes from a backup's record. An archive may be a stranger's, so no flag in it can name an
    /// endpoint or a file.
    pub(crate) fn for_restoring(&self, folder: &Path) -> Self {
        let is_harmless =
            |flag: &&Override| !is_own_flag(flag) || ["chain.tick", "mode"].contains(&flag.key());
        let config = self.config.as_deref().filter(|config| config.is_file());
        Self {
            overrides: self.overrides.iter().filter(is_harmless).cloned().collect(),
            ..Self::new(folder, config, &folder.join("STRATEGY.md"), true)
        }
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<(), SetupError> {
        let path = folder.join(FILE);
        let text = serde_json::to_string_pretty(self)
            .map_err(|error| SetupError::Failed(format!("cannot write {}: {error}", path.display())))?;
        write_private(&path, &text, true)?;
        // Whoever may read the journal may read this.
        Ok(std::fs::set_permissions(path, Permissions::from_mode(0o644))?)
    }

    /// If the folder has been moved or copied together with a file, the file at its new place is the one that is meant.
    fn moved_to(mut self, folder: &Path) -> Self {
        let old = std::mem::replace(&mut self.folder, folder.into());
        if old == folder {
            return self;
        }
        let follow = |path: &Path| {
            let moved = old
                .ancestors()
                .zip(folder.ancestors())
                .find_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)));
            moved.filter(|moved| moved.exists()).unwrap_or_else(|| path.into())
        };
        let follow_text = |text: &str| match Path::new(text) {
            path if path.is_absolute() => follow(path).to_string_lossy().into_owned(),
            _ => text.into(),
        };
        self.config = self.config.as_deref().map(follow);
        self.strategy = follow(&self.strategy);
        self.overrides
            .iter_mut()
            .for_each(|flag| *flag = Override::new(flag.key(), &follow_text(flag.value())));
        self.last_good.values_mut().for_each(|value| *value = follow_text(value));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_follows_the_files_that_were_copied_with_its_folder() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let (old, new) = (root.join("old"), root.join("new"));
        std::fs::create_dir_all(new.join("g")).unwrap();
        std::fs::write(new.join("golem.toml"), "").unwrap();
        let record =
            LaunchRecord::new(&old.join("g"), Some(&old.join("golem.toml")), &old.join("s.md"), true);
        let record = record.moved_to(&new.join("g"));
        assert_eq!((record.config, record.strategy), (Some(new.join("golem.toml")), old.join("s.md")));
    }
}
