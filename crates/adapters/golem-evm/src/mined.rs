//! Tells what came of an owner's transaction, also through an endpoint that gives no receipts.

use std::time::Duration;

use alloy_primitives::{Address, B256, Bytes, U64, U256};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Call;
use crate::error::ChainError;
use crate::fork::Fork;
use crate::rpc::client::Rpc;
use crate::rpc::types::{BlockHeader, EventLog, TxReceipt};

/// A node's index of logs can lag behind its blocks, so it is asked again this often.
const LOG_TRIES: usize = 4;
const LOG_WAIT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FoundTx {
    block_number: Option<U64>,
    from: Address,
    to: Option<Address>,
    input: Bytes,
    #[serde(default)]
    value: U256,
}

impl Rpc {
    /// A transaction's receipt once it is mined. If no endpoint gives one, it is made from the block's logs, with no
    /// cost. It fails with [`ChainError::Refused`] only if the transaction was mined and its outcome cannot be told.
    pub fn outcome(&self, hash: B256) -> Result<Option<TxReceipt>, ChainError> {
        if let Ok(receipt) = self.receipt(hash) {
            return Ok(receipt);
        }
        let unanswered = |error: ChainError| ChainError::Unanswered(error.to_string());
        let tx: Option<FoundTx> =
            self.request("eth_getTransactionByHash", json!([hash])).map_err(unanswered)?;
        let Some((number, tx)) = tx.and_then(|tx| Some((tx.block_number?.to(), tx))) else { return Ok(None) };
        let block = self.block(number).map_err(unanswered)?;
        let mut filter = json!({ "blockHash": block.hash });
        let mut logs = self.logs_left_by(hash, &filter);
        if logs.is_empty() {
            match self.emitters(tx, &block) {
                Some(emitters) if emitters.is_empty() => return Ok(Some(TxReceipt::without_logs(&block))),
                // Some endpoints give logs only for contracts that are named.
                Some(emitters) => filter["address"] = json!(emitters),
                None => {}
            }
        }
        for _ in 0..LOG_TRIES {
            if logs.is_empty() {
                self.clock().sleep(LOG_WAIT);
                logs = self.logs_left_by(hash, &filter);
            }
        }
        if logs.is_empty() {
            return Err(ChainError::Refused(format!(
                "transaction {hash} was mined, and may have reverted: the endpoint gives neither its receipt nor any logs of it. Look it up in a block explorer before you run this again"
            ).into()));
        }
        Ok(Some(TxReceipt::from_logs(&block, logs, 0)))
    }

    /// None at all if they cannot be read.
    fn logs_left_by(&self, hash: B256, filter: &Value) -> Vec<EventLog> {
        let mut logs: Vec<EventLog> = self.request("eth_getLogs", json!([filter])).unwrap_or_default();
        logs.retain(|log| log.transaction == hash);
        logs.sort_by_key(|log| log.index);
        logs
    }

    /// The contracts that emit logs when a transaction is run again at the start of its block, if it then succeeds.
    fn emitters(&self, tx: FoundTx, block: &BlockHeader) -> Option<Vec<Address>> {
        let call = Call::encoded(tx.to?, tx.input).with_value(tx.value.saturating_to());
        let mut fork = Fork::new(self, &self.block(block.number.checked_sub(1)?).ok()?).ok()?;
        let mut emitters = Vec::from_iter(
            fork.simulate(tx.from, call, block.time).ok()?.logs().iter().map(|log| log.address),
        );
        emitters.sort();
        emitters.dedup();
        Some(emitters)
    }
}
