//! The services to reach, and what may be paid to them.

use std::path::PathBuf;
use std::sync::Arc;

use bardo_client::{ComputeClient, Payer, RelayClient};
use bardo_console::ConsoleUser;
use bardo_user::{User, shell_path};
use golem_core::Amount;
use golem_evm::{LocalKey, OwnerSigner};
use golem_settings::parse_dollars;
use golem_web::BrowserWallet;

use super::owner::{read_owner_key, signer, user};
use crate::browser::BrowserArgs;
use crate::error::BadInput;

const MAX_PRICE: &str = "150";

pub(crate) fn default_max_price() -> Amount {
    parse_dollars(MAX_PRICE).expect("it is an amount")
}

#[derive(clap::Args)]
#[command(next_help_heading = "For a Golem elsewhere")]
pub(crate) struct RemoteArgs {
    /// The Compute service
    #[arg(long, value_name = "URL", env = "BARDO_COMPUTE")]
    compute: Option<String>,
    /// The Styx relay
    #[arg(long, value_name = "URL", env = "BARDO_STYX")]
    pub(crate) styx: Option<String>,
    /// Your key or keystore, to sign in and pay with
    #[arg(long, value_name = "FILE", env = "BARDO_OWNER_KEY", hide_env_values = true)]
    owner_key: Option<PathBuf>,
    #[command(flatten)]
    browser: BrowserArgs,
}

impl RemoteArgs {
    pub(crate) fn key(&self) -> anyhow::Result<Option<LocalKey>> {
        read_owner_key(self.owner_key.as_deref())
    }

    fn wallet(&self, may_open: bool) -> Option<Arc<BrowserWallet>> {
        self.browser.wallet(may_open && self.owner_key.is_none())
    }

    /// The owner's key or wallet. With `may_open`, a person at a terminal gets the wallet's page without asking for it.
    pub(crate) fn signer(&self, may_open: bool) -> anyhow::Result<Option<OwnerSigner>> {
        signer(self.wallet(may_open), self.owner_key.as_deref())
    }

    /// Whom to show what is to be signed, for a command that takes `--yes`.
    pub(crate) fn user(&self, assume_yes: bool) -> Arc<dyn User> {
        user(self.wallet(!assume_yes), assume_yes)
    }

    /// It has its own pages, and answers strangers too, so a wallet is used only if the flag asks for it.
    pub(crate) fn compute(&self) -> anyhow::Result<ComputeClient> {
        self.compute_or(None)
    }

    /// The service that a flag names, or else this one.
    pub(crate) fn compute_or(&self, otherwise: Option<&str>) -> anyhow::Result<ComputeClient> {
        self.compute_to_sign(otherwise, false)
    }

    /// The same, for a command that has nothing to do unless the owner signs.
    pub(crate) fn compute_to_sign(
        &self,
        otherwise: Option<&str>,
        may_open: bool,
    ) -> anyhow::Result<ComputeClient> {
        Ok(ComputeClient::new(self.compute.as_deref().or(otherwise), self.signer(may_open)?)?)
    }

    /// For a route that needs no key, so that no passphrase is asked for.
    pub(crate) fn anonymous_compute(&self) -> anyhow::Result<ComputeClient> {
        Ok(ComputeClient::new(self.compute.as_deref(), None)?)
    }

    pub(crate) fn relay(&self) -> anyhow::Result<RelayClient> {
        self.relay_or(None, true)
    }

    /// The relay that a flag names, or else this one.
    pub(crate) fn relay_or(&self, otherwise: Option<&str>, may_open: bool) -> anyhow::Result<RelayClient> {
        let missing = || {
            BadInput("name a relay with --styx URL or BARDO_STYX; `bardo dev up` starts a local one".into())
        };
        Ok(RelayClient::new(self.styx.as_deref().or(otherwise).ok_or_else(missing)?, self.signer(may_open)?)?)
    }

    /// The flags that a later command needs, where the environment does not give them.
    pub(crate) fn flags_to_repeat(&self, compute: &ComputeClient) -> String {
        let mut flags = String::new();
        if self.compute.is_none() || std::env::var("BARDO_COMPUTE").ok() != self.compute {
            flags += &format!(" --compute {}", compute.url().trim_end_matches('/'));
        }
        if let Some(key) = &self.owner_key
            && std::env::var_os("BARDO_OWNER_KEY").is_none_or(|known| known != key.as_os_str())
        {
            flags += &format!(" --owner-key {}", shell_path(key));
        }
        flags
    }
}

#[derive(clap::Args)]
pub(crate) struct PayArgs {
    /// Refuse a higher price than this
    #[arg(long, value_name = "USDC", default_value = MAX_PRICE, value_parser = parse_dollars)]
    pub(crate) max_price: Amount,
    /// Do not ask before paying, signing or sending
    #[arg(long, short)]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) remote: RemoteArgs,
}

impl PayArgs {
    pub(crate) fn with_payer<T>(&self, pay: impl FnOnce(Payer<'_>) -> T) -> T {
        pay(Payer { max_price: self.max_price, user: &*ConsoleUser::shared(self.yes) })
    }
}
