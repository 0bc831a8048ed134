//! From `golem.toml` to a chain, a key and a grant.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use golem_core::{Secret, Share};
use golem_custody::{Account, Grant};
use golem_defi::Override;
use golem_evm::{AddressBook, ChainError, LocalKey, Network, PlannedTx, Privy, PrivyWallet, Rpc, Signer};
use golem_runtime::Chain;
use golem_venues::Venue;

use crate::config::{Config, CustodyMode};
use crate::inputs::{BadInput, SetArgs};

const PRIVY: &str = "https://api.privy.io";
const PASSPHRASE: &str = "BARDO_PASSPHRASE";
const SHORTEST_PASSPHRASE: usize = 12;

#[derive(clap::Args)]
pub(crate) struct ConfigArgs {
    /// The Golem's settings
    #[arg(long, value_name = "FILE", default_value = "golem.toml")]
    pub(crate) config: PathBuf,
    #[command(flatten)]
    set: SetArgs,
}

impl ConfigArgs {
    /// Also returns the overrides that are the strategy's.
    pub(crate) fn load_all(&self) -> anyhow::Result<(Config, Vec<Override>)> {
        Config::load(Some(&self.config), &self.set.overrides)
    }

    /// For a command that can do without the usual file.
    pub(crate) fn load_if_any(&self) -> anyhow::Result<Config> {
        let is_absent = self.config == Path::new("golem.toml") && !self.config.exists();
        Self::alone(Config::load((!is_absent).then_some(&self.config), &self.set.overrides)?)
    }

    pub(crate) fn load(&self) -> anyhow::Result<Config> {
        Self::alone(self.load_all()?)
    }

    /// For an owner in a hurry: a line that is wrong is passed over, with a warning.
    pub(crate) fn load_despite_slips(&self) -> anyhow::Result<Config> {
        Self::alone(Config::load_with(Some(&self.config), &self.set.overrides, |slip| {
            crate::screen::warn(slip);
            Ok(())
        })?)
    }

    fn alone((config, others): (Config, Vec<Override>)) -> anyhow::Result<Config> {
        match others.first() {
            Some(other) => Err(BadInput(format!(
                "--set: `{}` is not a key of golem.toml",
                golem_core::Untrusted::excerpt(other.key())
            ))
            .into()),
            None => Ok(config),
        }
    }
}

/// A passphrase from an environment variable, or else from whoever is at the terminal.
pub(crate) fn passphrase(variable: &str, file: &Path) -> Result<Secret, ChainError> {
    let ask = || {
        std::io::stdin()
            .is_terminal()
            .then(|| rpassword::prompt_password(format!("Passphrase for {}: ", file.display())).ok())?
    };
    let missing = || {
        ChainError::Input(format!(
            "{} needs its passphrase: set {variable}, or run this in a terminal",
            file.display()
        ))
    };
    std::env::var(variable).ok().or_else(ask).map(Secret::from).ok_or_else(missing)
}

impl Config {
    /// A grant names its chain, so `with_grant` the endpoints need not be asked which it is.
    pub(crate) fn connect(&self, with_grant: bool) -> anyhow::Result<(Rpc, Venue)> {
        if self.chain.rpc.is_empty() {
            return Err(BadInput(
                "there is no chain: set chain.rpc in the golem.toml that --config names, or with --set"
                    .into(),
            )
            .into());
        }
        let granted = with_grant.then(|| self.read_grant()).transpose()?.map(|grant| grant.chain_id());
        if let Some((granted, id)) = granted.zip(self.chain.id).filter(|(granted, id)| granted != id) {
            let [granted, id] = [granted, id].map(AddressBook::name);
            return Err(BadInput(format!("the grant is for {granted}, not {id}")).into());
        }
        let known = self.chain.id.or(granted);
        let rpc = Rpc::connect(&self.chain.rpc, known)?;
        let id = known.map_or_else(|| rpc.chain_id(), Ok)?;
        let mut book = AddressBook::of(id).ok_or_else(|| BadInput(Network::unknown(id)))?;
        self.chain.addresses.iter().for_each(|(name, address)| book.set(name, *address));
        let mut venue = Venue::new(book, self.chain.pool_fee_bps.unwrap_or(5) as u32 * 100);
        (venue.is_v4, venue.routes) = (self.chain.is_v4, !self.chain.stays_in_pool);
        Ok((rpc, venue))
    }

