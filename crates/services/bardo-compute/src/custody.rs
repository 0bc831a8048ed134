//! A live Golem's wallet, grant and gas. The service sees only public keys, and grants that are useless without the
//! private ones.

use bardo_compute_api::GrantUpload;
use bardo_provision::{StepAttempt, StepError, StepOutcome};
use golem_custody::{Account, Grant, GrantKind, Offer, Sponsor};
use golem_evm::{Address, ChainError, PrivyWallet, Signer};
use serde_json::{Value, json};

use crate::Error;
use crate::core::{Core, Txn, decode};
use crate::golem::{GolemManifest, HostedGolem, Wallet};
use crate::provision::{ANSWER, Progress, wait};

/// The documents that keep the grant before the last renewal, and the drafts that have not landed.
pub(crate) const EARLIER_GRANT: &str = "earlier grant";
const DRAFTS: &str = "drafts";
const DRAFTS_KEPT: usize = 4;

impl GolemManifest {
    /// The kind of its first grant.
    pub(crate) fn grant_kind(&self) -> Result<GrantKind, Error> {
        match self.custody {
            Some(custody) if custody.has_account() => Ok(GrantKind::Account),
            Some(_) => Ok(GrantKind::Cage),
            None => Err(Error::refused(409, "on_paper", "a Golem on paper takes no grant")),
        }
    }
}

impl Txn<'_, '_> {
    fn store_grant(&mut self, golem: &mut HostedGolem, grant: &Grant) -> Result<(), Error> {
        let (name, text) = (&golem.name, grant.to_json().to_string());
        if let Some(earlier) = self.document(name, "grant")?.filter(|earlier| *earlier != text) {
            self.store_document(name, EARLIER_GRANT, &earlier)?;
        }
        self.store_document(name, "grant", &text)?;
        let mut drafts = self.drafts(name)?;
        drafts.retain(|draft| draft.issued() > grant.issued());
        self.store_drafts(name, &drafts)?;
        (golem.wallet.has_grant, golem.wallet.grant_ends) = (true, Some(grant.expiry()));
        golem.wallet.drafted_at.take_if(|_| drafts.is_empty());
        golem.nudge(self.now);
        Ok(())
    }

    /// The grants from a trading account that its owner has been shown, newest first. Such a grant needs no signature,
    /// and a multisig wallet may land one long after the page that offered it has been closed.
    pub(crate) fn drafts(&mut self, name: &str) -> Result<Vec<Grant>, Error> {
        let drafts: Option<Vec<Value>> =
            self.document(name, DRAFTS)?.map(|text| decode(&text)).transpose()?;
        Ok(drafts.into_iter().flatten().map(Grant::from_json).collect::<Result<_, _>>()?)
    }

    fn store_drafts(&mut self, name: &str, drafts: &[Grant]) -> Result<(), Error> {
        self.store_document(
            name,
            DRAFTS,
            &Value::from_iter(drafts.iter().take(DRAFTS_KEPT).map(Grant::to_json)).to_string(),
        )
    }

    pub(crate) fn keep_draft(&mut self, name: &str, draft: &Grant) -> Result<(), Error> {
        let drafts = [vec![draft.clone()], self.drafts(name)?].concat();
        self.store_drafts(name, &drafts)?;
        self.change(name, |txn, golem| {
            golem.wallet.drafted_at = Some(txn.now);
            golem.nudge(txn.now);
            Ok(())
        })
    }
}

fn passing(error: ChainError) -> StepError<Error> {
    StepError::Passing(error.to_string())
}

impl Core {
    pub(crate) fn sponsor(&self, golem: &HostedGolem) -> Option<Sponsor> {
        (self.settings.gas > 0).then(|| Sponsor { address: self.address(), wei: golem.wallet.sponsored })
    }

    fn change_wallet(&self, golem: &HostedGolem, change: impl FnOnce(&mut Wallet)) -> Result<(), Error> {
        self.lead(|txn| {
            txn.change(&golem.name, |_, golem| {
                change(&mut golem.wallet);
                Ok(())
            })
        })
    }

    pub(crate) fn account(&self, golem: &HostedGolem) -> Result<Option<Account>, Error> {
        self.account_in(golem, "grant")
    }

    /// The same, for what cannot be done without a grant.
    pub(crate) fn granted(&self, golem: &HostedGolem) -> Result<Account, Error> {
        self.account(golem)?.ok_or_else(|| Error::refused(404, "not_found", "that Golem has no grant"))
    }

    pub(crate) fn account_in(&self, golem: &HostedGolem, document: &str) -> Result<Option<Account>, Error> {
        let Some(text) = self.read(|txn| txn.document(&golem.name, document))? else { return Ok(None) };
        Ok(Some(Account::new(self.venue.clone(), Grant::from_json(decode(&text)?)?)?))
    }

