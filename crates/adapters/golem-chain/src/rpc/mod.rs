//! JSON-RPC over several endpoints, with failover.

mod history;
mod http;
mod reads;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use alloy_primitives::{Bytes, U64};
use golem_core::{Secret, Untrusted};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use http::Http;
pub use reads::{BlockHeader, EventLog, TxReceipt};

use crate::{ChainError, Clock, SystemClock};

/// An endpoint that has failed goes to the back for this many seconds.
const REST: u64 = 30;
/// The waits, in milliseconds, before asking again while an endpoint is rate limiting.
const BACKOFF: [u64; 3] = [250, 750, 2_000];
/// The smallest limit on a batch among the public endpoints.
const BATCH: usize = 10;
/// Once told to stop, it asks nothing after this many seconds, so that no node can hold up a shutdown.
const GRACE: u64 = 18;
const LONGEST_MESSAGE: usize = 200;

/// Why an endpoint gave no answer.
#[derive(Clone, Debug)]
pub enum TransportError {
    /// It is rate limiting.
    Busy,
    /// Anything else.
    Failed(String),
}

/// A way to reach one node.
pub trait Transport: Send + Sync {
    /// What to call it in a message.
    fn name(&self) -> &str;

    /// Sends one request, or an array of them.
    fn send(&self, request: &Value) -> Result<Value, TransportError>;

    /// Takes its own secrets out of something that it said.
    fn redact(&self, text: &str) -> String {
        text.into()
    }
}

enum Miss {
    Fault(TransportError),
    Refused(String),
}

/// Whether a refusal is the outcome of running a contract. Its words are then the contract's own, and say nothing of
/// the node.
pub(crate) fn is_verdict(words: &str) -> bool {
    ["revert", "out of gas", "evm error", "invalid opcode", "invalid jump"]
        .iter()
        .any(|sign| words.to_lowercase().contains(sign))
}

impl Miss {
    /// A rate limit, or a server behind a load balancer that is a block behind the last one to answer.
    fn may_pass(&self) -> bool {
        match self {
            Self::Fault(fault) => matches!(fault, TransportError::Busy),
            Self::Refused(words) if is_verdict(words) => false,
            Self::Refused(words) => {
                ["header not found", "header for hash", "block not found", "unknown block"]
                    .iter()
                    .any(|sign| words.to_lowercase().contains(sign))
            }
        }
    }
}

struct Endpoint {
    transport: Arc<dyn Transport>,
    /// Zero until it has been asked.
    chain_id: AtomicU64,
    rests_until: AtomicU64,
}

