//! What Compute, Styx and the gateway share: their common settings, their errors, the guards on their routes, and a
//! way to be paid with x402.

mod basics;
mod error;
mod guards;
mod monitor;
mod payments;
mod sender;
mod server;
pub mod setting;
mod ticket;
mod transfer;

pub use bardo_sql::Backup;
pub use basics::{Basics, Bucket};
pub use error::Error;
pub use guards::{Limiter, SOCKET_PROTOCOL, Sent, bearer, limit, parse};
pub use monitor::Monitor;
pub use payments::{Due, Paid, PaymentAcceptor};
pub use sender::{Offered, Sender};
pub use server::{Log, Server, blocking, listen};
pub use ticket::Ticket;
pub use transfer::{HANG_UP, download, upload};
