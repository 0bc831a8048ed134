//! A grant that is signed now, with the owner's key or their browser wallet.

use bardo_user::{Proposal, ProposalPart};
use golem_core::format::money;
use golem_custody::{Account, Grant, Offer, TradingAccount};
use golem_defi::Override;
use golem_evm::{Address, OwnerSigner, PlannedTx, ether};
use serde::Serialize;
use serde_json::json;

use crate::context::{GrantContext, GrantSummary, allowance_path, allowance_revocation};
use crate::draft::discard_draft;
use crate::error::OwnerError;
use crate::ether::{FeeSetter, ether_left};
use crate::terms::GrantTerms;
use crate::transactions::{SentTransaction, list, send_all};

/// A grant that is in force.
#[derive(Serialize)]
pub struct IssuedGrant {
    /// What it allows.
    #[serde(flatten)]
    pub summary: GrantSummary,
    /// The transactions that it took.
    pub sent: Vec<SentTransaction>,
}

/// A grant that is signed and in its file, while the earlier one is still in force.
///
/// A running Golem must have the new grant before the old one ends. So a caller delivers the file to a deployed
/// Golem now, and then calls [`Self::finish`].
#[must_use]
pub struct PendingGrant<'a> {
    context: &'a GrantContext,
    signer: OwnerSigner,
    grant: Grant,
    allowance: Option<Grant>,
    remaining: Vec<PlannedTx>,
    issued: IssuedGrant,
}

/// An offer that has been checked, and is ready to be shown.
struct PreparedGrant {
    account: Account,
    summary: GrantSummary,
    allowance: Option<Offer>,
    stages: [Vec<PlannedTx>; 2],
    sections: Vec<ProposalPart>,
}

impl GrantContext {
    /// Shows a grant, asks, signs it, and sends what must come before its use. `overrides` are the strategy's.
    pub fn sign(
        &self,
        terms: &GrantTerms,
        signer: &OwnerSigner,
        overrides: &[Override],
    ) -> Result<PendingGrant<'_>, OwnerError> {
        let (offer, prepared) = loop {
            let offer = self.resumed_offer(terms, self.owner_of(signer)?, overrides)?;
            match (self.prepare(&offer, terms, overrides, FeeSetter::of(Some(signer))), signer) {
                // Most often the wallet is at the wrong account, or has yet to be sent its funds.
                (Err(obstacle), OwnerSigner::Wallet(wallet)) if obstacle.is_bad_input() => {
                    wallet
                        .reconnect(&obstacle.to_string(), self.earlier.is_none() && self.hosted.is_none())?;
                }
                (prepared, _) => break (offer, prepared?),
            }
        };
        let PreparedGrant { account, summary, allowance, stages: [before, after], sections } = prepared;
        self.setup.user.confirm(&Proposal::to_sign(sections))?;

