//! A Golem's key, for each kind of custody.

use std::cell::RefCell;
use std::path::Path;

use bardo_compute_api::CustodyMode;
use bardo_user::User;
use golem_core::Secret;
use golem_evm::{ChainError, LocalKey, Privy, PrivyWallet, Signer};

use crate::GolemSetup;
use crate::error::SetupError;

const PRIVY_URL: &str = "https://api.privy.io";
/// The environment variable that holds the passphrase of a Golem's keystore.
pub const PASSPHRASE_VARIABLE: &str = "BARDO_PASSPHRASE";
const SHORTEST_PASSPHRASE: usize = 12;

fn passphrase(keystore: &Path, variable: &str, user: &dyn User) -> Result<Secret, ChainError> {
    let found = std::env::var(variable).ok().map(Secret::from).or_else(|| user.passphrase(keystore));
    found.ok_or_else(|| {
        ChainError::Input(format!(
            "{} needs its passphrase: set {variable}, or run this in a terminal",
            keystore.display()
        ))
    })
}

/// Reads a key or a keystore. A keystore's passphrase comes from this environment variable, or else from the user.
pub fn read_key(path: &Path, variable: &str, user: &dyn User) -> Result<LocalKey, ChainError> {
    LocalKey::read(path, || passphrase(path, variable, user))
}

impl GolemSetup {
    /// The choice of custody, which has no default.
    pub fn custody_mode(&self) -> Result<CustodyMode, SetupError> {
        let help = "set custody.mode to account (recommended), delegation, local_key or embedded";
        self.settings
            .custody
            .mode
            .ok_or_else(|| SetupError::Input(format!("live trading needs a choice of custody: {help}")))
    }

    fn passphrase(&self) -> Result<Secret, ChainError> {
        let custody = &self.settings.custody;
        match &custody.passphrase_file {
            Some(file) => LocalKey::read_secret(file),
            None => passphrase(&custody.key, PASSPHRASE_VARIABLE, &*self.user),
        }
    }

    /// A passphrase for a keystore that is about to be made. One that is typed is asked for twice.
    pub fn new_passphrase(&self) -> Result<Secret, SetupError> {
        let passphrase = self.passphrase()?;
        if passphrase.expose().chars().count() < SHORTEST_PASSPHRASE {
            return Err(SetupError::Input(format!(
                "a passphrase needs at least {SHORTEST_PASSPHRASE} characters"
            )));
        }
        if self.passphrase()?.expose() != passphrase.expose() {
            return Err(SetupError::Input("the two passphrases differ".into()));
        }
        Ok(passphrase)
    }

    /// The Privy app, for embedded custody.
    pub fn privy(&self) -> Result<Privy, SetupError> {
        let missing = |what: &str| SetupError::Input(format!("embedded custody needs {what}"));
        let privy = &self.settings.privy;
        let app = privy.app_id.as_deref().ok_or_else(|| missing("privy.app_id in golem.toml"))?;
        let secret =
            std::env::var("PRIVY_APP_SECRET").map_err(|_| missing("the app's secret in PRIVY_APP_SECRET"))?;
        let url = privy.url.clone().unwrap_or_else(|| PRIVY_URL.to_owned().into());
        Ok(Privy::new(&url, app, secret.into())?)
    }

    /// Opens each key that the Golem uses. Returns the passphrase that this took from the environment or the user, if it
    /// took one, since a start with nobody there needs it too.
    pub fn unattended_passphrase(&self) -> Result<Option<Secret>, SetupError> {
        let (settings, taken) = (&self.settings, RefCell::new(None));
        let take = |keystore: &Path| match taken.take() {
            Some(earlier) => Ok(earlier),
            None => passphrase(keystore, PASSPHRASE_VARIABLE, &*self.user),
        };
        let take =
            |keystore: &Path| take(keystore).inspect(|found: &Secret| _ = taken.replace(Some(found.clone())));
        if settings.is_live() {
            self.read_grant()?;
            let custody = &settings.custody;
            self.signer_with(|| {
                custody.passphrase_file.as_deref().map_or_else(|| take(&custody.key), LocalKey::read_secret)
            })?;
        }
        let models = [&settings.fallback, &settings.deliberate, &settings.embedder];
        let payers = models.map(|model| &model.payer_key).into_iter().chain([&settings.inference.payer_key]);
        for path in payers.flatten() {
            LocalKey::read(path, || take(path))?;
        }
        Ok(taken.into_inner())
    }

    /// What signs the Golem's transactions.
    pub fn signer(&self) -> Result<Signer, SetupError> {
        self.signer_with(|| self.passphrase())
    }

    fn signer_with(&self, passphrase: impl Fn() -> Result<Secret, ChainError>) -> Result<Signer, SetupError> {
        let mode = self.custody_mode()?;
        let path = &self.settings.custody.key;
        if mode == CustodyMode::Embedded {
            return Ok(Signer::Privy(Box::new((self.privy()?, PrivyWallet::read(path)?))));
        }
        let mut is_encrypted = false;
        let key = LocalKey::read(path, || {
            is_encrypted = true;
            passphrase()
        })?;
        if mode == CustodyMode::LocalKey && !is_encrypted {
            return Err(SetupError::Input(format!(
                "{} is a plain key, and local_key custody takes an encrypted keystore",
                path.display()
            )));
        }
        Ok(Signer::Local(key))
    }
}
