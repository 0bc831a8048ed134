//! Stands in for a receipt that no endpoint will give.

use alloy_primitives::B256;
use golem_evm::{BlockHeader, ChainError, EventLog, Rpc, TxReceipt};
use serde_json::json;

use crate::account::wallet::Account;
use crate::contracts::warden;
use crate::grant::signed::SignedGrant;

impl Account {
    /// The receipt of a transaction of the key's, made from the logs of the block that holds it.
    pub fn receipt_from_logs(
        &self,
        rpc: &Rpc,
        hash: B256,
        block: &BlockHeader,
    ) -> Result<TxReceipt, ChainError> {
        let (book, key) = (&self.venue.book, self.grant.key());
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
        let spent = || {
            Ok(rpc
                .balance(key, &rpc.block(block.number.saturating_sub(1))?)?
                .saturating_sub(rpc.balance(key, block)?))
        };
        let cost = match spent() {
            // A node may have pruned that state, and the trade matters more than its gas.
            Err(ChainError::Refused(_)) => 0,
            cost => cost?,
        };
        Ok(TxReceipt::from_logs(block, logs, cost))
    }
}
