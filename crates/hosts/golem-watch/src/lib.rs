//! Follows a chain's Uniswap V3 pools and its lender, within a budget of requests.
//!
//! A [`Watch`] reads the logs of the pools that most deserve it, and scans the rest in turn. Every event is triaged,
//! and what it learns of each pool is graded as forecasts. It keeps its state in a folder, from which anything can read
//! a [`WatchView`]. After a gap or a reorg, it has seen exactly the events that the chain now holds.

mod anomaly;
mod error;
mod history;
mod outlook;
mod pool;
mod reads;
mod state;
mod store;
mod view;
mod watch;

pub use anomaly::Anomaly;
pub use error::WatchError;
pub use history::{History, Written, read_logs, write_events};
pub use outlook::{Outlook, SignalForecast};
pub use view::{PoolView, ReserveView, WatchView};
pub use watch::{RequestBudget, Round, Watch};
