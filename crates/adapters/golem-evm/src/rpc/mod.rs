//! JSON-RPC over several endpoints, with failover.

pub(crate) mod client;
pub(crate) mod endpoint;
pub(crate) mod history;
pub(crate) mod http;
pub(crate) mod reads;
pub(crate) mod transactions;
pub(crate) mod transport;
pub(crate) mod types;
