//! The node and the clock that a simulated Golem sees, and everything that goes wrong with them.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use alloy_primitives::{Address, B256, Bytes, U64, U128, U256};
use golem_core::Rng;
use golem_evm::{Clock, Transport, TransportError};
use revm::DatabaseRef;
use revm::context::result::ExecutionResult;
use serde_json::{Value, json};

use super::chain::{Block, L1_FEE, Ledger, Mined, Tx, parse};

/// What a crash unwinds with.
pub(super) struct Crash;

/// The chance of each fault, for each request, transaction or block.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weather {
    pub(super) crash: f64,
    pub(super) silence: f64,
    pub(super) lag: f64,
    pub(super) stuck: f64,
    pub(super) reorg: f64,
    /// The price jumps just ahead of a swap, so that it reverts.
    pub(super) jump: f64,
    /// The key sends from elsewhere.
    pub(super) stranger: f64,
    /// The node keeps the state of its last few blocks alone.
    pub(super) pruned: bool,
}

pub(super) struct World {
    pub(super) ledger: Ledger,
    pub(super) time: Duration,
    pub(super) weather: Weather,
    /// Whether five blocks share each timestamp, and logs are capped at 10 blocks.
    pub(super) is_base_today: bool,
    pub(super) rng: Rng,
    pub(super) key: Address,
    /// Calls that move the market, which take turns.
    pub(super) moves: Vec<(Address, Address, Bytes)>,
    /// How many crash points have been passed, and the one to crash at.
    pub(super) points: usize,
    pub(super) crash_at: Option<usize>,
    /// How often each fault has struck.
    pub(super) tally: BTreeMap<&'static str, u64>,
}

impl World {
    fn strikes(&mut self, name: &'static str, chance: f64) -> bool {
        let strikes = self.rng.uniform() < chance;
        *self.tally.entry(name).or_default() += u64::from(strikes);
        strikes
    }

    fn crashes(&mut self, name: &'static str, weight: f64) -> bool {
        self.points += 1;
        self.strikes(name, if self.crash_at == Some(self.points) { 1.0 } else { self.weather.crash * weight })
    }

    pub(super) fn pass(&mut self, time: Duration) {
        self.time += time;
        while self.ledger.head().time + 2 <= self.time.as_secs() {
            let (weather, key, due) = (self.weather, self.key, self.ledger.head().time + 2);
            if self.strikes("reorgs", weather.reorg) {
                let depth = 1 + (self.rng.uniform().powi(2) * 8.0) as usize;
                self.ledger.reorg(depth, || self.rng.uniform() < 0.6);
            }
            if !self.ledger.pool.is_empty() && self.strikes("price jumps", weather.jump) {
                self.moves.rotate_left(1);
                let (from, to, data) = self.moves[0].clone();
                _ = self.ledger.offer(Tx::unsigned(from, to, data, self.ledger.head().account(from).nonce));
            }
            if self.strikes("strangers", weather.stranger) {
                _ = self.ledger.offer(Tx::unsigned(
                    key,
                    key,
                    Bytes::new(),
                    self.ledger.head().account(key).nonce,
                ));
            }
            (0..if self.is_base_today { 5 } else { 1 }).for_each(|_| self.ledger.mine(due));
        }
    }

    fn send(&mut self, raw: &Bytes) -> Result<Value, &'static str> {
        let mut tx = Tx::signed(raw);
        if self.strikes("dropped transactions", self.weather.stuck) {
            return Ok(json!(tx.hash));
        }
        if self.strikes("stuck transactions", self.weather.stuck) {
            tx.stuck_until = self.time.as_secs() + (self.rng.uniform() * 40.0) as u64;
        }
        self.ledger.offer(tx.clone()).map(|()| json!(tx.hash))
    }

    fn answer(&mut self, request: &Value) -> Value {
        let params = &request["params"];
        let lag = if self.strikes("lagging answers", self.weather.lag) { 2 } else { 0 };
        let result = match request["method"].as_str().unwrap() {
            "eth_sendRawTransaction" => self.send(&parse(&params[0])),
            "eth_getLogs" if self.is_base_today && width(&params[0]) > 10 => {
                Err("the block range is too wide")
            }
            "eth_estimateGas" => match self.ledger.find(parse(&params[1]["blockHash"]), lag) {
                Some(block) => return estimate_gas(block, request),
                None => Err("header not found"),
            },
            method => {
                read(&self.ledger, lag, if self.weather.pruned { 8 } else { usize::MAX }, method, params)
            }
        };
        match result {
            Ok(result) => json!({ "id": request["id"], "result": result }),
            Err(message) => json!({ "id": request["id"], "error": { "code": -32_000, "message": message } }),
        }
    }
}