        // Both are signed before anything is sent, so that a wallet that cannot sign them has paid for nothing.
        let grant = self.sign_offer("sign the grant", offer, signer)?;
        let allowance = allowance
            .map(|offer| self.sign_offer("sign its allowance for hosting", offer, signer))
            .transpose()?;
        match account.has_account() {
            true => grant.write(&self.setup.draft_path())?,
            false => self.rehearse(&self.account(&grant)?, &before)?,
        }
        let mut sent = self.send(signer, &before)?;
        if let Some(allowance) = &allowance {
            allowance.write(&allowance_path(&self.setup))?;
        }
        // The Golem may have traded under the earlier contracts while those were being mined.
        if account.awaits_carry_over(&self.rpc, &self.rpc.head()?)? {
            sent.extend(self.send(signer, &account.setup_txs(&self.rpc, 0)?)?);
        }
        grant.write(&self.setup.settings.custody.grant)?;
        Ok(PendingGrant {
            context: self,
            signer: signer.clone(),
            grant,
            allowance,
            remaining: after,
            issued: IssuedGrant { summary, sent },
        })
    }

    /// Works out what an offer takes of its owner, and fails if they could not pay for it or it could never trade.
    fn prepare(
        &self,
        offer: &Offer,
        terms: &GrantTerms,
        overrides: &[Override],
        setter: FeeSetter,
    ) -> Result<PreparedGrant, OwnerError> {
        let account = self.account(offer.draft())?;
        let summary = self.summarize(&account, self.strategy(overrides).ok().as_ref())?;
        let mut shown = summary.terms.clone();
        let mut allowance = None;
        if let (Some(hosted), Some(daily)) = (&self.hosted, terms.self_extend) {
            let (source, caveat) = match account.has_account() {
                true => (
                    "your trading account's USDC",
                    ", even out of a Golem's cash. The account is given enough for the whole grant, in no Golem's share, so a withdrawal or another grant can take that and end the extensions",
                ),
                false => ("your USDC", ""),
            };
            shown.push(("Hosting".into(), format!(
                "{} may also draw {} a day of {source}, to extend the Golem while it is in profit. Anyone who steals that key can draw the same{caveat}.",
                hosted.hosting_key, money(daily)
            )));
            allowance = Some(Offer::daily(&self.venue.book, offer.draft(), hosted.hosting_key, daily));
        }
        let [before, after] = self.stages(&account, terms, allowance.as_ref().map(Offer::draft))?;
        let transactions = [&before[..], &after].concat();
        // Which wallet cannot trade at all matters more than what ether it lacks.
        if !account.has_account() {
            self.rehearse(&account, &self.preparations(&account)?)?;
        }
        self.check_ether(&account, &transactions, setter)?;
        let mut titles = ["You will sign this grant", "Besides signing the grant, you will"];
        if account.has_account() {
            self.rehearse(&account, &before)?;
            titles = ["You will give this grant", "To give this grant, you will"];
        }
        let mut sections = vec![ProposalPart::facts(titles[0], shown)];
        if !transactions.is_empty() {
            sections.push(list(titles[1], &transactions));
        }
        Ok(PreparedGrant { account, summary, allowance, stages: [before, after], sections })
    }

    /// What the owner sends before the Golem has its grant, and what after.
    fn stages(
        &self,
        account: &Account,
        terms: &GrantTerms,
        allowance: Option<&Grant>,
    ) -> Result<[Vec<PlannedTx>; 2], OwnerError> {
        let mut after = self.replacement_txs(account)?;
        let mut before = match account.has_account() {
            true => self.account_setup(account, terms, allowance)?,
            false => self.preparations(account)?,
        };
        // A run that is taken up again finds its own allowance in the file.
        if allowance.is_some() && Grant::read(&allowance_path(&self.setup)).ok().as_ref() != allowance {
            before.extend(allowance_revocation(&self.setup, &self.rpc, &self.venue)?);
        }
        if !account.has_account() {
            let gas = account.gas_tx(&self.rpc, self.gas_wei(terms, account)?)?;
            // A hosted key returns its ether only to the owner of a grant, so it gets its grant before any ether.
            match self.hosted {
                Some(_) => drop(after.splice(..0, gas)),
                None => before.extend(gas),
            }
        }
        Ok([account.combine(before), after])
    }

    /// What is left to send before a grant from a trading account can be used.
    pub(crate) fn account_setup(
        &self,
        account: &Account,
        terms: &GrantTerms,
        allowance: Option<&Grant>,
    ) -> Result<Vec<PlannedTx>, OwnerError> {
        let (rpc, grant, head) = (&self.rpc, account.grant(), self.rpc.head()?);
        let mut transactions = account.setup_with(rpc, self.gas_wei(terms, account)?, allowance)?;
        if grant.is_signed(rpc, &self.venue.book, &head)? {
            return Ok(transactions);
        }
        if self.last.as_ref().is_some_and(Account::is_current) {
            transactions.extend(self.squaring_txs(account));
        }
        // No Golem is using a grant that has expired or was left as a draft, so that ends in the same transaction.
        let keys = TradingAccount::of(&self.venue.book, grant.owner()).unrevoked_keys(rpc, &head)?;
        if self.earlier.is_none() && keys.contains(&grant.key()) {
            self.check_key_is_this_golems(grant.key())?;
            transactions.extend(account.supersede_txs(account, rpc)?);
        }
        Ok(account.combine(transactions))
    }

    /// A service names a hosted Golem's key, and could name another Golem's, whose grant and stops would then end.
    fn check_key_is_this_golems(&self, key: Address) -> Result<(), OwnerError> {
        let recorded = [self.setup.read_grant().ok(), Grant::read(&self.setup.draft_path()).ok()];
        if self.hosted.is_none() || recorded.iter().flatten().any(|grant| grant.key() == key) {
            return Ok(());
        }
        Err(OwnerError::Input(format!(
            "its key, {key}, already has a grant of yours that is not in this folder. If you gave that on the Golem's page, renew it there"
        )))
    }

    /// The account that is to give the grant. One that is in force can be renewed only by its own owner.
    pub(crate) fn owner_of(&self, signer: &OwnerSigner) -> Result<Address, OwnerError> {
        let earlier = self.earlier.as_ref().map(|earlier| earlier.grant().owner());
        Ok(signer.account(self.venue.book.chain_id, earlier)?)
    }

    fn sign_offer(&self, what: &str, offer: Offer, signer: &OwnerSigner) -> Result<Grant, OwnerError> {
        let wallet = match signer {
            _ if offer.draft().is_from_account() => return Ok(offer.draft().clone()),
            OwnerSigner::Key(key) => return Ok(offer.sign(key)),
            OwnerSigner::Wallet(wallet) => wallet,
        };
        let request = offer.request();
        let answer = match request["method"].as_str() {
            Some(method) => wallet.request(what, method, request["params"].clone())?,
            None => wallet.request(
                what,
                "eth_signTypedData_v4",
                json!([offer.draft().owner(), request.to_string()]),
            )?,
        };
        Ok(offer.accept(&answer.to_string(), &self.rpc)?)
    }

    /// What the owner sends before a signed grant is used, but for its key's gas.
    pub(crate) fn preparations(&self, account: &Account) -> Result<Vec<PlannedTx>, OwnerError> {
        let mut transactions = account.setup_txs(&self.rpc, 0)?;
        if self.last.as_ref().is_some_and(Account::is_current) {
            transactions.extend(self.squaring_txs(account));
        }
        transactions.extend(account.listing_tx(&self.rpc)?);
        Ok(transactions)
    }

    /// Fails if the owner cannot pay for these, and warns if the key would then have nothing to draw.
    pub(crate) fn check_ether(
        &self,
        account: &Account,
        transactions: &[PlannedTx],
        setter: FeeSetter,
    ) -> Result<(), OwnerError> {
        let left = ether_left(&self.rpc, account.grant().owner(), transactions, setter)?;
        let daily = account.grant().bounds().gas;
        if !account.is_float() && !account.has_account() && left < daily {
            self.setup.user.warn(&format!(
                "your account will have about {} left, and the key draws its gas from there. Keep at least {} in it, or a stop may go unpaid when gas is dear.",
                money(ether(left)), money(ether(daily))
            ));
        }
        Ok(())
    }

    fn send(
        &self,
        signer: &OwnerSigner,
        transactions: &[PlannedTx],
    ) -> Result<Vec<SentTransaction>, OwnerError> {
        send_all(&self.rpc, &self.venue.book, signer, transactions, &*self.setup.user)
    }
}

impl PendingGrant<'_> {
    /// Gives the grant to a hosted Golem, and then sends the remaining transactions, which end the earlier grant.
    pub fn finish(mut self) -> Result<IssuedGrant, OwnerError> {
        if let Some(hosted) = &self.context.hosted {
            hosted.upload(&self.grant, self.allowance.as_ref())?;
        }
        self.issued.sent.extend(self.context.send(&self.signer, &self.remaining)?);
        discard_draft(&self.context.setup)?;
        Ok(self.issued)
    }
}