    /// The chain with no custody or history yet, and its id.
    pub(crate) fn open_chain(&self, with_grant: bool) -> anyhow::Result<(Chain, u64)> {
        let ((rpc, venue), set) = (self.connect(with_grant)?, &self.chain);
        let (id, mut chain) = (venue.book.chain_id, Chain::new(rpc, venue));
        chain.tick = set.tick.unwrap_or(chain.tick);
        chain.confirmations = set.confirmations.unwrap_or(chain.confirmations);
        chain.slippage =
            set.max_slippage_bps.map_or(chain.slippage, |points| Share::nearest(points as f64 / 1e4));
        chain.replace_after = set.replace_after.unwrap_or(chain.replace_after);
        chain.anchor_every = set.anchor_every.unwrap_or(chain.anchor_every);
        chain.gas_breaker = set.gas_breaker.map_or(chain.gas_breaker, |times| times as u32);
        Ok((chain, id))
    }

    pub(crate) fn custody_mode(&self) -> Result<CustodyMode, BadInput> {
        let help = "set custody.mode to delegation (recommended), local_key or embedded";
        self.custody.ok_or_else(|| BadInput(format!("live trading needs a choice of custody: {help}")))
    }

    pub(crate) fn read_grant(&self) -> anyhow::Result<Grant> {
        self.custody_mode()?;
        match self.grant.exists() {
            true => Ok(Grant::read(&self.grant)?),
            false => Err(BadInput(format!(
                "there is no grant at {}; make one with `bardo grant`",
                self.grant.display()
            ))
            .into()),
        }
    }

    /// Where a hosted Golem's allowance for extending itself is kept.
    pub(crate) fn allowance(&self) -> PathBuf {
        self.grant.with_file_name("allowance.json")
    }

    /// What ends that allowance, if there is one.
    pub(crate) fn ending_of_allowance(&self, rpc: &Rpc, venue: &Venue) -> anyhow::Result<Vec<PlannedTx>> {
        let path = self.allowance();
        match self.hosted.is_some() && path.exists() {
            true => Ok(Account::new(venue.clone(), Grant::read(&path)?)?.revocation(rpc)?),
            false => Ok(Vec::new()),
        }
    }

    pub(crate) fn account(&self) -> anyhow::Result<(Rpc, Account)> {
        let (rpc, venue) = self.connect(true)?;
        Ok((rpc, Account::new(venue, self.read_grant()?)?))
    }

    fn passphrase(&self) -> Result<Secret, ChainError> {
        self.passphrase_file
            .as_deref()
            .map_or_else(|| passphrase(PASSPHRASE, &self.key), LocalKey::read_secret)
    }

    /// A passphrase for a keystore that is about to be made. One that is typed is typed twice.
    pub(crate) fn new_passphrase(&self) -> anyhow::Result<Secret> {
        let passphrase = self.passphrase()?;
        if passphrase.expose().chars().count() < SHORTEST_PASSPHRASE {
            return Err(
                BadInput(format!("a passphrase needs at least {SHORTEST_PASSPHRASE} characters")).into()
            );
        }
        match self.passphrase()?.expose() == passphrase.expose() {
            true => Ok(passphrase),
            false => Err(BadInput("the two passphrases differ".into()).into()),
        }
    }

    pub(crate) fn privy(&self) -> anyhow::Result<Privy> {
        let missing = |what: &str| BadInput(format!("embedded custody needs {what}"));
        let app = self.privy_app.as_deref().ok_or_else(|| missing("privy.app_id in golem.toml"))?;
        let secret =
            std::env::var("PRIVY_APP_SECRET").map_err(|_| missing("the app's secret in PRIVY_APP_SECRET"))?;
        Ok(Privy::new(
            &self.privy_url.clone().unwrap_or_else(|| PRIVY.to_owned().into()),
            app,
            secret.into(),
        )?)
    }

    pub(crate) fn signer(&self) -> anyhow::Result<Signer> {
        let mode = self.custody_mode()?;
        if mode == CustodyMode::Embedded {
            return Ok(Signer::Privy(Box::new((self.privy()?, PrivyWallet::read(&self.key)?))));
        }
        let mut is_encrypted = false;
        let key = LocalKey::read(&self.key, || {
            is_encrypted = true;
            self.passphrase()
        })?;
        if mode == CustodyMode::LocalKey && !is_encrypted {
            return Err(BadInput(format!(
                "{} is a plain key, and local_key custody takes an encrypted keystore",
                self.key.display()
            ))
            .into());
        }
        Ok(Signer::Local(key))
    }
}