fn width(filter: &Value) -> u64 {
    let number = |key| parse::<Option<U64>>(&filter[key]).map_or(0, |number| number.to::<u64>());
    number("toBlock") + 1 - number("fromBlock")
}

/// Answers as geth does.
fn estimate_gas(block: &Block, request: &Value) -> Value {
    let (call, id) = (&request["params"][0], &request["id"]);
    let (from, value): (Address, U256) = (parse(&call["from"]), parse(&call["value"]));
    let fee = parse::<Option<U256>>(&call["maxFeePerGas"]).unwrap_or_default();
    let result = block.try_call(from, parse(&call["to"]), value, parse(&call["data"]));
    let needed = result.gas().total_gas_spent();
    match result {
        _ if block.account(from).balance < value + fee * U256::from(needed) => {
            json!({ "id": id, "error": { "code": -32_000, "message": "gas required exceeds allowance" } })
        }
        ExecutionResult::Success { .. } => json!({ "id": id, "result": U64::from(needed) }),
        failed => {
            json!({ "id": id, "error": { "code": 3, "message": "execution reverted", "data": failed.output() } })
        }
    }
}

fn logs(block: &Block) -> impl Iterator<Item = Value> {
    let logs = block.mined.iter().flat_map(|mined| mined.logs.iter().map(|log| (mined.tx.hash, log)));
    logs.enumerate().map(|(index, (hash, log))| {
        json!({
            "address": log.address, "topics": log.topics(), "data": log.data.data, "transactionHash": hash,
            "blockNumber": U64::from(block.number), "logIndex": U64::from(index),
        })
    })
}

fn transaction(Mined { tx, .. }: &Mined) -> Value {
    json!({ "hash": tx.hash, "from": tx.env.caller, "nonce": U64::from(tx.env.nonce), "input": tx.env.data })
}

/// A part of a filter is a value, a list of which any will do, or null for anything.
fn allows(wanted: &Value, found: &Value) -> bool {
    wanted.is_null() || wanted == found || wanted.as_array().is_some_and(|any| any.contains(found))
}

