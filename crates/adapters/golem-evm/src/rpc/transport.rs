//! The interface to one node, which a simulation can replace.

use serde_json::Value;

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
