//! What is to be deployed, and the folder on the owner's machine that keeps it.

use std::path::{Path, PathBuf};

use bardo_compute_api::CustodyMode;
use bardo_owner::GrantTerms;
use golem_defi::{Override, Strategy};
use golem_evm::{OwnerSigner, write_private};
use golem_settings::TradingMode;
use golem_setup::{GolemSetup, strategy_text};

use crate::error::DeployError;

/// A strategy and its settings, ready to deploy.
pub struct DeploySpec {
    pub(crate) setup: GolemSetup,
    pub(crate) text: String,
    pub(crate) overrides: Vec<Override>,
    pub(crate) strategy: Strategy,
    pub(crate) terms: GrantTerms,
}

impl DeploySpec {
    /// Reads the strategy that the settings name. It trades live only with `custody`, whatever the settings say,
    /// since a file may have been named only for its endpoints.
    pub fn new(
        mut setup: GolemSetup,
        overrides: Vec<Override>,
        custody: Option<CustodyMode>,
        terms: GrantTerms,
    ) -> Result<Self, DeployError> {
        let settings = &mut setup.settings;
        settings.custody.mode = custody;
        settings.mode = if custody.is_some() { TradingMode::Live } else { TradingMode::Paper };
        settings.compute.golem = None;
        let path = settings.strategy_path();
        let text = strategy_text(&path)?;
        let strategy = Strategy::parse(&path.to_string_lossy(), &text, &overrides)?;
        for warning in strategy.warnings() {
            setup.user.warn(&warning.to_string());
        }
        Ok(Self { setup, text, overrides, strategy, terms })
    }

    pub(crate) fn custody(&self) -> Option<CustodyMode> {
        self.setup.settings.custody.mode
    }

    pub(crate) fn override_pairs(&self) -> impl Iterator<Item = (String, String)> {
        self.overrides.iter().map(|flag| (flag.key().into(), flag.value().into()))
    }

    /// The key or the wallet that gives the grant, or `None` on paper.
    pub(crate) fn grantor<'a>(
        &self,
        signer: Option<&'a OwnerSigner>,
    ) -> Result<Option<&'a OwnerSigner>, DeployError> {
        let help = "a grant needs your key or your wallet: add --browser, give --owner-key FILE or set BARDO_OWNER_KEY";
        self.custody().map(|_| signer.ok_or_else(|| DeployError::Input(help.into()))).transpose()
    }

    /// Checks that the chain has the strategy's markets.
    pub(crate) fn check_markets(&self) -> Result<(), DeployError> {
        let (rpc, venue) = self.setup.connect(false)?;
        venue.for_market(self.strategy.market())?.check(
            &rpc,
            &rpc.head()?,
            &golem_venues::ExtraToken::among(self.strategy.instruments()),
        )?;
        Ok(())
    }

    /// Writes the strategy, and a `golem.toml` with what an owner's commands need. Returns that file's path.
    pub(crate) fn write_folder(&self, folder: &Path) -> Result<PathBuf, DeployError> {
        let settings = folder.join("golem.toml");
        write_private(&folder.join("STRATEGY.md"), self.text.trim_end(), true)?;
        write_private(&settings, &self.setup.settings.to_portable_toml(), true)?;
        Ok(settings)
    }
}

/// Refuses a folder that has anything in it, since it may be another Golem's.
pub(crate) fn check_is_empty(folder: &Path) -> Result<(), DeployError> {
    let is_empty = folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
    if is_empty {
        Ok(())
    } else {
        Err(DeployError::Input(format!("{} is not an empty folder; choose another --dir", folder.display())))
    }
}
