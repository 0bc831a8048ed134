//! Returns what is left in a key's wallet when its Golem ends.

use alloy_primitives::{Address, B256};
use golem_core::Amount;
use golem_core::format::money;
use golem_evm::{Call, ChainError, Fees, PlannedTx, Rpc, Signer, TxSender, ether};

use crate::account::wallet::Account;

/// Two approvals, two tokens, and ether for the owner and a sponsor.
const MAX_RETURN_TXS: usize = 6;

/// Someone other than the owner who gave a key its gas, and gets back what is left of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Sponsor {
    /// Their account.
    pub address: Address,
    /// What they gave.
    pub wei: u64,
}

impl Account {
    /// What the key itself sends to give everything back: approvals ended, a float's tokens, and then its ether.
    /// Each depends on the last, so there is one at a time, until `None`.
    pub fn next_return(&self, rpc: &Rpc, sponsor: Option<Sponsor>) -> Result<Option<PlannedTx>, ChainError> {
        let head = rpc.head()?;
        let holdings = self.holdings(rpc, &head)?;
        if let Some(approved) = holdings.approved.into_iter().find(|approved| approved.is_positive()) {
            return Ok(Some(PlannedTx::new(
                format!("end the router's approval for {}", approved.token()),
                self.approve(Amount::zero(approved.token())),
            )));
        }
        if let Some(tokens) = holdings.in_key.into_iter().find(|tokens| tokens.is_positive()) {
            return Ok(Some(PlannedTx::new(format!("return {}", money(tokens)), self.sweep(tokens))));
        }
        let cost = 200_000 * Fees::at(head.base_fee).most + self.venue.snapshot(rpc, &head)?.l1_fee;
        // A Golem that is still to hand its identity over needs gas for that.
        let chores = if holdings.has_identity && sponsor.is_none() { 8 * cost } else { 0 };
        // The owner's part goes first, so that being cut off and starting again pays nobody twice.
        let shares = [(self.grant.owner(), sponsor.map_or(chores, |sponsor| sponsor.wei.into()))];
        let mut shares = shares.into_iter().chain(sponsor.map(|sponsor| (sponsor.address, 0)));
        Ok(shares.find_map(|(to, kept)| {
            let wei = holdings.gas.checked_sub(kept + cost).filter(|&spare| spare > cost)?;
            Some(PlannedTx::new(format!("return {} of gas", money(ether(wei))), Call::payment(to, wei)))
        }))
    }

    /// Sends all that [`Self::next_return`] asks for, and tells `each` of it.
    pub fn return_funds(
        &self,
        rpc: &Rpc,
        key: &Signer,
        sponsor: Option<Sponsor>,
        mut each: impl FnMut(&PlannedTx, B256),
    ) -> Result<(), ChainError> {
        for _ in 0..MAX_RETURN_TXS {
            let Some(tx) = self.next_return(rpc, sponsor)? else { break };
            each(&tx, TxSender::new(rpc, &self.venue.book, key).run(&tx)?);
        }
        Ok(())
    }
}
