//! A grant that is signed now, with the owner's key or their browser wallet.

use bardo_user::{Proposal, ProposalPart};
use golem_core::format::money;
use golem_custody::{Account, Grant, Offer};
use golem_defi::Override;
use golem_evm::{Address, OwnerSigner, PlannedTx, ether};
use serde::Serialize;
use serde_json::json;

use crate::context::{GrantContext, GrantSummary, allowance_path, allowance_revocation};
use crate::error::OwnerError;
use crate::ether::ether_left;
use crate::terms::GrantTerms;
use crate::transactions::{Delivery, OwnerWallet, SentTransaction, list, send_all};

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

impl GrantContext {
    /// Shows a grant, asks, signs it, and sends what must come before its use. `overrides` are the strategy's.
    pub fn sign(
        &self,
        terms: &GrantTerms,
        signer: &OwnerSigner,
        overrides: &[Override],
    ) -> Result<PendingGrant<'_>, OwnerError> {
        let owner = self.owner_of(signer)?;
        let offer = self.offer(terms, owner, overrides)?;
        let account = self.account(offer.draft())?;
        let mut preparations = self.preparations(&account)?;
        let gas = Vec::from_iter(account.gas_tx(&self.rpc, self.gas_wei(terms, &account)?)?);
        let superseding = self.replacement_txs(&account)?;
        let summary = self.summarize(&account, self.strategy(overrides).ok().as_ref())?;
        let mut shown = summary.terms.clone();
        let mut allowance = None;
        if let (Some(hosted), Some(daily)) = (&self.hosted, terms.self_extend) {
            let parties = (owner, hosted.hosting_key);
            let offer = Offer::daily(&self.rpc, &self.venue.book, parties, daily, self.length(terms))?;
            for needed in self.account(offer.draft())?.setup_txs(&self.rpc, 0)? {
                if preparations.iter().all(|planned| planned.what != needed.what) {
                    preparations.push(needed);
                }
            }
            shown.push(("Hosting".into(), format!(
                "{} may also draw {} a day of your USDC, to extend the Golem while it is in profit. Anyone who steals that key can draw the same.",
                hosted.hosting_key, money(daily)
            )));
            allowance = Some(offer);
        }
        let mut sections = vec![ProposalPart::facts("You will sign this grant", shown)];
        let transactions = [&preparations[..], &gas, &superseding].concat();
        self.check_ether(&account, &transactions)?;
        if !transactions.is_empty() {
            sections.push(list("You will also", &transactions));
        }
        self.setup.user.confirm(&Proposal::to_sign(sections))?;

        // Both are signed before anything is sent, so that a wallet that cannot sign them has paid for nothing.
        let grant = self.sign_offer("sign the grant", offer, signer)?;
        let allowance = allowance
            .map(|offer| self.sign_offer("sign its allowance for hosting", offer, signer))
            .transpose()?;
        // A hosted key returns its ether only to the owner of a grant, so it gets its grant before any ether.
        let (now, later) =
            transactions.split_at(preparations.len() + if self.hosted.is_some() { 0 } else { gas.len() });
        let mut sent = self.send(signer, now)?;
        if let Some(allowance) = &allowance {
            sent.extend(self.send(signer, &allowance_revocation(&self.setup, &self.rpc, &self.venue)?)?);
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
            remaining: later.to_vec(),
            issued: IssuedGrant { summary, sent },
        })
    }

    /// Asks, and sends the approval of Permit2 that a grant to an embedded wallet needs, if it is still lacking.
    pub fn approve_permit2(
        &self,
        terms: &GrantTerms,
        signer: &OwnerSigner,
        overrides: &[Override],
    ) -> Result<Vec<SentTransaction>, OwnerError> {
        let owner = self.owner_of(signer)?;
        let offer = self.offer(terms, owner, overrides)?;
        let approvals = self.account(offer.draft())?.setup_txs(&self.rpc, 0)?;
        let wallet = OwnerWallet::connect(signer.clone(), self.venue.book.chain_id, Some(owner))?;
        match wallet.submit(&self.rpc, &self.venue.book, Vec::new(), approvals, &*self.setup.user)? {
            Delivery::Sent(sent) => Ok(sent),
            Delivery::Unsent(_) => unreachable!("a wallet with its key sends"),
        }
    }

    /// The account that is to give the grant. One that is in force can be renewed only by its own owner.
    pub(crate) fn owner_of(&self, signer: &OwnerSigner) -> Result<Address, OwnerError> {
        let earlier = self.earlier.as_ref().map(|earlier| earlier.grant().owner());
        Ok(signer.account(self.venue.book.chain_id, earlier)?)
    }

    fn sign_offer(&self, what: &str, offer: Offer, signer: &OwnerSigner) -> Result<Grant, OwnerError> {
        let wallet = match signer {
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

    /// What the owner sends before a grant is used, but for its key's gas.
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
    ) -> Result<(), OwnerError> {
        let left = ether_left(&self.rpc, account.grant().owner(), transactions)?;
        let daily = account.grant().bounds().gas;
        if !account.is_float() && left < daily {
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
        Ok(self.issued)
    }
}
