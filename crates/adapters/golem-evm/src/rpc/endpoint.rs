//! One node's requests, and what its errors mean.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use golem_core::Untrusted;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::ChainError;
use crate::rpc::transport::{Transport, TransportError};

const LONGEST_MESSAGE: usize = 200;

/// Why one endpoint gave no result.
pub(super) enum EndpointError {
    Fault(TransportError),
    Refused(String),
}

/// Whether an error came from running a contract. Its text is then the contract's own, and must not be read as the
/// node's.
pub(crate) fn is_evm_failure(words: &str) -> bool {
    ["revert", "out of gas", "evm error", "invalid opcode", "invalid jump"]
        .iter()
        .any(|sign| words.to_lowercase().contains(sign))
}

impl EndpointError {
    /// Whether a retry may succeed: after a rate limit, or when a server behind a load balancer is a block behind the
    /// others.
    pub(super) fn is_transient(&self) -> bool {
        match self {
            Self::Fault(fault) => matches!(fault, TransportError::Busy),
            Self::Refused(words) if is_evm_failure(words) => false,
            Self::Refused(words) => {
                ["header not found", "header for hash", "block not found", "unknown block"]
                    .iter()
                    .any(|sign| words.to_lowercase().contains(sign))
            }
        }
    }
}

pub(super) struct Endpoint {
    pub(super) transport: Arc<dyn Transport>,
    /// Zero until it has been asked.
    pub(super) chain_id: AtomicU64,
    /// After a failure, it is tried last until this Unix time.
    pub(super) demoted_until: AtomicU64,
}

fn request(id: usize, method: &str, params: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

fn result<T: DeserializeOwned>(mut answer: Value) -> Result<T, EndpointError> {
    if let Some(error) = answer.get("error").filter(|error| !error.is_null()) {
        let message = error["message"].as_str().unwrap_or("an error with no message");
        let is_busy =
            [Some(429), Some(-32_016)].contains(&error["code"].as_i64()) || message.contains("rate limit");
        return Err(if is_busy && !is_evm_failure(message) {
            EndpointError::Fault(TransportError::Busy)
        } else {
            EndpointError::Refused(message.into())
        });
    }
    let value = answer.get_mut("result").and_then(|result| serde_json::from_value(result.take()).ok());
    value.ok_or_else(|| EndpointError::Fault(TransportError::Failed("its answer has the wrong form".into())))
}

impl Endpoint {
    pub(super) fn ask<T: DeserializeOwned>(&self, method: &str, params: &Value) -> Result<T, EndpointError> {
        result(self.transport.send(&request(0, method, params)).map_err(EndpointError::Fault)?)
    }

    /// Answers may come in any order, and a node that takes no batches is asked one at a time.
    pub(super) fn ask_all(&self, calls: &[(&str, Value)]) -> Result<Vec<Value>, EndpointError> {
        let batch = calls.iter().enumerate().map(|(id, (method, params))| request(id, method, params));
        match self.transport.send(&batch.collect()).map_err(EndpointError::Fault)? {
            Value::Array(mut answers) if answers.len() == calls.len() => {
                answers.sort_by_key(|answer| answer["id"].as_u64());
                answers.into_iter().map(result).collect()
            }
            _ => calls.iter().map(|(method, params)| self.ask(method, params)).collect(),
        }
    }

    pub(super) fn error(&self, failure: EndpointError) -> ChainError {
        let say = |text: &str| {
            let text: String = self.transport.redact(text).chars().take(LONGEST_MESSAGE).collect();
            Untrusted::from(format!("{}: {text}", self.transport.name()))
        };
        match failure {
            EndpointError::Refused(message) => ChainError::Refused(say(&message)),
            EndpointError::Fault(TransportError::Busy) => {
                ChainError::Unanswered(say("it is rate limiting").to_string())
            }
            EndpointError::Fault(TransportError::Failed(cause)) => {
                ChainError::Unanswered(say(&cause).to_string())
            }
        }
    }
}
