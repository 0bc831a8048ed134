//! The durable host: a Golem that lives in a folder, and can be stopped at any instant.
//!
//! Every input to the engine goes into a journal, in one transaction with what it caused. Every start is a
//! recovery: load the snapshot, and step the engine through the rest of the journal. The engine is
//! deterministic, so that brings back exactly the state, and the permits, that there were. Files such as
//! `trades.csv` are copies of what the journal holds, and are written only after it is. So is a
//! transaction: its signed bytes are committed before any node sees them.
//!
//! ```
//! use golem_defi::{Strategy, Template};
//! use golem_market_data::Simulation;
//! use golem_runtime::{Host, Plan};
//!
//! let strategy = Strategy::parse("STRATEGY.md", Template::WeeklyBuy.text(), &[])?;
//! let (folder, market) = (tempfile::tempdir()?, Simulation::new(1, 24 * 28).run("four weeks"));
//! let mut plan = Plan::new(folder.path(), strategy, &market);
//! plan.ticks = Some(24 * 14);
//! assert_eq!(Host::start(plan.clone(), Vec::new())?.run()?.summary.trades, 2);
//! assert_eq!(Host::start(plan, Vec::new())?.run()?.summary.trades, 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod audit;
mod control;
mod courier;
mod desk;
mod error;
mod extension;
mod files;
mod follower;
mod golem;
mod host;
mod ledger;
mod lines;
mod live;
mod log;
mod mailbox;
mod pack;
mod paper;
mod parent;
mod records;
mod reload;
mod shutdown;
mod state;
mod status;
mod tape;

pub use audit::{Anchoring, Audit};
pub use control::{Message, Reply, Request};
pub use error::Error;
pub use extension::{Extension, ExtensionError, News};
pub use follower::Follower;
pub use host::{Ending, Host, Outcome, Plan};
pub use ledger::write_ledger;
pub use live::{Chain, Custody, Finding, Health};
pub use log::Log;
pub use mailbox::{Cursor, Mailbox, Post, Said};
pub use pack::{pack, unpack};
pub use records::Records;
pub use reload::StrategyFile;
pub use shutdown::ShutdownPhase;
pub use status::{OnChain, Status};
