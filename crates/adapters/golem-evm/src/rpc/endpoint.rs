//! One node's requests, sent at the pace that it allows.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use alloy_primitives::{B256, keccak256};
use golem_core::{Secret, Untrusted};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::clock::Clock;
use crate::error::ChainError;
use crate::rpc::failure::{EndpointError, has_any};
use crate::rpc::http::Http;
use crate::rpc::limits::Limits;
use crate::rpc::transport::{Transport, TransportError};

const LONGEST_MESSAGE: usize = 200;

/// A node limits the machine and not the client, so all of a process's clients of one URL share an [`Endpoint`].
static BY_URL: Mutex<BTreeMap<B256, Weak<Endpoint>>> = Mutex::new(BTreeMap::new());

/// A method and its parameters.
pub(crate) type RpcCall = (&'static str, Value);

pub(super) struct Endpoint {
    pub(super) transport: Arc<dyn Transport>,
    /// Zero until it has been asked.
    pub(super) chain_id: AtomicU64,
    /// After a failure, it is tried last until this Unix time.
    pub(super) demoted_until: AtomicU64,
    /// Until this Unix time it is kept for a client that is sending an exit.
    pub(super) reserved_until: AtomicU64,
    limits: Mutex<Limits>,
}

impl Endpoint {
    pub(super) fn new(transport: Arc<dyn Transport>) -> Arc<Self> {
        Arc::new(Self {
            transport,
            chain_id: 0.into(),
            demoted_until: 0.into(),
            reserved_until: 0.into(),
            limits: Mutex::default(),
        })
    }

    pub(super) fn at(url: &Secret) -> Result<Arc<Self>, ChainError> {
        let (mut known, key) = (BY_URL.lock().expect("no thread has panicked"), keccak256(url.expose()));
        known.retain(|_, endpoint| endpoint.strong_count() > 0);
        if let Some(endpoint) = known.get(&key).and_then(Weak::upgrade) {
            return Ok(endpoint);
        }
        let endpoint = Self::new(Arc::new(Http::new(url)?));
        known.insert(key, Arc::downgrade(&endpoint));
        Ok(endpoint)
    }

    pub(super) fn limits(&self) -> MutexGuard<'_, Limits> {
        self.limits.lock().expect("no thread has panicked")
    }

    pub(super) fn error(&self, failure: EndpointError) -> ChainError {
        let say = |text: &str| {
            let text: String = self.transport.redact(text).chars().take(LONGEST_MESSAGE).collect();
            Untrusted::from(format!("{}: {text}", self.transport.name()))
        };
        match failure {
            EndpointError::Refused(words)
            | EndpointError::Lagging(words)
            | EndpointError::Reverted { words, .. } => ChainError::Refused(say(&words)),
            EndpointError::Busy => ChainError::Unanswered(say("it is rate limiting").to_string()),
            EndpointError::Spoilt(cause) | EndpointError::Unfit(cause) => {
                ChainError::Unanswered(say(&cause).to_string())
            }
        }
    }
}

/// An endpoint, as one client uses it.
pub(super) struct Connection<'a> {
    pub(super) endpoint: &'a Endpoint,
    pub(super) clock: &'a dyn Clock,
}

fn request(id: usize, method: &str, params: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

pub(super) fn parse<T: DeserializeOwned>(value: Value) -> Result<T, EndpointError> {
    serde_json::from_value(value).map_err(|_| wrong_form())
}

fn wrong_form() -> EndpointError {
    EndpointError::Spoilt("its answer has the wrong form".into())
}

fn result(mut answer: Value) -> Result<Value, EndpointError> {
    match answer.get("error").filter(|error| !error.is_null()) {
        Some(error) => Err(EndpointError::read(error)),
        None => answer.get_mut("result").map(Value::take).ok_or_else(wrong_form),
    }
}

/// A local chain's own methods, and a transaction that the node signs, would take effect twice.
fn is_repeatable(method: &str) -> bool {
    (method.starts_with("eth_") || method.starts_with("web3_")) && method != "eth_sendTransaction"
}

impl Connection<'_> {
    pub(super) fn now(&self) -> Duration {
        self.clock.elapsed()
    }

    pub(super) fn ask<T: DeserializeOwned>(&self, method: &str, params: &Value) -> Result<T, EndpointError> {
        match self.send(&request(0, method, params), 1).and_then(result).and_then(parse) {
            Err(EndpointError::Busy) => Err(self.slow_down(1)),
            Err(EndpointError::Spoilt(cause)) if !is_repeatable(method) => Err(EndpointError::Unfit(cause)),
            outcome => outcome,
        }
    }

    /// Sends as many of these calls as it takes in one batch, and returns what came of each that was sent.
    pub(super) fn ask_some(&self, calls: &[&RpcCall]) -> Vec<Result<Value, EndpointError>> {
        loop {
            let size = self.endpoint.limits().batch_size(self.now()).min(calls.len());
            if size == 1 {
                return vec![self.ask(calls[0].0, &calls[0].1)];
            }
            let Some(outcomes) = self.ask_together(&calls[..size]) else {
                self.endpoint.limits().refuses_batch_of(size);
                continue;
            };
            let refused =
                outcomes.iter().filter(|outcome| matches!(outcome, Err(EndpointError::Busy))).count();
            if refused > 0 {
                self.slow_down(refused);
            }
            return outcomes;
        }
    }

    /// `None` if it takes no batch of this size.
    fn ask_together(&self, calls: &[&RpcCall]) -> Option<Vec<Result<Value, EndpointError>>> {
        let batch = calls.iter().enumerate().map(|(id, (method, params))| request(id, method, params));
        let mut answers = match self.send(&batch.collect(), calls.len()) {
            Ok(Value::Array(answers)) if answers.len() == calls.len() => answers,
            Ok(answer) => {
                let failure =
                    result(answer).err().filter(|failure| matches!(failure, EndpointError::Busy))?;
                return Some(vec![Err(failure); calls.len()]);
            }
            Err(failure) => return Some(vec![Err(failure); calls.len()]),
        };
        answers.sort_by_key(|answer| answer["id"].as_u64());
        let is_in_order = answers.iter().enumerate().all(|(id, answer)| answer["id"] == id);
        let outcomes = Vec::from_iter(answers.into_iter().map(result));
        let is_too_large =
            |outcome: &_| matches!(outcome, Err(EndpointError::Refused(words)) if has_any(words, &["batch"]));
        // A result under no id of its own could be taken for another call's.
        let is_usable =
            is_in_order || outcomes.iter().all(|outcome| matches!(outcome, Err(EndpointError::Busy)));
        (is_usable && !outcomes.iter().any(is_too_large)).then_some(outcomes)
    }

    fn send(&self, request: &Value, calls: usize) -> Result<Value, EndpointError> {
        loop {
            let turn = self.endpoint.limits().take_turn(calls, self.now());
            let Err(wait) = turn else { break };
            self.clock.sleep(wait.max(Duration::from_millis(1)));
        }
        self.endpoint.transport.send(request).map_err(|error| match error {
            TransportError::Busy => EndpointError::Busy,
            TransportError::Failed(cause) => EndpointError::Spoilt(cause),
        })
    }

    fn slow_down(&self, refused: usize) -> EndpointError {
        self.endpoint.limits().slow_down(refused, self.now());
        EndpointError::Busy
    }
}
