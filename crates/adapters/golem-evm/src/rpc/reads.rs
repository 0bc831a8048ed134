//! Reads of blocks, accounts, receipts and logs.

use std::ops::RangeInclusive;
use std::time::Duration;

use alloy_primitives::{Address, B256, Bytes, U64, U128};
use alloy_sol_types::SolCall;
use serde_json::{Value, json};

use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::endpoint::EndpointError;
use crate::rpc::transport::TransportError;
use crate::rpc::types::{BlockHeader, EventLog, TxReceipt};

/// Base advises ranges under 2,000 blocks.
const WIDEST_RANGE: u64 = 1_900;
const LOG_BACKOFF: Duration = Duration::from_millis(100);

impl Rpc {
    /// The latest block, from an endpoint that has not fallen behind.
    pub fn head(&self) -> Result<BlockHeader, ChainError> {
        self.first(|endpoint| {
            let head: BlockHeader = endpoint.ask("eth_getBlockByNumber", &json!(["latest", false]))?;
            if head.number < self.last_landed() {
                return Err(EndpointError::Refused(
                    "block not found: it is behind the last transaction".into(),
                ));
            }
            self.clock().see_block(head.time);
            match self.clock().now() - head.time > BlockHeader::STALE {
                true => Err(EndpointError::Fault(TransportError::Failed(format!(
                    "its latest block is from {}, so it has fallen behind or this machine's clock is fast",
                    head.time
                )))),
                false => Ok(head),
            }
        })
    }

    /// Whether the node is anvil, whose chain may have a real one's id.
    pub fn is_local(&self) -> bool {
        self.request::<String>("web3_clientVersion", json!([]))
            .is_ok_and(|client| client.starts_with("anvil"))
    }

    /// The block that the chain now has at this height.
    pub fn block(&self, number: u64) -> Result<BlockHeader, ChainError> {
        self.first(|endpoint| {
            let block: Option<BlockHeader> =
                endpoint.ask("eth_getBlockByNumber", &json!([U64::from(number), false]))?;
            block.ok_or_else(|| EndpointError::Refused(format!("it does not have block {number}")))
        })
    }

    /// How many transactions an account had sent by the end of a block.
    pub fn nonce(&self, account: Address, block: &BlockHeader) -> Result<u64, ChainError> {
        Ok(self.request::<U64>("eth_getTransactionCount", json!([account, block.pin()]))?.to())
    }

    /// An account's ether, in wei.
    pub fn balance(&self, account: Address, block: &BlockHeader) -> Result<u128, ChainError> {
        Ok(self.request::<U128>("eth_getBalance", json!([account, block.pin()]))?.to())
    }

    /// An account's code.
    pub fn code(&self, account: Address, block: &BlockHeader) -> Result<Bytes, ChainError> {
        self.request("eth_getCode", json!([account, block.pin()]))
    }

    /// A transaction's receipt. `None` proves nothing: the node may be behind.
    pub fn receipt(&self, hash: B256) -> Result<Option<TxReceipt>, ChainError> {
        // One node may have pruned what another still has.
        let lacking = std::cell::Cell::new(false);
        let found = self.first(|endpoint| {
            let receipt: Option<TxReceipt> = endpoint.ask("eth_getTransactionReceipt", &json!([hash]))?;
            lacking.set(lacking.get() || receipt.is_none());
            receipt.ok_or_else(|| EndpointError::Refused("it has no such receipt".into()))
        });
        found.map(Some).or_else(|error| if lacking.get() { Ok(None) } else { Err(error) })
    }

    /// Calls a view function at a block.
    pub fn call<C: SolCall>(
        &self,
        to: Address,
        call: &C,
        block: &BlockHeader,
    ) -> Result<C::Return, ChainError> {
        let data = Bytes::from(call.abi_encode());
        let output: Bytes = self.request("eth_call", json!([{ "to": to, "data": data }, block.pin()]))?;
        C::abi_decode_returns(&output).map_err(|_| {
            ChainError::Unanswered(format!("there is no contract at {to} that answers {}", C::SIGNATURE))
        })
    }

    /// The logs that match a filter in a range of blocks. A range that fails is halved and tried again after a pause.
    /// The query fails if a single block does, or once it has taken longer than `timeout`.
    pub fn logs(
        &self,
        mut filter: Value,
        blocks: RangeInclusive<u64>,
        timeout: Duration,
    ) -> Result<Vec<EventLog>, ChainError> {
        let ((mut from, last), mut width, mut logs) = (blocks.into_inner(), WIDEST_RANGE, Vec::new());
        let start = self.clock().elapsed();
        while from <= last {
            if self.clock().elapsed() > start + timeout {
                return Err(ChainError::Unanswered("the search of the logs is taking too long".into()));
            }
            let to = last.min(from + width - 1);
            (filter["fromBlock"], filter["toBlock"]) = (json!(U64::from(from)), json!(U64::from(to)));
            match self.request::<Vec<EventLog>>("eth_getLogs", json!([filter])) {
                Ok(found) => {
                    logs.extend(found);
                    from = to + 1;
                }
                Err(error) if from == to => return Err(error),
                Err(_) => {
                    width = (to - from).div_ceil(2);
                    self.clock().sleep(LOG_BACKOFF);
                }
            }
        }
        Ok(logs)
    }
}
