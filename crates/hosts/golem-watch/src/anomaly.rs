//! A pool event that stood out.

use golem_core::Timestamp;
use golem_evm::{Address, B256, EventLog};
use golem_ta::Oddity;
use golem_venues::uniswap::PoolEvent;
use serde::{Deserialize, Serialize};

/// An event that stood out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anomaly {
    /// Its pool, which is zero for a file's.
    pub pool: Address,
    /// When.
    pub time: Timestamp,
    /// Its block.
    pub block: u64,
    /// Its position in that block.
    pub log_index: u64,
    /// Its transaction.
    pub transaction: B256,
    /// `SWAP`, `MINT`, `BURN` or `COLLECT`.
    pub kind: String,
    /// Its Bayesian surprise, in nats.
    pub surprise: f64,
    /// The chief cause of that.
    pub oddity: Oddity,
}

impl Anomaly {
    /// Whether it is worth showing. To one decimal, a slighter one would read as no surprise at all.
    pub fn is_notable(&self) -> bool {
        self.surprise >= 0.05
    }

    pub(crate) fn new(log: &EventLog, event: &PoolEvent, surprise: f64, oddity: Oddity) -> Self {
        let EventLog { address: pool, time, block, index: log_index, transaction, .. } = *log;
        Self { pool, time, block, log_index, transaction, kind: event.kind.into(), surprise, oddity }
    }
}
