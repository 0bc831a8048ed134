//! The chain, key and files that a grant is made against.

use std::path::PathBuf;
use std::sync::Arc;

use bardo_client::ComputeClient;
use bardo_compute_api::CustodyMode;
use bardo_user::shell_path;
use golem_core::{Amount, Timestamp};
use golem_custody::{Account, Grant, GrantKind, account_address};
use golem_defi::Strategy;
use golem_evm::{Address, LocalKey, OwnerSigner, PlannedTx, Rpc, Signer, WalletOwner};
use golem_setup::GolemSetup;
use golem_venues::Venue;
use serde::{Serialize, Serializer};

use crate::ending::describe_ending;
use crate::error::OwnerError;
use crate::hosted::HostedKeys;

/// Everything that making a grant for one Golem needs.
pub struct GrantContext {
    /// The Golem's settings, and the user who is asked.
    pub setup: GolemSetup,
    pub(crate) rpc: Rpc,
    pub(crate) venue: Venue,
    /// The grant in force, which a new one replaces.
    pub(crate) earlier: Option<Account>,
    /// The same, or one that has ended, whose books a new one to the same key carries on.
    pub(crate) last: Option<Account>,
    pub(crate) hosted: Option<HostedKeys>,
}

/// A grant, for its owner to read.
#[derive(Serialize)]
pub struct GrantSummary {
    /// The file that holds it, or will.
    pub path: String,
    /// Who gives it.
    pub owner: Address,
    /// Their trading account, if it is from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<Address>,
    /// The Golem's key.
    pub key: Address,
    /// Where the tokens are kept.
    #[serde(rename = "purse")]
    pub kind: GrantKind,
    /// When it expires.
    pub expires_at: Timestamp,
    /// The most that can be lost through it.
    pub most_at_risk: Amount,
    /// Its terms in words, each with a label.
    #[serde(serialize_with = "as_map")]
    pub terms: Vec<(String, String)>,
}

fn as_map<S: Serializer>(pairs: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(label, text)| (label, text)))
}

/// Where a hosted Golem's allowance for extending itself is kept.
pub(crate) fn allowance_path(setup: &GolemSetup) -> PathBuf {
    setup.settings.custody.grant.with_file_name("allowance.json")
}

/// The transactions that end that allowance, if there is one.
pub(crate) fn allowance_revocation(
    setup: &GolemSetup,
    rpc: &Rpc,
    venue: &Venue,
) -> Result<Vec<PlannedTx>, OwnerError> {
    let path = allowance_path(setup);
    if setup.settings.compute.golem.is_none() || !path.exists() {
        return Ok(Vec::new());
    }
    Ok(Account::new(venue.clone(), Grant::read(&path)?)?.revocation(rpc)?)
}

impl GrantContext {
    /// For any Golem that the settings describe. One that runs elsewhere can be granted to only with a signer.
    pub fn open(setup: GolemSetup, owner: Option<&OwnerSigner>) -> Result<Self, OwnerError> {
        let settings = &setup.settings;
        let hosted = match (&settings.compute.golem, owner) {
            (Some(name), Some(owner)) => {
                let compute = ComputeClient::new(settings.compute.url.as_deref(), Some(owner.clone()))?;
                Some(HostedKeys::wait_for(Arc::new(compute), name)?)
            }
            (Some(_), None) => {
                return Err(OwnerError::Input(
                    "a hosted Golem's grant needs --browser or --owner-key, to sign in with".into(),
                ));
            }
            (None, None) if settings.custody.address.is_some() && !setup.custody_mode()?.has_account() => {
                return Err(OwnerError::Input("a deployed Golem's grant needs --browser or --owner-key, so that it has the new one before the old one ends".into()));
            }
            (None, _) => None,
        };
        Self::new(setup, hosted)
    }

    /// Connects to the chain, and reads the grant that is in force.
    pub fn new(setup: GolemSetup, hosted: Option<HostedKeys>) -> Result<Self, OwnerError> {
        setup.custody_mode()?;
        let (rpc, venue) = setup.connect(false)?;
        let path = &setup.settings.custody.grant;
        let stored = path.exists().then(|| setup.read_grant()).transpose()?;
        let is_in_force = |grant: &Grant| !grant.is_marked_revoked() && grant.expiry() > rpc.clock().now();
        let last = match stored.map(|grant| (is_in_force(&grant), Account::new(venue.clone(), grant))) {
            Some((true, Err(error))) => {
                return Err(OwnerError::Input(format!("{}: {error}; revoke it first", path.display())));
            }
            other => other.and_then(|(_, account)| account.ok()),
        };
        let earlier = last.clone().filter(|last| is_in_force(last.grant()));
        Ok(Self { setup, rpc, venue, earlier, last, hosted })
    }

    /// The address of the Golem's key. A Golem that runs on this machine is given a key if it has none.
    pub fn golem_key(&self, owner: Address) -> Result<Address, OwnerError> {
        let custody = &self.setup.settings.custody;
        if let Some(key) = self.hosted.as_ref().map(|hosted| hosted.trading_key).or(custody.address) {
            return Ok(key);
        }
        if !custody.key.exists() {
            self.make_key(owner)?;
        }
        let complaint = match self.setup.signer()? {
            signer if signer.address() == owner => {
                "the Golem's key is the owner's own, which no grant can limit"
            }
            Signer::Privy(remote) if !remote.1.can_repay(owner, self.venue.book.chain_id) => {
                "the Golem's wallet was made for another owner or chain, and could not send its tokens back; set custody.key to a new file"
            }
            signer => return Ok(signer.address()),
        };
        Err(OwnerError::Input(complaint.into()))
    }

