//! The loop that runs a Golem in every mode, and the engine that it runs.
//!
//! A [`TradingCore`] is an engine that turns all that it does into facts, and keeps the books that they add up to.
//! [`run`] drives it. A backtest, a replay, paper trading and live trading differ only in three parts:
//!
//! | Part | Job |
//! |---|---|
//! | [`MarketFeed`] | Says when a period has closed, and when to stop |
//! | [`Executor`] | Takes permits, and reports what becomes of each order |
//! | [`TradingSession`] | Gives the core its inputs, and keeps its facts: in memory, or in a journal |
//!
//! Nothing here reads a clock or does I/O.

mod driver;
mod outlining;
mod permits;
mod recording;
mod simulated;
mod trading_core;

pub use driver::{Executor, MarketFeed, TradingSession, execute, run};
pub use permits::Permits;
pub use simulated::{HistoricalFeed, SimulatedExecutor};
pub use trading_core::{FactSink, TradingCore, check_can_pay};
