//! The owner's key, and their consent in advance.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bardo_console::ConsoleUser;
use bardo_user::User;
use golem_evm::{LocalKey, OwnerSigner};
use golem_setup::read_key;

#[derive(clap::Args)]
pub(crate) struct OwnerArgs {
    /// The owner's key or keystore. Without it, you are given what to send from your own wallet.
    #[arg(long, value_name = "FILE")]
    owner_key: Option<PathBuf>,
    /// Do not ask before signing or sending
    #[arg(long, short)]
    yes: bool,
}

pub(crate) fn read_owner_key(path: Option<&Path>) -> anyhow::Result<Option<LocalKey>> {
    Ok(path.map(|path| read_key(path, "BARDO_OWNER_PASSPHRASE", &*ConsoleUser::asking())).transpose()?)
}

impl OwnerArgs {
    /// The key that the flag names, or else the environment. Clap does not read that variable, since it would then
    /// conflict with the flags that ask for the owner's own wallet.
    pub(crate) fn signer(&self) -> anyhow::Result<Option<OwnerSigner>> {
        let from_environment =
            || std::env::var_os("BARDO_OWNER_KEY").filter(|path| !path.is_empty()).map(PathBuf::from);
        Ok(read_owner_key(self.owner_key.clone().or_else(from_environment).as_deref())?.map(OwnerSigner::Key))
    }

    pub(crate) fn user(&self) -> Arc<dyn User> {
        ConsoleUser::shared(self.yes)
    }
}