    fn make_key(&self, owner: Address) -> Result<(), OwnerError> {
        let setup = &self.setup;
        let path = &setup.settings.custody.key;
        let encrypted =
            || Ok::<_, OwnerError>(LocalKey::random().write(path, Some(&setup.new_passphrase()?))?);
        match setup.custody_mode()? {
            CustodyMode::Account if setup.settings.custody.passphrase_file.is_some() => encrypted()?,
            CustodyMode::Account | CustodyMode::Delegation => LocalKey::random().write(path, None)?,
            CustodyMode::LocalKey => encrypted()?,
            CustodyMode::Embedded => {
                let recovery = path.with_extension("recovery");
                let owner = WalletOwner { owner, account: account_address(&self.venue.book, owner) };
                setup.privy()?.create_wallet(&self.venue.book, owner, path, &recovery)?;
                setup.user.warn(&format!("{} overrides the wallet's policy, and the Golem never needs it: move it off this machine", shell_path(&recovery)));
            }
        }
        setup.user.note(&format!("made a key for the Golem in {}", shell_path(path)));
        Ok(())
    }

    pub(crate) fn account(&self, grant: &Grant) -> Result<Account, OwnerError> {
        Ok(Account::new(self.venue.clone(), grant.clone())?)
    }

    /// The transactions that end the earlier grant in favour of this one.
    pub(crate) fn replacement_txs(&self, account: &Account) -> Result<Vec<PlannedTx>, OwnerError> {
        let ending = self.earlier.as_ref().map(|earlier| account.supersede_txs(earlier, &self.rpc));
        let mut transactions = ending.transpose()?.unwrap_or_default();
        // Books that are carried over can be squared only once they have been copied for the last time.
        if self.last.as_ref().is_some_and(|last| !last.is_current()) {
            transactions.extend(self.squaring_txs(account));
        }
        Ok(account.combine(transactions))
    }

    /// Fails if a trade under this grant, after the owner's `setup`, could never go through.
    pub(crate) fn rehearse(&self, account: &Account, setup: &[PlannedTx]) -> Result<(), OwnerError> {
        if let Some(obstacle) = account.rehearse(&self.rpc, setup)? {
            self.setup
                .user
                .warn(&format!("a trade under this grant would not go through just now: {obstacle}"));
        }
        Ok(())
    }

    /// The transactions that keep this grant from taking over tokens that are no longer the Golem's. A node that cannot
    /// say which those are must not block a renewal, without which the Golem has no stop.
    pub(crate) fn squaring_txs(&self, account: &Account) -> Vec<PlannedTx> {
        let found = self.last.as_ref().map_or(Ok(Vec::new()), |last| last.squaring_txs(account, &self.rpc));
        found.unwrap_or_else(|error| {
            self.setup.user.warn(&format!(
                "whether you have sold any of its tokens by hand cannot be read: {error}. If you have, take them out of its share with `bardo reclaim`."
            ));
            Vec::new()
        })
    }

    /// The file is the only record of an earlier grant, so it is not replaced by a grant that cannot end that one.
    pub(crate) fn check_renews(&self, grant: &Grant) -> Result<(), OwnerError> {
        // Even a grant that has expired may still have liquidity or a loan in its Annex.
        if let Ok(last) = self.setup.read_grant()
            && last.bounds().positions
            && !last.is_marked_revoked()
        {
            let last = self.account(&last)?;
            if last.annex() != self.account(grant)?.annex() && last.has_open_annex(&self.rpc)? {
                return Err(OwnerError::Input(
                    "the last grant has liquidity or a loan that this one could not reach; revoke it first"
                        .into(),
                ));
            }
        }
        let parties = |grant: &Grant| (grant.owner(), grant.key(), grant.kind());
        match self.earlier.as_ref().map(Account::grant) {
            Some(earlier) if parties(earlier) != parties(grant) => Err(OwnerError::Input(format!(
                "{} holds a grant of another kind or between other accounts, from {} to {}; revoke it first, or set custody.grant to another file",
                self.setup.settings.custody.grant.display(),
                earlier.owner(),
                earlier.key()
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn summarize(
        &self,
        account: &Account,
        strategy: Option<&Strategy>,
    ) -> Result<GrantSummary, OwnerError> {
        let grant = account.grant();
        let (most_at_risk, mut terms) = account.exposure(&self.rpc)?;
        let after_ends =
            terms.iter().position(|(label, _)| *label == "Ends").map_or(terms.len(), |at| at + 1);
        terms.insert(after_ends, ("At its end", describe_ending(grant, strategy)));
        Ok(GrantSummary {
            path: self.setup.settings.custody.grant.to_string_lossy().into(),
            owner: grant.owner(),
            account: account.has_account().then(|| grant.delegator()),
            key: grant.key(),
            kind: grant.kind(),
            expires_at: grant.expiry(),
            most_at_risk,
            terms: terms.into_iter().map(|(label, text)| (label.into(), text)).collect(),
        })
    }
}
