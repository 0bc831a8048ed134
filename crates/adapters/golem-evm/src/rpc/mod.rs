//! JSON-RPC over several endpoints, with retries, pacing and failover.

pub(crate) mod batch;
pub(crate) mod client;
pub(crate) mod endpoint;
pub(crate) mod estimate;
pub(crate) mod failure;
pub(crate) mod history;
pub(crate) mod http;
pub(crate) mod limits;
pub(crate) mod logs;
pub(crate) mod probe;
pub(crate) mod read_ahead;
pub(crate) mod reads;
pub(crate) mod transactions;
pub(crate) mod transport;
pub(crate) mod types;

#[cfg(test)]
mod tests;
