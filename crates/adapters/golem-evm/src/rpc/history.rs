//! Converts between block numbers and times.

use std::ops::RangeInclusive;
use std::time::Duration;

use golem_core::{Span, Timestamp};
use serde_json::Value;

use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::types::{BlockHeader, EventLog};

/// An OP Stack chain makes a block this often, without fail.
const BLOCK_SECONDS: i64 = 2;
const TIMEOUT: Duration = Duration::from_secs(60);

impl Rpc {
    /// The first block at or after a time, or else the one after `head`.
    pub fn block_at(&self, time: Timestamp, head: &BlockHeader) -> Result<u64, ChainError> {
        let (mut low, mut high) = (0, head.number + 1);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.block(middle)?.time < time { (middle + 1, high) } else { (low, middle) };
        }
        Ok(low)
    }

    /// As [`Self::logs`], but sorted, and with each log's time filled in where the node leaves it out.
    pub fn dated_logs(
        &self,
        filter: Value,
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<EventLog>, ChainError> {
        let mut logs = self.logs(filter, blocks.clone(), TIMEOUT)?;
        logs.retain(|log| blocks.contains(&log.block));
        logs.sort_by_key(|log| (log.block, log.index));
        logs.dedup_by_key(|log| (log.block, log.index));
        let (Some(first), Some(last)) = (logs.first(), logs.last()) else { return Ok(logs) };
        if logs.iter().any(|log| log.time == Timestamp::default()) {
            let (first, last) = (self.block(first.block)?, self.block(last.block)?);
            let due = |block: u64| {
                first.time + Span::from_seconds(block.saturating_sub(first.number) as i64 * BLOCK_SECONDS)
            };
            for same in logs.chunk_by_mut(|a, b| a.block == b.block) {
                let time = if due(last.number) == last.time {
                    due(same[0].block)
                } else {
                    self.block(same[0].block)?.time
                };
                same.iter_mut().for_each(|log| log.time = time);
            }
        }
        Ok(logs)
    }
}
