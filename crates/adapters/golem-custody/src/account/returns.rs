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
    /// The next transaction for the key to send, or `None` when all has been returned. It ends approvals, then returns
    /// tokens, then ether. Each depends on the state after the last, so they come one at a time.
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
        // Gas is kept back for a Golem that has yet to transfer its identity to its owner.
        let reserve = if holdings.has_identity && sponsor.is_none() { 8 * cost } else { 0 };
        // The owner's part goes first, so that nobody is paid twice if this is interrupted and run again.
        let shares = [(self.grant.owner(), sponsor.map_or(reserve, |sponsor| sponsor.wei.into()))];
        let mut shares = shares.into_iter().chain(sponsor.map(|sponsor| (sponsor.address, 0)));
        Ok(shares.find_map(|(to, kept)| {
            let wei = holdings.gas.checked_sub(kept + cost).filter(|&spare| spare > cost)?;
            Some(PlannedTx::new(format!("return {} of gas", money(ether(wei))), Call::payment(to, wei)))
        }))
    }

    /// Sends every transaction of [`Self::next_return`], and calls `each` as it is mined.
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
