//! Stands in for a receipt that no endpoint will give.

use alloy_primitives::B256;
use golem_core::{Amount, Token};
use golem_evm::{BlockHeader, ChainError, EventLog, Rpc, TxReceipt};
use serde_json::json;

use crate::account::holdings::Holdings;
use crate::account::wallet::Account;
use crate::contracts::warden;
use crate::grant::signed::SignedGrant;

impl Account {
    /// A transaction's logs, from those of its block. None at all is no proof that it reverted, since a node that lags
    /// gives none either.
    pub fn logs_of(&self, rpc: &Rpc, hash: B256, block: &BlockHeader) -> Result<Vec<EventLog>, ChainError> {
        let book = &self.venue.book;
        // Some endpoints give logs only for contracts that are named.
        let mut contracts = vec![book.usdc, book.delegation_manager, book.identity_registry, self.anchors];
        contracts.extend(self.tradable().map(|token| self.venue.address(token)).chain(self.annex()));
        if let SignedGrant::Cage { cage, .. } = self.grant.signed {
            contracts.extend([cage, warden(cage)]);
        }
        let mut logs: Vec<EventLog> =
            rpc.request("eth_getLogs", json!([{ "blockHash": block.hash, "address": contracts }]))?;
        logs.retain(|log| log.transaction == hash);
        logs.sort_by_key(|log| log.index);
        Ok(logs)
    }

    /// The receipt of a transaction with these logs. Its cost is what the key's ether fell by in the block.
    pub fn receipt_from_logs(
        &self,
        rpc: &Rpc,
        logs: Vec<EventLog>,
        block: &BlockHeader,
    ) -> Result<TxReceipt, ChainError> {
        let key = self.grant.key();
        let spent = || {
            let before = rpc.balance(key, &rpc.block(block.number.saturating_sub(1))?)?;
            Ok(before.saturating_sub(rpc.balance(key, block)?))
        };
        let cost = match spent() {
            // A node may have pruned that state, and the trade matters more than its gas.
            Err(ChainError::Refused(_)) => 0,
            cost => cost?,
        };
        Ok(TxReceipt::from_logs(block, logs, cost))
    }

    /// By how much a block changed the Golem's cash, and its holding of a token.
    pub fn changes_in(
        &self,
        rpc: &Rpc,
        block: &BlockHeader,
        asset: Token,
    ) -> Result<[Amount; 2], ChainError> {
        let before = self.holdings(rpc, &rpc.block(block.number.saturating_sub(1))?)?;
        let after = self.holdings(rpc, block)?;
        let own = |holdings: &Holdings, token: Token| {
            let share = holdings.share_in(token).filter(|_| !self.has_own_wallet());
            share.unwrap_or(holdings.of(token))
        };
        Ok([self.venue.quote, asset].map(|token| own(&after, token) - own(&before, token)))
    }
}
