//! A folder on the owner's machine that stands for a Golem on their own server or account.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_cloud::{DeployTarget, Occupant, TargetSpec};
use bardo_user::{User, shell_path};
use golem_core::Untrusted;
use golem_evm::{B256, write_private};
use golem_setup::GolemSetup;
use serde::{Deserialize, Serialize};

use crate::error::DeployError;

const FILE: &str = "deployment.json";
const VERSION: u32 = 1;

/// The record of where a Golem has been deployed.
#[derive(Serialize, Deserialize)]
pub struct Deployment {
    version: u32,
    /// The start of the label on everything that it makes, which tells its own container or app from another's.
    pub(crate) id: String,
    /// Where the Golem runs.
    pub place: TargetSpec,
    /// Settings to lay over the strategy.
    #[serde(rename = "set")]
    pub(crate) overrides: Vec<(String, String)>,
    /// The `golem` to send to a server, if it is not the embedded one.
    pub(crate) program: Option<PathBuf>,
    /// Whether it found the place vacant, so that whatever has been made there since is its own.
    pub(crate) has_claim: bool,
    /// The hash of the strategy that was last written to the folder.
    #[serde(rename = "written")]
    pub(crate) strategy_hash: Option<B256>,
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

/// Twelve hexadecimal digits.
pub(crate) fn random_id() -> String {
    B256::random().to_string()[2..14].into()
}

impl Deployment {
    pub(crate) fn new(folder: &Path, place: TargetSpec) -> Self {
        Self {
            version: VERSION,
            id: random_id(),
            place,
            overrides: Vec::new(),
            program: None,
            has_claim: false,
            strategy_hash: None,
            folder: folder.into(),
        }
    }

    /// The folder's deployment, if it has one.
    pub fn open(folder: &Path) -> Result<Option<Self>, DeployError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let path = folder.join(FILE);
        if !path.is_file() {
            return Ok(None);
        }
        let bytes = std::fs::read(&path)?;
        let text = golem_core::text::decode(&bytes);
        let wrong = |cause: &str| {
            DeployError::Input(format!("{}: {}", shell_path(&path), Untrusted::cut(cause, 200)))
        };
        if serde_json::from_str(&text).is_ok_and(|Versioned { version }| version > VERSION.into()) {
            return Err(wrong("it needs a newer Bardo"));
        }
        let stored: Self = serde_json::from_str(&text).map_err(|error| wrong(&error.to_string()))?;
        Ok(Some(Self { folder: folder.into(), ..stored }))
    }

    pub(crate) fn save(&self) -> Result<(), DeployError> {
        let text = serde_json::to_string_pretty(self).map_err(std::io::Error::from)?;
        Ok(write_private(&self.folder.join(FILE), &text, true)?)
    }

    /// The folder's `golem.toml`.
    pub fn settings_path(&self) -> PathBuf {
        self.folder.join("golem.toml")
    }

    /// The settings in that file.
    pub fn setup(&self, user: &Arc<dyn User>) -> Result<GolemSetup, DeployError> {
        Ok(GolemSetup::from_file(&self.settings_path(), user.clone())?)
    }

    pub(crate) fn target(&self) -> Result<Box<dyn DeployTarget>, DeployError> {
        let read = |name| {
            std::env::var(name)
                .map_err(|_| DeployError::Input(format!("set {name} to a token of your account")))
        };
        let token = self.place.token_variable().map(read).transpose()?.unwrap_or_default();
        Ok(self.place.open(token.into())?)
    }

    /// What is at the place. It fails if that is not this folder's Golem.
    pub(crate) fn inspect(&self, target: &dyn DeployTarget) -> Result<Option<Occupant>, DeployError> {
        let found = target.inspect()?;
        let is_own = match &found {
            Some(found) => found.label.split('.').next() == Some(&self.id),
            None => self.has_claim || target.is_vacant()?,
        };
        if !is_own {
            return Err(DeployError::Input(format!(
                "{} holds something that was not deployed from {}, so it is left alone; choose another --name",
                self.place,
                shell_path(&self.folder)
            )));
        }
        Ok(found)
    }
}
