//! Logs, in ranges as wide as each endpoint takes.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use alloy_primitives::U64;
use golem_core::Timestamp;
use serde_json::{Value, json};

use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::endpoint::{Connection, Endpoint, RpcCall, parse};
use crate::rpc::failure::EndpointError;
use crate::rpc::limits::narrower_than;
use crate::rpc::types::EventLog;

const DATED_TIMEOUT: Duration = Duration::from_secs(600);
/// The most ranges that are asked for in one request.
const RANGES: usize = 10;

impl Rpc {
    /// The most blocks whose logs one call can have, as far as is known.
    pub fn log_width(&self) -> u64 {
        let now = self.clock().elapsed();
        self.in_order().iter().map(|endpoint| endpoint.limits().log_width(now)).max().unwrap_or(1)
    }

    /// The logs that match a filter in a range of blocks. The query fails if a single block is refused, or once it has
    /// taken longer than `timeout`.
    pub fn logs(
        &self,
        filter: Value,
        blocks: RangeInclusive<u64>,
        timeout: Duration,
    ) -> Result<Vec<EventLog>, ChainError> {
        let ((mut from, last), mut logs) = (blocks.into_inner(), Vec::new());
        let start = self.clock().elapsed();
        while from <= last {
            if self.clock().elapsed() > start + timeout {
                let width = self.log_width();
                return Err(ChainError::Unanswered(format!(
                    "the search of the logs is taking too long, at {width} blocks a call"
                )));
            }
            from = self.read_some_logs(&filter, from..=last, &mut logs)?;
        }
        Ok(logs)
    }

    /// Adds the logs of the first of these blocks, from the endpoint that gives most. Returns the block after those.
    pub(super) fn read_some_logs(
        &self,
        filter: &Value,
        blocks: RangeInclusive<u64>,
        logs: &mut Vec<EventLog>,
    ) -> Result<u64, ChainError> {
        let (mut endpoints, now, wanted) =
            (self.in_order(), self.clock().elapsed(), blocks.end() - blocks.start() + 1);
        let is_failing = |endpoint: &Endpoint| endpoint.demoted_until.load(Relaxed) > now.as_secs();
        endpoints.sort_by_key(|endpoint| {
            (is_failing(endpoint), Reverse(endpoint.limits().log_width(now).min(wanted)))
        });
        // An answer that was too slow or too large may come for fewer blocks.
        let mut widest = u64::MAX;
        self.first_of(endpoints, |node| read_on(node, filter, blocks.clone(), &mut widest, logs))
    }

    /// As [`Self::logs`], but sorted, and with each log's time filled in where the node leaves it out.
    pub fn dated_logs(
        &self,
        filter: Value,
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<EventLog>, ChainError> {
        let mut logs = self.logs(filter, blocks.clone(), DATED_TIMEOUT)?;
        logs.retain(|log| blocks.contains(&log.block));
        logs.sort_by_key(|log| (log.block, log.index));
        logs.dedup_by_key(|log| (log.block, log.index));
        if logs.iter().any(|log| log.time == Timestamp::default()) {
            let mut numbers = Vec::from_iter(logs.iter().map(|log| log.block));
            numbers.dedup();
            for (same, time) in logs.chunk_by_mut(|a, b| a.block == b.block).zip(self.times_of(&numbers)?) {
                same.iter_mut().for_each(|log| log.time = time);
            }
        }
        Ok(logs)
    }
}

/// Adds the logs of the first of these blocks, for as many as one request can have. Returns the block after those.
fn read_on(
    node: &Connection<'_>,
    filter: &Value,
    blocks: RangeInclusive<u64>,
    widest: &mut u64,
    logs: &mut Vec<EventLog>,
) -> Result<u64, EndpointError> {
    let (first, last) = blocks.into_inner();
    let mut width = node.endpoint.limits().log_width(node.now()).min(*widest);
    let mut was_refused = false;
    loop {
        // Until a width is known to work one range is enough to try it, and a wide range is work enough for a request.
        let count = if was_refused || width > 100 { 1 } else { RANGES };
        let starts = (first..=last).step_by(width as usize).take(count);
        let ranges = Vec::from_iter(starts.map(|from| (from, last.min(from + width - 1))));
        let calls = Vec::from_iter(ranges.iter().map(|&range| query(filter, range)));
        let mut next = first;
        for (outcome, (from, to)) in node.ask_some(&Vec::from_iter(&calls)).into_iter().zip(ranges) {
            match (outcome.and_then(parse::<Vec<EventLog>>), narrower_than(to - from + 1)) {
                (Ok(found), _) => {
                    logs.extend(found);
                    next = to + 1;
                    continue;
                }
                (Err(_), _) if next > first => {}
                (Err(EndpointError::Refused(_)), Some(narrower)) => (width, was_refused) = (narrower, true),
                (Err(failure), narrower) => {
                    if matches!(failure, EndpointError::Spoilt(_)) {
                        *widest = narrower.unwrap_or(1);
                    }
                    return Err(failure);
                }
            }
            break;
        }
        if next > first {
            if next - first >= width && (was_refused || *widest == u64::MAX) {
                node.endpoint.limits().takes_logs_of(width, node.now());
            }
            return Ok(next);
        }
    }
}

fn query(filter: &Value, (from, to): (u64, u64)) -> RpcCall {
    let mut filter = filter.clone();
    (filter["fromBlock"], filter["toBlock"]) = (json!(U64::from(from)), json!(U64::from(to)));
    ("eth_getLogs", json!([filter]))
}
