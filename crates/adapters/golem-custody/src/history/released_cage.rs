//! The history that the PolicyCage of version 0.1.0 left. It kept no bookings, so its events have to be searched for.

use std::ops::RangeInclusive;

use alloy_primitives::B256;
use alloy_sol_types::{SolCall, SolEvent, SolValue};
use golem_core::Amount;
use golem_evm::{ChainError, EventLog, Rpc, SentTx, TxReceipt, to_amount};
use serde_json::json;

use crate::abi::{Delegation, Manager, PolicyCage, Terms};
use crate::account::transfers::LOG_SEARCH_TIMEOUT;
use crate::account::wallet::Account;
use crate::contracts::RELEASED_CAGE;

impl Account {
    /// Whether any of its history may be there.
    pub(super) fn has_used_released_cage(&self) -> bool {
        !self.has_own_wallet() && (!self.is_current() || self.grant.carried_from().is_some())
    }

    /// The Golem's swaps there, and what its owner has reclaimed, oldest first.
    pub(super) fn released_cage_logs(
        &self,
        rpc: &Rpc,
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<EventLog>, ChainError> {
        let Some(terms) = self.grant.terms() else { return Ok(Vec::new()) };
        let events = [PolicyCage::Swapped::SIGNATURE_HASH, PolicyCage::Reclaimed::SIGNATURE_HASH];
        let topics = json!([events, self.grant.delegator().into_word(), terms.name]);
        let mut logs =
            rpc.logs(json!({ "address": RELEASED_CAGE, "topics": topics }), blocks, LOG_SEARCH_TIMEOUT)?;
        logs.sort_by_key(|log| (log.block, log.index));
        Ok(logs)
    }

    /// By how much a swap of the Golem's changed its share of a base token, if the log is of one.
    pub(super) fn swapped_in(&self, log: &EventLog) -> Option<Amount> {
        let event: PolicyCage::Swapped = log.decode(RELEASED_CAGE)?;
        let token = self.tradable().find(|&token| self.venue.address(token) == event.token)?;
        let change =
            if event.sell { -to_amount(event.paid, token) } else { to_amount(event.received, token) };
        (event.owner == self.grant.delegator() && self.is_named(event.name)).then_some(change)
    }

    /// The same for what its owner has taken out of that share.
    pub(super) fn reclaimed_in(&self, log: &EventLog) -> Option<Amount> {
        let event: PolicyCage::Reclaimed = log.decode(RELEASED_CAGE)?;
        let token = self.tradable().find(|&token| self.venue.address(token) == event.token)?;
        (event.owner == self.grant.delegator() && self.is_named(event.name))
            .then(|| -to_amount(event.held, token))
    }

    /// Whether a transaction is an order of another of the owner's Golems there, or the owner's exit from one.
    pub(super) fn is_released_siblings(&self, sent: &SentTx, receipt: &TxReceipt) -> bool {
        let owner = self.grant.delegator();
        let ended = |log: &EventLog| {
            let revoked =
                log.decode::<PolicyCage::Revoked>(RELEASED_CAGE).map(|event| (event.owner, event.name));
            let reclaimed =
                log.decode::<PolicyCage::Reclaimed>(RELEASED_CAGE).map(|event| (event.owner, event.name));
            revoked.or(reclaimed).filter(|&(whose, _)| whose == owner).map(|(_, name)| name)
        };
        let names = match sent.from == owner {
            true => Vec::from_iter(receipt.logs.iter().filter_map(ended)),
            false => self.names_redeemed(sent).unwrap_or_default(),
        };
        !names.is_empty() && !names.into_iter().any(|name| self.is_named(name))
    }

    /// The Golems that a call acts for, if that cage checks all that it does.
    fn names_redeemed(&self, sent: &SentTx) -> Option<Vec<B256>> {
        let call = Manager::redeemDelegationsCall::abi_decode(&sent.input).ok();
        let contexts = call.filter(|_| sent.to == Some(self.venue.book.delegation_manager))?.contexts;
        let name = |context: &[u8]| {
            let root = Vec::<Delegation>::abi_decode(context).ok()?.pop()?;
            let caveat = root.caveats.iter().find(|caveat| caveat.enforcer == RELEASED_CAGE)?;
            Some(Terms::abi_decode(&caveat.terms).ok()?.name)
        };
        contexts.iter().map(|context| name(context)).collect()
    }

    pub(super) fn is_named(&self, name: B256) -> bool {
        self.grant.terms().is_some_and(|terms| terms.name == name)
    }
}