/// Answers as a node that has not seen the last `lag` blocks, and has the state of the last `kept`.
fn read(
    ledger: &Ledger,
    lag: usize,
    kept: usize,
    method: &str,
    params: &Value,
) -> Result<Value, &'static str> {
    let known = &ledger.blocks[..ledger.blocks.len() - lag];
    let pinned = |place: usize| {
        let hash: B256 = parse(&params[place]["blockHash"]);
        known
            .iter()
            .rev()
            .take(kept)
            .chain(&ledger.orphans)
            .find(|block| block.hash == hash)
            .ok_or("header not found")
    };
    let number = |value: &Value| parse::<U64>(value).to::<usize>();
    Ok(match method {
        "eth_chainId" => json!("0x14a34"),
        "web3_clientVersion" => json!("simulation"),
        "eth_getBlockByNumber" => json!((if params[0] == "latest" { known.last() } else { known.get(number(&params[0])) }).map(|block| {
            let transactions = Vec::from_iter(block.mined.iter().map(|mined| if params[1] == true { transaction(mined) } else { json!(mined.tx.hash) }));
            json!({ "number": U64::from(block.number), "hash": block.hash, "timestamp": U64::from(block.time), "baseFeePerGas": U64::from(block.base_fee), "transactions": transactions })
        })),
        "eth_getTransactionCount" => json!(U64::from(pinned(1)?.account(parse(&params[0])).nonce)),
        "eth_getBalance" => json!(pinned(1)?.account(parse(&params[0])).balance),
        "eth_getCode" => json!(pinned(1)?.account(parse(&params[0])).code.unwrap_or_default().original_bytes()),
        "eth_getStorageAt" => json!(pinned(2)?.state.storage_ref(parse(&params[0]), parse::<U256>(&params[1])).unwrap()),
        "eth_call" => json!(pinned(1)?.call(parse(&params[0]["to"]), parse(&params[0]["data"]))),
        "eth_getTransactionReceipt" => {
            let hash: B256 = parse(&params[0]);
            let find = |block: &Block| {
                let mined = block.mined.iter().find(|mined| mined.tx.hash == hash)?;
                Some(json!({
                    "blockNumber": U64::from(block.number), "blockHash": block.hash, "status": U64::from(mined.succeeded), "gasUsed": U64::from(mined.gas),
                    "effectiveGasPrice": U128::from(mined.price()), "l1Fee": U128::from(L1_FEE), "logs": Value::from_iter(logs(block).filter(|log| log["transactionHash"] == json!(hash))),
                }))
            };
            json!(known.iter().chain(&ledger.orphans).find_map(find))
        }
        "eth_getTransactionByHash" => {
            let hash: B256 = parse(&params[0]);
            json!(known.iter().flat_map(|block| &block.mined).find(|mined| mined.tx.hash == hash).map(transaction))
        }
        "eth_getLogs" if params[0]["blockHash"].is_string() => logs(pinned(0)?).collect(),
        "eth_getLogs" => {
            let (filter, topics) = (&params[0], params[0]["topics"].as_array().unwrap());
            let matches = |log: &Value| allows(&filter["address"], &log["address"]) && topics.iter().enumerate().all(|(at, topic)| allows(topic, &log["topics"][at]));
            let blocks = known.iter().take(number(&filter["toBlock"]) + 1).skip(number(&filter["fromBlock"]));
            blocks.flat_map(logs).filter(matches).collect()
        }
        _ => panic!("the simulation has no {method}"),
    })
}

pub(super) struct Node(pub(super) Mutex<World>);

impl Node {
    /// The lock is released first, so that the world outlives the crash.
    fn maybe_crash(&self, name: &'static str, weight: f64) {
        let crashes = self.0.lock().unwrap().crashes(name, weight);
        if crashes {
            std::panic::resume_unwind(Box::new(Crash));
        }
    }
}

impl Transport for Node {
    fn name(&self) -> &str {
        "simulation"
    }

    fn send(&self, request: &Value) -> Result<Value, TransportError> {
        let is_send = request["method"] == "eth_sendRawTransaction";
        let weight = if is_send { 12.0 } else { 1.0 };
        self.maybe_crash(
            if is_send { "crashes between signing and sending" } else { "other crashes" },
            weight,
        );
        let mut world = self.0.lock().unwrap();
        let chance = world.weather.silence * weight;
        if world.strikes("time-outs", chance / 2.0) {
            world.pass(Duration::from_secs(5));
            return Err(TransportError::Failed("no answer in 5 seconds".into()));
        }
        let answer = match request {
            Value::Array(batch) => batch.iter().map(|request| world.answer(request)).collect(),
            request => world.answer(request),
        };
        let refused = world.strikes(if is_send { "429s after sending" } else { "other 429s" }, chance);
        world.pass(Duration::from_millis(if refused && is_send { 2_000 } else { (weight * 20.0) as u64 }));
        drop(world);
        if is_send {
            self.maybe_crash("crashes after sending", weight);
        }
        if refused { Err(TransportError::Busy) } else { Ok(answer) }
    }
}

impl Clock for Node {
    fn elapsed(&self) -> Duration {
        self.0.lock().unwrap().time
    }

    fn sleep(&self, time: Duration) {
        let mut world = self.0.lock().unwrap();
        world.pass(time);
        assert!(
            world.ledger.head().time < world.ledger.blocks[0].time + 10_000,
            "the Golem makes no progress"
        );
    }
}
