//! A Golem's connection to Styx.

use std::path::Path;
use std::time::Duration;

use golem_evm::{ChainError, LocalKey, Rpc, Signer};
use golem_runtime::StrategyFile;
use styx_client::ClientConfig;

use crate::GolemSetup;
use crate::error::SetupError;
use crate::keys::{PASSPHRASE_VARIABLE, read_key};

impl GolemSetup {
    /// The key in `styx.key`, which is made if there is none. It holds no money.
    pub fn styx_key(&self) -> Result<LocalKey, ChainError> {
        let path = &self.settings.styx.key;
        if !path.exists() {
            LocalKey::random().write(path, None)?;
        }
        read_key(path, PASSPHRASE_VARIABLE, &*self.user)
    }

    /// How the Golem in `folder` reaches its relay, if it has one.
    pub(crate) fn styx_route(
        &self,
        folder: &Path,
        signer: Option<&Signer>,
        strategy: &StrategyFile,
    ) -> Result<Option<ClientConfig>, SetupError> {
        let styx = &self.settings.styx;
        let Some(origin) = &styx.url else { return Ok(None) };
        // A live Golem registers its identity with its trading key, so it must sign its messages with that too.
        let key = match signer {
            Some(Signer::Local(key)) => key.clone(),
            _ => self.styx_key().map_err(|error| SetupError::Input(format!("styx.key: {error}")))?,
        };
        let mut route = ClientConfig::new(origin, folder.into(), key, styx.pass.clone());
        route.chain = Some(Rpc::connect(&self.settings.chain.rpc, self.settings.chain.id)?);
        route.strategy = Some(strategy.clone());
        route.snapshots = styx.snapshot_every.map(|every| {
            (Duration::from_secs(every.seconds().unsigned_abs()), self.settings.strategy_path())
        });
        Ok(Some(route))
    }
}