fn request(id: usize, method: &str, params: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

fn result<T: DeserializeOwned>(mut answer: Value) -> Result<T, Miss> {
    if let Some(error) = answer.get("error").filter(|error| !error.is_null()) {
        let message = error["message"].as_str().unwrap_or("an error with no message");
        let is_busy =
            [Some(429), Some(-32_016)].contains(&error["code"].as_i64()) || message.contains("rate limit");
        return Err(if is_busy && !is_verdict(message) {
            Miss::Fault(TransportError::Busy)
        } else {
            Miss::Refused(message.into())
        });
    }
    let value = answer.get_mut("result").and_then(|result| serde_json::from_value(result.take()).ok());
    value.ok_or_else(|| Miss::Fault(TransportError::Failed("its answer has the wrong form".into())))
}

impl Endpoint {
    fn ask<T: DeserializeOwned>(&self, method: &str, params: &Value) -> Result<T, Miss> {
        result(self.transport.send(&request(0, method, params)).map_err(Miss::Fault)?)
    }

    /// Answers may come in any order, and a node that takes no batches is asked one at a time.
    fn ask_all(&self, calls: &[(&str, Value)]) -> Result<Vec<Value>, Miss> {
        let batch = calls.iter().enumerate().map(|(id, (method, params))| request(id, method, params));
        match self.transport.send(&batch.collect()).map_err(Miss::Fault)? {
            Value::Array(mut answers) if answers.len() == calls.len() => {
                answers.sort_by_key(|answer| answer["id"].as_u64());
                answers.into_iter().map(result).collect()
            }
            _ => calls.iter().map(|(method, params)| self.ask(method, params)).collect(),
        }
    }

    fn error(&self, miss: Miss) -> ChainError {
        let say = |text: &str| {
            let text: String = self.transport.redact(text).chars().take(LONGEST_MESSAGE).collect();
            Untrusted::from(format!("{}: {text}", self.transport.name()))
        };
        match miss {
            Miss::Refused(message) => ChainError::Refused(say(&message)),
            Miss::Fault(TransportError::Busy) => {
                ChainError::Unanswered(say("it is rate limiting").to_string())
            }
            Miss::Fault(TransportError::Failed(cause)) => ChainError::Unanswered(say(&cause).to_string()),
        }
    }
}

struct Shared {
    endpoints: Vec<Arc<Endpoint>>,
    clock: Arc<dyn Clock>,
    /// The chain that was expected, or else the first that answered.
    chain_id: AtomicU64,
    stopped_at: AtomicU64,
    /// The block of the last transaction that landed.
    landed: AtomicU64,
    requests: AtomicU64,
}

/// One chain's endpoints, in order of preference. An endpoint on another chain is never used.
#[derive(Clone)]
pub struct Rpc {
    shared: Arc<Shared>,
    stop: Arc<AtomicBool>,
}

impl Rpc {
    /// Reaches these URLs, on the machine's clock. Nothing is sent yet.
    pub fn connect(urls: &[Secret], chain_id: Option<u64>) -> Result<Self, ChainError> {
        let transport = |url| Http::new(url).map(|http| Arc::new(http) as Arc<dyn Transport>);
        Ok(Self::new(urls.iter().map(transport).collect::<Result<_, _>>()?, chain_id, Arc::new(SystemClock)))
    }

    /// Uses any transports and clock.
    pub fn new(transports: Vec<Arc<dyn Transport>>, chain_id: Option<u64>, clock: Arc<dyn Clock>) -> Self {
        let endpoint =
            |transport| Arc::new(Endpoint { transport, chain_id: 0.into(), rests_until: 0.into() });
        let (endpoints, chain_id) =
            (transports.into_iter().map(endpoint).collect(), chain_id.unwrap_or(0).into());
        Self {
            shared: Arc::new(Shared {
                endpoints,
                clock,
                chain_id,
                stopped_at: 0.into(),
                landed: 0.into(),
                requests: 0.into(),
            }),
            stop: Arc::default(),
        }
    }

    /// Has every request fail from 18 seconds after this flag is seen set.
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Each endpoint alone, with its name.
    pub fn each(&self) -> impl Iterator<Item = (&str, Self)> {
        let Shared { endpoints, clock, chain_id, .. } = &*self.shared;
        let alone = |endpoint: &Endpoint| {
            Self::new(vec![endpoint.transport.clone()], Some(chain_id.load(Relaxed)), clock.clone())
        };
        endpoints.iter().map(move |endpoint| (endpoint.transport.name(), alone(endpoint)))
    }

    /// The clock.
    pub fn clock(&self) -> &dyn Clock {
        &*self.shared.clock
    }

    /// How many times a node has been asked, with every retry, and a batch as one.
    pub fn requests(&self) -> u64 {
        self.shared.requests.load(Relaxed)
    }

    /// The id of the chain, once an endpoint has confirmed it.
    pub fn chain_id(&self) -> Result<u64, ChainError> {
        self.first(|endpoint| Ok(endpoint.chain_id.load(Relaxed)))
    }

    /// Calls any method.
    pub fn request<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, ChainError> {
        self.first(|endpoint| endpoint.ask(method, &params))
    }

    pub(crate) fn batch(&self, calls: &[(&str, Value)]) -> Result<Vec<Value>, ChainError> {
        let mut answers = Vec::new();
        for calls in calls.chunks(BATCH) {
            answers.extend(self.first(|endpoint| endpoint.ask_all(calls))?);
        }
        Ok(answers)
    }

    /// Offers a signed transaction to every endpoint that is answering. An error does not mean that it was not
    /// taken, and success does not mean that it will land.
    pub fn broadcast(&self, raw: &Bytes) -> Result<(), ChainError> {
        let mut outcome = Err(ChainError::Unanswered("there is no endpoint".into()));
        for endpoint in self.in_order() {
            if outcome.is_ok() && endpoint.rests_until.load(Relaxed) > self.seconds() {
                break;
            }
            let sent = self
                .try_one(endpoint, |endpoint| endpoint.ask::<Value>("eth_sendRawTransaction", &json!([raw])));
            outcome = outcome.or(sent.map(drop).map_err(|miss| endpoint.error(miss)));
        }
        outcome
    }

    /// Has no later head be older than this block.
    pub(crate) fn has_reached(&self, block: u64) {
        self.shared.landed.fetch_max(block, Relaxed);
    }

    fn seconds(&self) -> u64 {
        self.clock().elapsed().as_secs()
    }

    fn in_order(&self) -> Vec<&Endpoint> {
        let (mut endpoints, now): (Vec<&Endpoint>, _) =
            (self.shared.endpoints.iter().map(Arc::as_ref).collect(), self.seconds());
        endpoints.sort_by_key(|endpoint| endpoint.rests_until.load(Relaxed).max(now));
        endpoints
    }

    fn try_one<T>(&self, endpoint: &Endpoint, ask: impl Fn(&Endpoint) -> Result<T, Miss>) -> Result<T, Miss> {
        let failed = |cause: String| Miss::Fault(TransportError::Failed(cause));
        if self.stop.load(Relaxed) {
            let since = self.shared.stopped_at.compare_exchange(0, self.seconds(), Relaxed, Relaxed);
            if since.is_err_and(|since| self.seconds() >= since + GRACE) {
                return Err(failed("there is no time left to ask it".into()));
            }
        }
        let checked = || {
            if endpoint.chain_id.load(Relaxed) == 0 {
                let id = endpoint.ask::<U64>("eth_chainId", &json!([]))?.to();
                match self.shared.chain_id.compare_exchange(0, id, Relaxed, Relaxed) {
                    Err(wanted) if wanted != id => {
                        return Err(failed(format!("it is on chain {id}, not {wanted}")));
                    }
                    _ => endpoint.chain_id.store(id, Relaxed),
                }
            }
            self.shared.requests.fetch_add(1, Relaxed);
            ask(endpoint)
        };
        checked().inspect_err(|miss| {
            if matches!(miss, Miss::Fault(_)) {
                endpoint.rests_until.store(self.seconds() + REST, Relaxed);
            }
        })
    }

    /// The first answer. One node's refusal is not final, since it may lack a block that another has.
    fn first<T>(&self, ask: impl Fn(&Endpoint) -> Result<T, Miss>) -> Result<T, ChainError> {
        let (mut endpoints, mut waits) = (self.in_order(), BACKOFF.into_iter());
        let mut error = ChainError::Unanswered("there is no endpoint".into());
        loop {
            let mut busy = Vec::new();
            for endpoint in endpoints {
                match self.try_one(endpoint, &ask) {
                    Ok(value) => return Ok(value),
                    Err(miss) => {
                        busy.extend(miss.may_pass().then_some(endpoint));
                        error = endpoint.error(miss);
                    }
                }
            }
            let Some(wait) = waits.next().filter(|_| !busy.is_empty()) else { return Err(error) };
            self.clock().sleep(Duration::from_millis(wait));
            endpoints = busy;
        }
    }
}
