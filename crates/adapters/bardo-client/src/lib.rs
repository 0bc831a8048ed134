//! An owner's clients of Bardo Compute, Styx and the model gateway.
//!
//! Each method is one route, with the same types that the server uses. A paid route takes a [`Payer`]. Its payment
//! is saved before it is sent, so a call that was cut off sends the same one when it is made again, and never pays
//! twice.

mod compute;
mod connection;
mod error;
mod gateway;
mod payment;
mod styx;

pub use compute::{ComputeClient, VisibleGolem};
pub use error::ClientError;
pub use gateway::GatewayClient;
pub use payment::Payer;
pub use styx::{RelayClient, parse_relayed_name};