    fn wei(&self, account: Address) -> Result<u64, ChainError> {
        Ok(self.rpc.balance(account, &self.rpc.head()?)?.try_into().unwrap_or(u64::MAX))
    }

    fn check_grant(
        &self,
        golem: &HostedGolem,
        grant: &Value,
        key: Option<Address>,
        purse: GrantKind,
    ) -> Result<Grant, Error> {
        let (account, wrong) =
            (Account::new(self.venue.clone(), Grant::from_json(grant.clone())?)?, |cause: &str| {
                Err(Error::Input(format!("the grant {cause}")))
            });
        let grant = account.grant();
        if (grant.owner(), Some(grant.key())) != (golem.owner, key) {
            wrong("must be from the Golem's owner to the address that its machine made")
        } else if grant.kind() != purse {
            wrong(
                "is not of the kind that the Golem was bought with; a machine's key is destroyed with it, and holds no float",
            )
        } else if grant.expiry() <= self.rpc.clock().now() || grant.is_marked_revoked() {
            wrong("has ended")
        } else if !grant.is_signed(&self.rpc, &self.venue.book, &self.rpc.head()?)? {
            wrong(if grant.is_from_account() {
                "has not been given on chain"
            } else {
                "does not have the owner's signature"
            })
        } else {
            Ok(grant.clone())
        }
    }

    /// A renewal is of the same kind as the grant before it, which an earlier Bardo may have chosen.
    pub(crate) fn next_grant_kind(&self, golem: &HostedGolem) -> Result<GrantKind, Error> {
        self.account(golem)?.map_or_else(|| golem.manifest.grant_kind(), |account| Ok(account.grant().kind()))
    }

    /// Takes the newest draft that has landed. A Golem that has ended takes it too, so that its owner can revoke it.
    pub(crate) fn take_up_draft(&self, golem: &HostedGolem) -> Result<(), Error> {
        if golem.wallet.drafted_at.is_none() {
            return Ok(());
        }
        let head = self.rpc.head()?;
        for draft in self.read(|txn| txn.drafts(&golem.name))? {
            let is_superseded =
                || Account::new(self.venue.clone(), draft.clone())?.is_superseded(&self.rpc, &head);
            if draft.is_signed(&self.rpc, &self.venue.book, &head)? && !is_superseded()? {
                let take = |txn: &mut Txn<'_, '_>, golem: &mut HostedGolem| {
                    if !txn.drafts(&golem.name)?.contains(&draft) {
                        return Ok(());
                    }
                    txn.store_grant(golem, &draft)?;
                    txn.emit(
                        "owner.granted",
                        Some(golem),
                        json!({ "ends": draft.expiry(), "daily_cap": null }),
                    )
                };
                return self.write(|txn| txn.change(&golem.name, take));
            }
        }
        Ok(())
    }

    /// Takes a first grant, or a renewal.
    pub(crate) fn accept(&self, owner: Address, name: &str, grants: &GrantUpload) -> Result<(), Error> {
        let golem = self.read(|txn| txn.owned(name, owner))?;
        golem.check_not_ending()?;
        let signed = match &grants.signature {
            Some(signature) => Offer::resume(&self.venue, Grant::from_json(grants.grant.clone())?)?
                .accept(signature, &self.rpc)?
                .to_json(),
            None => grants.grant.clone(),
        };
        let grant = self.check_grant(&golem, &signed, golem.wallet.key, self.next_grant_kind(&golem)?)?;
        let allowance = grants
            .allowance
            .as_ref()
            .map(|allowance| self.check_grant(&golem, allowance, golem.wallet.purse, GrantKind::Float))
            .transpose()?;
        self.write(|txn| {
            txn.change(name, |txn, golem| {
                golem.check_not_ending()?;
                txn.store_grant(golem, &grant)?;
                allowance.iter().try_for_each(|allowance| txn.store_document(name, "allowance", &allowance.to_json().to_string()))?;
                golem.wallet.purse_may_be_low = allowance.is_some();
                txn.emit("owner.granted", Some(golem), json!({ "ends": grant.expiry(), "daily_cap": allowance.map(|allowance| allowance.capital()) }))
            })
        })
    }

    pub(crate) fn create_wallet(&self, golem: &HostedGolem, attempt: StepAttempt) -> Progress {
        let key = match (golem.wallet.key, &golem.wallet.privy_key, &self.privy) {
            (Some(key), ..) => key,
            (_, Some(signer), Some((privy, master))) => {
                let account = golem_custody::account_address(&self.venue.book, golem.owner);
                let (id, address) = privy
                    .create_wallet_for(
                        &self.venue.book,
                        golem_evm::WalletOwner { owner: golem.owner, account },
                        master,
                        signer,
                    )
                    .map_err(passing)?;
                self.change_wallet(golem, |wallet| {
                    (wallet.privy_id, wallet.key) = (Some(id), Some(address))
                })?;
                address
            }
            _ => return wait(attempt, ANSWER, "its machine made no key"),
        };
        Ok(StepOutcome::Done(
            json!({ "key": key.to_string(), "purse": golem.wallet.purse.map(|purse| purse.to_string()) }),
        ))
    }

