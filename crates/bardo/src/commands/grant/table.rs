//! The chain, key and files that a grant is made against.

use std::path::PathBuf;

use golem_custody::{Account, Grant};
use golem_evm::{Address, LocalKey, PlannedTx, Rpc, Signer};
use golem_venues::Venue;
use serde_json::{Value, json};

use super::Host;
use crate::config::{Config, CustodyMode};
use crate::inputs::BadInput;
use crate::screen::{self, facts, typed};

pub(crate) struct Table {
    pub(crate) config: Config,
    pub(crate) rpc: Rpc,
    pub(crate) venue: Venue,
    /// The grant that this one replaces.
    pub(super) earlier: Option<Account>,
    pub(super) host: Option<Host>,
}

impl Table {
    pub(crate) fn lay(config: Config, host: Option<Host>) -> anyhow::Result<Self> {
        config.custody_mode()?;
        let (rpc, venue) = config.connect(false)?;
        let earlier = config.grant.exists().then(|| config.read_grant()).transpose()?;
        let earlier =
            earlier.filter(|grant| !grant.is_marked_revoked() && grant.expiry() > rpc.clock().now());
        let earlier = earlier
            .map(|grant| Account::new(venue.clone(), grant))
            .transpose()
            .map_err(|error| BadInput(format!("{}: {error}; revoke it first", config.grant.display())))?;
        Ok(Self { config, rpc, venue, earlier, host })
    }

    pub(super) fn beside_grant(&self, ending: &str) -> PathBuf {
        self.config.grant.with_extension(ending)
    }

    /// The address of the Golem's key, which is made here if there is none.
    pub(crate) fn key(&self, owner: Address) -> anyhow::Result<Address> {
        if let Some(key) = self.host.as_ref().map(|host| host.key).or(self.config.address) {
            return Ok(key);
        }
        let (config, path) = (&self.config, &self.config.key);
        if !path.exists() {
            match config.custody_mode()? {
                CustodyMode::LocalKey => LocalKey::random().write(path, Some(&config.new_passphrase()?))?,
                CustodyMode::Embedded => {
                    let recovery = path.with_extension("recovery");
                    config.privy()?.create_wallet(&self.venue.book, owner, path, &recovery)?;
                    screen::warn(format_args!(
                        "{} overrides the wallet's policy, and the Golem never needs it: move it off this machine",
                        typed(&recovery)
                    ));
                }
                CustodyMode::Delegation => LocalKey::random().write(path, None)?,
            }
            screen::note(format_args!("made a key for the Golem in {}", typed(path)));
        }
        let complaint = match config.signer()? {
            signer if signer.address() == owner => {
                "the Golem's key is the owner's own, which no grant can limit"
            }
            Signer::Privy(remote) if !remote.1.can_repay(owner, self.venue.book.chain_id) => {
                "the Golem's wallet was made for another owner or chain, and could not send its float back; set custody.key to a new file"
            }
            signer => return Ok(signer.address()),
        };
        Err(BadInput(complaint.into()).into())
    }

    /// What must be sent before the grant's file is written, and what after.
    pub(super) fn txs(&self, account: &Account, gas: u128) -> anyhow::Result<[Vec<PlannedTx>; 2]> {
        let superseding =
            self.earlier.as_ref().map(|earlier| account.supersede_txs(earlier, &self.rpc)).transpose()?;
        Ok([account.setup_txs(&self.rpc, gas)?, superseding.unwrap_or_default()])
    }

    /// The file is the only record of an earlier grant, so it is not replaced by one that cannot end it.
    pub(super) fn check_renews(&self, grant: &Grant) -> anyhow::Result<()> {
        // One that has expired may still have something in its Annex.
        let last =
            self.config.read_grant().ok().filter(|last| last.bounds().positions && !last.is_marked_revoked());
        if let Some(last) = last.map(|last| Account::new(self.venue.clone(), last)).transpose()?
            && last.annex() != Account::new(self.venue.clone(), grant.clone())?.annex()
            && !last.close_annex_txs(&self.rpc)?.is_empty()
        {
            return Err(BadInput(
                "the last grant has liquidity or a loan that this one could not reach; revoke it first"
                    .into(),
            )
            .into());
        }
        let Some(earlier) = self.earlier.as_ref().filter(|earlier| {
            let kind = |grant: &Grant| (grant.owner(), grant.key(), grant.kind());
            kind(earlier.grant()) != kind(grant)
        }) else {
            return Ok(());
        };
        let path = self.config.grant.display();
        Err(BadInput(format!(
            "{path} holds a grant of another kind or between other accounts, from {} to {}; revoke it first, or set custody.grant to another file",
            earlier.grant().owner(),
            earlier.grant().key()
        ))
        .into())
    }
}

/// A grant for the JSON, and in words.
pub(super) fn describe(account: &Account, table: &Table) -> anyhow::Result<(Value, String)> {
    let (grant, (at_risk, terms)) = (account.grant(), account.exposure(&table.rpc)?);
    let document = json!({
        "path": table.config.grant.to_string_lossy(),
        "owner": grant.owner(),
        "key": grant.key(),
        "purse": grant.kind(),
        "expires_at": grant.expiry(),
        "most_at_risk": at_risk,
        "terms": Value::from_iter(terms.clone()),
    });
    Ok((document, facts(terms)))
}
