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
    /// The node's name in messages, which holds no secret.
    fn name(&self) -> &str;

    /// Sends one request, or an array of them.
    fn send(&self, request: &Value) -> Result<Value, TransportError>;

    /// Removes this endpoint's secrets, such as an API key, from a node's message.
    fn redact(&self, text: &str) -> String {
        text.into()
    }
}
