//! The argument that names one Golem.

use std::path::{Path, PathBuf};

use golem_links::{GolemLocation, GolemSource, check_records_are_local};

use super::remote::RemoteArgs;

#[derive(clap::Args)]
pub(crate) struct FolderArg {
    /// The Golem's folder
    #[arg(value_name = "DIR")]
    pub(crate) path: PathBuf,
}

impl FolderArg {
    pub(crate) fn check_is_here(&self) -> anyhow::Result<()> {
        Ok(check_records_are_local(&self.path)?)
    }
}

#[derive(clap::Args)]
pub(crate) struct GolemArg {
    /// The Golem's folder, or its name on Compute or Styx
    #[arg(value_name = "GOLEM")]
    pub(crate) path: PathBuf,
    #[command(flatten)]
    pub(crate) remote: RemoteArgs,
}

impl GolemArg {
    pub(crate) fn locate(&self) -> anyhow::Result<GolemLocation> {
        Ok(GolemLocation::find(&self.path)?)
    }

    pub(crate) fn source(&self) -> anyhow::Result<GolemSource> {
        self.remote.source_of(&self.path)
    }
}

impl RemoteArgs {
    /// The Golem with this folder or name, for a screen to follow.
    pub(crate) fn source_of(&self, given: &Path) -> anyhow::Result<GolemSource> {
        match GolemLocation::find(given)? {
            GolemLocation::Folder(path) => Ok(GolemSource::Folder(path, None)),
            GolemLocation::Hosted(name) => Ok(GolemSource::Hosted(self.compute()?, name)),
            GolemLocation::Relayed(name) => Ok(GolemSource::Relayed(self.relay()?, name)),
            GolemLocation::Deployed(_) => Err(GolemLocation::needs_relay(given).into()),
        }
    }
}
