//! The durable host: a Golem that lives in a folder, and can be stopped at any instant.
//!
//! Every input goes into a journal, in one row with the facts that it caused. Every start is a recovery: load the
//! checkpoint, and go through the rest of the journal as it was recorded. No past decision is made again, so a new
//! version of the engine takes over from exactly where the last one stood. Readers fold the facts, and need no engine.
//!
//! Files such as `trades.csv` are copies of what the journal holds, and are written only after it is. So is a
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

mod alert_log;
mod anchoring;
mod announcing;
mod audit;
mod bar_spool;
mod chain_event;
mod chain_reading;
mod chain_record;
mod codec;
mod compare;
mod context;
mod control;
mod edit;
mod ending;
mod entry;
#[cfg(test)]
mod epoch_tests;
mod error;
mod explain;
mod extension;
mod files;
mod follower;
mod golem;
mod grant_times;
mod history;
mod host;
mod journal;
mod latest;
mod ledger;
mod live;
mod log;
mod mailbox;
mod model_runner;
mod order_status;
mod pack;
mod parent;
mod plan;
mod post;
mod present;
mod published;
mod records;
mod recovery;
mod reload;
mod replay;
mod shutdown_phase;
mod state;
mod status;
mod upgrade;
mod version;
mod warm_up;

pub use alert_log::AlertLog;
pub use anchoring::Anchoring;
pub use audit::{Audit, EpochAudit};
pub use chain_reading::ChainReading;
pub use compare::{ComparedFill, Comparison, GapByCause, GapCause, TradePair};
pub use control::{Message, Reply, Request};
pub use ending::{Ending, Outcome};
pub use error::Error;
pub use explain::{GolemReport, explain};
pub use extension::{Extension, ExtensionError, News};
pub use follower::Follower;
pub use grant_times::{GrantOnFile, settlement_time};
pub use history::{HistoryFile, is_other_market};
pub use host::Host;
pub use latest::{LatestLook, LatestPrice};
pub use ledger::{LedgerOptions, LedgerTotals, LotMethod, write_ledger};
pub use live::{Chain, Custody, Finding, Health};
pub use log::Log;
pub use mailbox::Mailbox;
pub use order_status::OrderStatus;
pub use pack::{pack, pack_with_launch, unpack};
pub use plan::Plan;
pub use post::{Cursor, Post, Said};
pub use present::ReaderContext;
pub use published::OnChain;
pub use records::Records;
pub use reload::StrategyFile;
pub use shutdown_phase::ShutdownPhase;
pub use status::Status;