    /// Waits for the owner to give a grant, and to send what it needs on chain.
    pub(crate) fn await_grant(
        &self,
        golem: &HostedGolem,
        attempt: StepAttempt,
    ) -> Result<Account, StepError<Error>> {
        // With no sponsor, the owner's transactions include the key's gas.
        let gas = if self.settings.gas == 0 { 2 } else { 0 };
        let lack = match self.account(golem)?.map(|account| (account.setup_txs(&self.rpc, gas), account)) {
            None => "its owner gave no grant".into(),
            Some((Err(error), _)) => error.to_string(),
            Some((Ok(txs), account)) => match txs.first() {
                Some(tx) => format!("its owner did not {}", tx.what),
                None => return Ok(account),
            },
        };
        let patience = self.settings.grant_wait;
        Err(if attempt.waited_ms > 1_000 * patience.seconds() {
            StepError::Fatal(format!("in {patience}, {lack}"))
        } else {
            StepError::Waiting
        })
    }

    pub(crate) fn fund(&self, golem: &HostedGolem, attempt: StepAttempt) -> Progress {
        let account = self.await_grant(golem, attempt)?;
        let (grant, gas) = (account.grant(), self.settings.gas);
        let has = self.wei(grant.key()).map_err(passing)?;
        let had = golem.wallet.fueling.map_or(has, |(had, ..)| had);
        if has >= had.saturating_add(gas) {
            return Ok(StepOutcome::Done(json!({ "capital": grant.capital(), "ends": grant.expiry() })));
        }
        match golem.wallet.fueling.filter(|(_, failures, _)| *failures == attempt.failures) {
            Some((.., sent)) if self.now() - sent > ANSWER => {
                Err(StepError::Passing("its gas did not arrive".into()))
            }
            Some(_) => Err(StepError::Waiting),
            // One payment for each try, recorded first, so that no crash can make the operator pay without end.
            None => {
                let fueling = Some((had, attempt.failures, self.now()));
                self.change_wallet(golem, |wallet| {
                    (wallet.fueling, wallet.sponsored) = (fueling, wallet.sponsored + gas)
                })?;
                self.chain.fuel(grant.key(), gas).map_err(|error| {
                    StepError::Passing(format!("the operator could not send its gas: {error}"))
                })?;
                Err(StepError::Waiting)
            }
        }
    }

    /// At most once in a paid hour, since an owner can ask for it at will.
    pub(crate) fn refuel_purse(&self, golem: &HostedGolem) -> Result<(), Error> {
        let (now, gas) = (self.now(), self.settings.gas);
        let purse = golem.wallet.purse.filter(|_| {
            golem.wallet.purse_fueled.is_none_or(|last| now - last > 1_000 * self.settings.hour.seconds())
        });
        let low = purse
            .map(|purse| self.wei(purse).map(|has| (has < gas / 2).then_some(purse)))
            .transpose()?
            .flatten();
        self.change_wallet(golem, |wallet| {
            (wallet.purse_may_be_low, wallet.purse_fueled) = (false, low.map(|_| now).or(wallet.purse_fueled))
        })?;
        Ok(low.map_or(Ok(()), |purse| self.chain.fuel(purse, gas))?)
    }

    /// Sends back all that an embedded wallet holds, once its machine is gone.
    pub(crate) fn sweep_wallet(&self, golem: &HostedGolem) -> Result<(), Error> {
        let Some((id, account)) = golem.wallet.privy_id.as_ref().zip(self.account(golem)?) else {
            return Ok(());
        };
        let (privy, master) = self
            .privy
            .as_ref()
            .ok_or_else(|| Error::Failed("a wallet is left to sweep, and Privy is not set up".into()))?;
        let key = account.grant().key();
        let signer = Signer::Privy(Box::new((privy.clone(), PrivyWallet::new(id, key, master.clone())?)));
        let swept = account.return_funds(&self.rpc, &signer, self.sponsor(golem), |_, _| ());
        if matches!(swept, Err(ChainError::Refused(_))) && self.wei(key)? < self.settings.gas / 2 {
            self.change_wallet(golem, |wallet| wallet.sponsored += self.settings.gas)?;
            self.chain.fuel(key, self.settings.gas)?;
        }
        swept?;
        self.lead(|txn| txn.emit("golem.swept", Some(golem), json!({ "wallet": key })))
    }
}
