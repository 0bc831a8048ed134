//! What came of a run, folded from its facts. Every host and every reader builds its result here, so that a backtest
//! and a replay of the same history agree in every figure.
//!
//! A [`Tracker`] takes each fact in turn. With a [`MindReport`], which says how the mind stands now, it gives a
//! [`Summary`]. Neither needs an engine.

mod archive;
mod curve;
mod mind_report;
mod positions;
mod summary;
mod tracker;
mod trades;

pub use archive::GrimoireFile;
pub use curve::{BuyAndHold, Curve};
pub use mind_report::{Memory, MindReport};
pub use positions::{LendingResult, LiquidityResult, PositionResult};
pub use summary::{
    AttentionShare, BreakEven, CostTotals, ForecastScore, Income, LifeSpan, OtherHolding, RuleResult,
    Summary, Tiers,
};
pub use tracker::Tracker;
pub use trades::{Movement, Trade};
