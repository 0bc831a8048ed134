//! Reads of blocks, accounts and receipts.

use std::ops::RangeInclusive;

use alloy_primitives::{Address, B256, Bytes, U64, U128};
use alloy_sol_types::SolCall;
use golem_core::Span;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::failure::EndpointError;
use crate::rpc::types::{BlockHeader, TxReceipt};

/// A node that lacks the state of a block that is older than this has pruned it, and is not merely behind.
const LONGEST_LAG: Span = Span::from_seconds(15);

impl Rpc {
    /// The latest block, from an endpoint that has not fallen behind.
    pub fn head(&self) -> Result<BlockHeader, ChainError> {
        self.first(|endpoint| {
            let head: BlockHeader = endpoint.ask("eth_getBlockByNumber", &json!(["latest", false]))?;
            if head.number < self.last_landed() {
                return Err(EndpointError::Lagging("it is behind the last transaction".into()));
            }
            self.clock().see_block(head.time);
            match self.clock().now() - head.time > BlockHeader::STALE {
                true => Err(EndpointError::Unfit(format!(
                    "its latest block is from {}, so it has fallen behind or this machine's clock is fast",
                    head.time
                ))),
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
        let (method, params) = ("eth_getBlockByNumber", json!([U64::from(number), false]));
        if let Some(block) = self.take_prefetched(method, &params) {
            return Ok(block);
        }
        self.first(|endpoint| {
            let block: Option<BlockHeader> = endpoint.ask(method, &params)?;
            block.ok_or_else(|| EndpointError::Refused(format!("it does not have block {number}")))
        })
    }

    /// The blocks at these heights, in as few requests as the endpoints allow.
    pub fn blocks(&self, numbers: RangeInclusive<u64>) -> Result<Vec<BlockHeader>, ChainError> {
        let call = |number: u64| ("eth_getBlockByNumber", json!([U64::from(number), false]));
        let answers = self.batch(&Vec::from_iter(numbers.clone().map(call)))?;
        // An endpoint that lacks one answers with null, and another may have it.
        let read =
            |(number, answer): (u64, Value)| serde_json::from_value(answer).or_else(|_| self.block(number));
        numbers.zip(answers).map(read).collect()
    }

    /// How many transactions an account had sent by the end of a block.
    pub fn nonce(&self, account: Address, block: &BlockHeader) -> Result<u64, ChainError> {
        Ok(self.read_account::<U64>("eth_getTransactionCount", account, block)?.to())
    }

    /// An account's ether, in wei.
    pub fn balance(&self, account: Address, block: &BlockHeader) -> Result<u128, ChainError> {
        Ok(self.read_account::<U128>("eth_getBalance", account, block)?.to())
    }

    /// An account's code.
    pub fn code(&self, account: Address, block: &BlockHeader) -> Result<Bytes, ChainError> {
        self.read_account("eth_getCode", account, block)
    }

    fn read_account<T: DeserializeOwned>(
        &self,
        method: &str,
        account: Address,
        block: &BlockHeader,
    ) -> Result<T, ChainError> {
        let params = json!([account, block.pin()]);
        if let Some(answer) = self.take_prefetched(method, &params) {
            return Ok(answer);
        }
        let is_old = self.clock().now() - block.time > LONGEST_LAG;
        self.first(|endpoint| match endpoint.ask(method, &params) {
            Err(EndpointError::Lagging(words)) if is_old => Err(EndpointError::Refused(words)),
            outcome => outcome,
        })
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
}
