//! The client against a node of a hundred million blocks, with Base's limits, on a clock that skips its waits.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use alloy_primitives::{B256, U64};
use golem_core::{Span, Timestamp};
use serde_json::{Value, json};

use crate::{ChainError, Clock, Rpc, Transport, TransportError};

/// Blocks took two seconds until this one, and a fifth of a second since.
const SPEED_UP: u64 = 50_000_000;
const HEAD: u64 = 100_000_002;
const OLDEST_KEPT: u64 = 40_000_000;

fn time_of(number: u64) -> u64 {
    1_600_000_000 + 2 * number.min(SPEED_UP) + number.saturating_sub(SPEED_UP) / 5
}

#[derive(Default)]
struct Node(Mutex<Traffic>);

#[derive(Default)]
struct Traffic {
    waited: Duration,
    /// When each call that was within the rate limit came.
    accepted: Vec<Duration>,
    refused: usize,
}

fn number(value: &Value) -> u64 {
    serde_json::from_value::<U64>(value.clone()).map_or(HEAD, |number| number.to())
}

impl Node {
    fn answer(&self, call: &Value) -> Value {
        let (traffic, first) = (&mut *self.0.lock().unwrap(), &call["params"][0]);
        let this_second =
            traffic.accepted.iter().filter(|&&time| traffic.waited - time < Duration::from_secs(1));
        let outcome = match call["method"].as_str().unwrap() {
            _ if this_second.count() >= 25 => Err((-32_011, "request limit reached")),
            "eth_chainId" => Ok(json!("0x2105")),
            "eth_getBlockByNumber" if number(first) < OLDEST_KEPT => Err((4_444, "pruned history unavailable")),
            "eth_getBlockByNumber" => Ok(json!({
                "number": U64::from(number(first)), "timestamp": U64::from(time_of(number(first))), "hash": B256::ZERO, "transactions": [],
            })),
            _ if number(&first["toBlock"]) >= number(&first["fromBlock"]) + 10 => Err((-32_600, "the range is too wide")),
            _ => Ok(Value::from_iter((number(&first["fromBlock"])..=number(&first["toBlock"])).map(|block| {
                json!({ "address": crate::Address::ZERO, "topics": [], "data": "0x", "transactionHash": B256::ZERO, "blockNumber": U64::from(block) })
            }))),
        };
        match outcome {
            Ok(result) => {
                traffic.accepted.push(traffic.waited);
                json!({ "id": call["id"], "result": result })
            }
            Err((code, message)) => {
                traffic.refused += 1;
                json!({ "id": call["id"], "error": { "code": code, "message": message } })
            }
        }
    }

    /// How many calls it has answered and refused since this was last asked.
    fn take_counts(&self) -> (usize, usize) {
        let mut traffic = self.0.lock().unwrap();
        (std::mem::take(&mut traffic.accepted).len(), std::mem::take(&mut traffic.refused))
    }
}

impl Transport for Node {
    fn name(&self) -> &str {
        "node"
    }

    fn send(&self, request: &Value) -> Result<Value, TransportError> {
        Ok(request.as_array().map_or_else(
            || self.answer(request),
            |calls| calls.iter().map(|call| self.answer(call)).collect(),
        ))
    }
}

impl Clock for Node {
    fn elapsed(&self) -> Duration {
        Duration::from_secs(time_of(HEAD)) + self.0.lock().unwrap().waited
    }

    fn sleep(&self, time: Duration) {
        self.0.lock().unwrap().waited += time;
    }
}

fn connect() -> (Arc<Node>, Rpc) {
    let node = Arc::<Node>::default();
    (node.clone(), Rpc::new(vec![node.clone()], None, node))
}

#[test]
fn a_block_is_found_by_its_time_in_a_few_reads_without_block_0() {
    let (node, rpc) = connect();
    let head = rpc.head().unwrap();
    for (ago, most_reads) in [(0, 6), (60, 10), (7 * 86_400, 12), (200 * 86_400, 40)] {
        node.take_counts();
        let time = head.time - Span::from_seconds(ago);
        let found = rpc.block_at(time, &head).unwrap();
        assert!(time_of(found - 1) < time.unix() as u64 && time_of(found) >= time.unix() as u64);
        let (reads, _) = node.take_counts();
        assert!(reads <= most_reads, "{reads} reads for {ago} seconds");
    }
    let too_old = rpc.block_at(Timestamp::from_unix(time_of(1_000) as i64), &head);
    assert!(
        matches!(too_old, Err(ChainError::Refused(words)) if words.to_string().contains("keeps no blocks from before"))
    );
    assert_eq!(rpc.genesis().unwrap(), None);
}

#[test]
fn three_confirmations_are_four_seconds() {
    let (_, rpc) = connect();
    let head = rpc.head().unwrap();
    let confirmed = rpc.confirmed(&head, 3).unwrap();
    assert_eq!((head.time - confirmed.time).seconds(), 4);
    assert!(head.confirms(&confirmed, 3) && !head.confirms(&rpc.block(confirmed.number + 1).unwrap(), 3));
}

#[test]
fn logs_come_whole_and_dated_within_a_rate_limit_and_a_cap_that_are_remembered() {
    let (node, rpc) = connect();
    for most_refused in [40, 12] {
        let logs = rpc.dated_logs(json!({}), HEAD - 999..=HEAD).unwrap();
        let found = Vec::from_iter(logs.iter().map(|log| (log.block, log.time.unix() as u64)));
        assert_eq!(found, Vec::from_iter((HEAD - 999..=HEAD).map(|block| (block, time_of(block)))));
        let (answered, refused) = node.take_counts();
        assert!(answered <= 115 && refused <= most_refused, "{answered} answered and {refused} refused");
    }
    assert_eq!(rpc.log_width(), 10);
}

#[test]
fn other_clients_wait_while_an_exit_is_sent() {
    let (node, rpc) = connect();
    let (_, other) = rpc.each().next().unwrap();
    rpc.reserve_for_exit();
    rpc.head().unwrap();
    assert_eq!(node.0.lock().unwrap().waited, Duration::ZERO);
    other.head().unwrap();
    assert!(node.0.lock().unwrap().waited >= Duration::from_secs(5));
}
