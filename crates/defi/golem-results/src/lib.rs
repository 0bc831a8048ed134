//! What came of a run, folded from its facts. Every host and every reader builds its result here, so that a backtest
//! and a replay of the same history agree in every figure.
//!
//! A [`Tracker`] takes each fact in turn. With a [`MindReport`], which says how the mind stands now, it gives a
//! [`Summary`]. Neither needs an engine. A tracker keeps running totals and no history, so it grows only by a row for
//! each calendar month and each life.

mod archive;
mod capacity;
mod comparison;
mod curve;
mod drawdowns;
mod feasibility;
mod hold;
mod interventions;
mod lead;
mod live_limits;
mod markets;
mod mind_report;
mod months;
mod positions;
mod round_trips;
mod summary;
mod tracker;
mod trades;

pub use archive::GrimoireFile;
pub use capacity::Capacity;
pub use curve::{Curve, Ratios, risk_free_return};
pub use drawdowns::Drawdown;
pub use hold::BuyAndHold;
pub use interventions::Interventions;
pub use lead::{Lead, LeadRecord};
pub use live_limits::{GrantHold, GrantLimit, LineEnd, LiveLimits};
pub use markets::MarketResult;
pub use mind_report::{Memory, MindReport};
pub use months::MonthResult;
pub use positions::{LendingResult, LiquidityResult, PositionResult};
pub use round_trips::{ClosedBy, RoundTrip, RoundTrips};
pub use summary::{
    AttentionShare, BreakEven, CostTotals, ExitResult, ForecastScore, Income, LifeSpan, OtherHolding,
    RuleResult, Summary, Tiers,
};
pub use tracker::Tracker;
pub use trades::{Movement, Trade};
