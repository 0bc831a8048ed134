//! What Compute, Styx and the gateway share: their common settings, their errors, the guards on their routes, and a
//! way to be paid with x402.

mod common;
mod connection;
mod endpoints;
mod error;
mod gas;
mod guards;
mod log;
mod monitor;
mod payments;
mod sender;
mod server;
pub mod setting;
mod start_check;
mod statement;
mod ticket;
mod transfer;
mod usdc_history;
mod waits;

pub use bardo_sql::Backup;
pub use common::{Bucket, CommonSettings};
pub use connection::AwaitedGreeting;
pub use endpoints::{ChainIdentity, EndpointUse};
pub use error::Error;
pub use gas::{GasLevel, GasReading};
pub use guards::{JsonBody, Limiter, SOCKET_PROTOCOL, bearer, limit, parse};
pub use log::Log;
pub use monitor::Monitor;
pub use payments::{PaymentAcceptor, PaymentDue, SettledPayment};
pub use sender::{SendOutcome, Sender};
pub use server::{Server, blocking, listen};
pub use start_check::StartCheck;
pub use statement::{AwaitedTransfer, Completeness, Statement, StatementQuery};
pub use ticket::BearerClaims;
pub use transfer::{HANG_UP, download, upload};
pub use usdc_history::{RpcHistory, UsdcHistory};
