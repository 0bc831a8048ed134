//! What came of a run, folded from the engine's events. Every host builds its engine and its result here,
//! so that a backtest and a replay of the same history agree in every figure.
//!
//! ```
//! use golem_core::Span;
//! use golem_defi::{Strategy, Template};
//! use golem_results::{Setup, Tracker};
//!
//! let strategy = Strategy::parse("STRATEGY.md", Template::Trend.text(), &[])?;
//! let engine = Setup::default().engine(&strategy, Span::HOUR, &[])?;
//! let summary = Tracker::new(Setup::default(), engine.domain()).summary(&engine)?;
//! assert_eq!(summary.final_equity, strategy.capital());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod curve;
mod positions;
mod setup;
mod summary;
mod tracker;
mod trades;

pub use archive::GrimoireFile;
pub use curve::{Curve, Holding};
pub use positions::{LendingResult, LiquidityResult};
pub use setup::Setup;
pub use summary::{
    AttentionShare, BreakEven, CostTotals, ForecastScore, Income, LifeSpan, OtherHolding, RuleResult,
    Summary, Tiers,
};
pub use tracker::Tracker;
pub use trades::{Movement, Trade};
