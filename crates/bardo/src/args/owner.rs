//! Who signs for the owner: a key, or a wallet in their browser. Also their consent in advance.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_console::ConsoleUser;
use bardo_user::User;
use golem_evm::{LocalKey, OwnerSigner};
use golem_setup::read_key;
use golem_web::BrowserWallet;

use crate::browser::BrowserArgs;

#[derive(clap::Args)]
pub(crate) struct OwnerArgs {
    #[command(flatten)]
    browser: BrowserArgs,
    /// Sign with this key or keystore, in place of your browser's wallet
    #[arg(long, value_name = "FILE", conflicts_with = "browser")]
    owner_key: Option<PathBuf>,
    /// Do not ask. With no key, print the transactions for your wallet to send.
    #[arg(long, short)]
    yes: bool,
}

pub(crate) fn read_owner_key(path: Option<&Path>) -> anyhow::Result<Option<LocalKey>> {
    Ok(path.map(|path| read_key(path, "BARDO_OWNER_PASSPHRASE", &*ConsoleUser::asking())).transpose()?)
}

/// The wallet if there is one, and otherwise the key in this file.
pub(super) fn signer(
    wallet: Option<Arc<BrowserWallet>>,
    key: Option<&Path>,
) -> anyhow::Result<Option<OwnerSigner>> {
    match wallet {
        Some(wallet) => Ok(Some(OwnerSigner::Wallet(wallet))),
        None => Ok(read_owner_key(key)?.map(OwnerSigner::Key)),
    }
}

/// With a wallet, terms are shown and agreed to on its page.
pub(super) fn user(wallet: Option<Arc<BrowserWallet>>, assume_yes: bool) -> Arc<dyn User> {
    match wallet {
        Some(wallet) => wallet,
        None => ConsoleUser::shared(assume_yes),
    }
}

impl OwnerArgs {
    /// The key that the flag names, or else the environment. Clap does not read that variable, since it would then
    /// conflict with the flags that ask for the owner's own wallet.
    fn key_file(&self) -> Option<PathBuf> {
        let from_environment =
            || std::env::var_os("BARDO_OWNER_KEY").filter(|path| !path.is_empty()).map(PathBuf::from);
        self.owner_key.clone().or_else(from_environment)
    }

    fn wallet(&self) -> Option<Arc<BrowserWallet>> {
        self.browser.wallet(self.key_file().is_none() && !self.yes)
    }

    pub(crate) fn signer(&self) -> anyhow::Result<Option<OwnerSigner>> {
        signer(self.wallet(), self.key_file().as_deref())
    }

    pub(crate) fn user(&self) -> Arc<dyn User> {
        user(self.wallet(), self.yes)
    }
}
