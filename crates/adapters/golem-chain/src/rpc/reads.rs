//! Blocks, receipts, logs and calls.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use alloy_primitives::{Address, B256, Bytes, U64, U128};
use alloy_sol_types::{SolCall, SolEvent};
use golem_core::{Span, Timestamp};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Miss, Rpc, TransportError};
use crate::ChainError;

/// Base advises ranges under 2,000 blocks.
const WIDEST_RANGE: u64 = 1_900;
const LOG_BACKOFF: Duration = Duration::from_millis(100);

fn small<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    // Bounded, so that no sum of a node's numbers can overflow.
    U64::deserialize(deserializer).map(|number| number.to::<u64>().min(1 << 48))
}

fn large<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u128, D::Error> {
    Option::<U128>::deserialize(deserializer).map(|wei| wei.map_or(0, |wei| wei.to::<u128>().min(1 << 72)))
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    small(deserializer).map(|seconds| Timestamp::from_unix(seconds.min(1 << 33) as i64))
}

/// A block.
#[derive(Clone, Debug, Deserialize)]
pub struct BlockHeader {
    /// Its height.
    #[serde(deserialize_with = "small")]
    pub number: u64,
    /// Its hash.
    pub hash: B256,
    /// Its time.
    #[serde(rename = "timestamp", deserialize_with = "time")]
    pub time: Timestamp,
    /// Its base fee, in wei.
    #[serde(rename = "baseFeePerGas", default, deserialize_with = "large")]
    pub base_fee: u128,
    /// The hashes of its transactions.
    pub transactions: Vec<B256>,
}

impl BlockHeader {
    /// A head older than this means that the node has fallen behind, or the chain has stopped.
    pub const STALE: Span = Span::from_seconds(60);

    /// Names it by hash, so that a reorg cannot change what is read.
    pub(crate) fn pin(&self) -> Value {
        json!({ "blockHash": self.hash })
    }
}

/// An event.
#[derive(Clone, Debug, Deserialize)]
pub struct EventLog {
    /// The contract that emitted it.
    pub address: Address,
    /// Its topics.
    pub topics: Vec<B256>,
    /// Its data.
    pub data: Bytes,
    /// Its transaction.
    #[serde(rename = "transactionHash")]
    pub transaction: B256,
    /// The height of its block.
    #[serde(rename = "blockNumber", default, deserialize_with = "small")]
    pub block: u64,
    /// Its position in that block.
    #[serde(rename = "logIndex", default, deserialize_with = "small")]
    pub index: u64,
    /// The time of that block, or 1970 from a node that does not say.
    #[serde(rename = "blockTimestamp", default, deserialize_with = "time")]
    pub time: Timestamp,
}

impl EventLog {
    /// One that was read from a file, at a block and a position in it.
    pub fn new(
        transaction: B256,
        (block, index): (u64, u64),
        time: Timestamp,
        topics: Vec<B256>,
        data: Bytes,
    ) -> Self {
        Self { address: Address::ZERO, topics, data, transaction, block, index, time }
    }

    pub(crate) fn decode<E: SolEvent>(&self, emitter: Address) -> Option<E> {
        E::decode_raw_log(&self.topics, &self.data).ok().filter(|_| self.address == emitter)
    }
}

/// What a transaction did.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TxReceipt {
    /// Its block's height.
    #[serde(deserialize_with = "small")]
    pub block_number: u64,
    /// Its block's hash.
    pub block_hash: B256,
    /// The gas that it used.
    #[serde(deserialize_with = "small")]
    pub gas_used: u64,
    /// Its events.
    pub logs: Vec<EventLog>,
    status: U64,
    #[serde(deserialize_with = "large")]
    effective_gas_price: u128,
    #[serde(default, deserialize_with = "large")]
    l1_fee: u128,
}

impl TxReceipt {
    /// Whether it did not revert.
    pub fn succeeded(&self) -> bool {
        !self.status.is_zero()
    }

    /// All that it cost in wei, with Base's fee for posting it to Ethereum.
    pub fn cost(&self) -> u128 {
        u128::from(self.gas_used) * self.effective_gas_price + self.l1_fee
    }
}

impl Rpc {
    /// The latest block, from an endpoint that has not fallen behind.
    pub fn head(&self) -> Result<BlockHeader, ChainError> {
        self.first(|endpoint| {
            let head: BlockHeader = endpoint.ask("eth_getBlockByNumber", &json!(["latest", false]))?;
            if head.number < self.shared.landed.load(Relaxed) {
                return Err(Miss::Refused("block not found: it is behind the last transaction".into()));
            }
            match self.clock().now() - head.time > BlockHeader::STALE {
                true => Err(Miss::Fault(TransportError::Failed(format!(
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
            block.ok_or_else(|| Miss::Refused(format!("it does not have block {number}")))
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
            receipt.ok_or_else(|| Miss::Refused("it has no such receipt".into()))
        });
        found.map(Some).or_else(|error| if lacking.get() { Ok(None) } else { Err(error) })
    }

    pub(crate) fn call<C: SolCall>(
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

    /// The logs that match a filter in a range of blocks. A range that fails is halved and tried again after a
    /// pause, and if one block alone fails, so does the whole query. So it does when it has taken longer than `patience`.
    pub fn logs(
        &self,
        mut filter: Value,
        blocks: RangeInclusive<u64>,
        patience: Duration,
    ) -> Result<Vec<EventLog>, ChainError> {
        let ((mut from, last), mut width, mut logs) = (blocks.into_inner(), WIDEST_RANGE, Vec::new());
        let start = self.clock().elapsed();
        while from <= last {
            if self.clock().elapsed() > start + patience {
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
