//! Blocks, logs and receipts, as a node returns them.

use alloy_primitives::{Address, B256, Bytes, U64, U128};
use alloy_sol_types::SolEvent;
use golem_core::{Span, Timestamp};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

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

    /// How long a transaction waits for so many confirmations: two seconds for each after its own block. Base makes
    /// five blocks a second, so a count of them would be next to no wait at all.
    pub fn time_to_confirm(confirmations: u64) -> Span {
        Span::from_seconds(2 * confirmations.saturating_sub(1) as i64)
    }

    /// Whether an earlier block is old enough, with this one as the head. It must also be that many blocks deep, since
    /// on a chain that has stalled one block can bring any time.
    pub fn confirms(&self, block: &Self, confirmations: u64) -> bool {
        self.number + 1 >= block.number + confirmations
            && self.time - block.time >= Self::time_to_confirm(confirmations)
    }

    /// The block parameter that names it by hash (EIP-1898), so that a reorg cannot change what is read.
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
    /// A log that was read from a file. The pair is its block and its index in that block.
    pub fn new(
        transaction: B256,
        (block, index): (u64, u64),
        time: Timestamp,
        topics: Vec<B256>,
        data: Bytes,
    ) -> Self {
        Self { address: Address::ZERO, topics, data, transaction, block, index, time }
    }

    /// The event, if this log is one of that type from that contract.
    pub fn decode<E: SolEvent>(&self, emitter: Address) -> Option<E> {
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
    /// What can be known of a transaction with no receipt, from its logs and the wei that it cost. One that reverted
    /// has no logs.
    pub fn from_logs(block: &BlockHeader, logs: Vec<EventLog>, cost: u128) -> Self {
        Self {
            block_number: block.number,
            block_hash: block.hash,
            gas_used: 1,
            status: U64::from(!logs.is_empty()),
            logs,
            effective_gas_price: cost,
            l1_fee: 0,
        }
    }

    /// The same for one that has no logs to leave, and that succeeds when it is run again.
    pub(crate) fn without_logs(block: &BlockHeader) -> Self {
        Self { status: U64::ONE, ..Self::from_logs(block, Vec::new(), 0) }
    }

    /// Whether it did not revert.
    pub fn succeeded(&self) -> bool {
        !self.status.is_zero()
    }

    /// All that it cost in wei, with Base's fee for posting it to Ethereum.
    pub fn cost(&self) -> u128 {
        u128::from(self.gas_used) * self.effective_gas_price + self.l1_fee
    }
}
