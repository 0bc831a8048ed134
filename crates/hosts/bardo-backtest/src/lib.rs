//! Runs a Golem over history on a virtual clock, and turns its facts into answers.
//!
//! The host shows the engine one closed bar at a time, and fills an order at the open of the bar after the
//! one that it was decided on. Summaries, files and reports are folds over the facts.
//!
//! ```
//! use bardo_backtest::{Backtest, Options};
//! use golem_defi::{Strategy, Template};
//! use golem_market_data::Simulation;
//!
//! let strategy = Strategy::parse("STRATEGY.md", Template::WeeklyBuy.text(), &[])?;
//! let market = Simulation::new(1, 24 * 28).run("four simulated weeks");
//! let summary = Backtest::new(&strategy, &market, Options::default())?.run()?;
//! assert_eq!(summary.trades, 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ablation;
mod backtest;
mod demo;
mod error;
mod fast;
mod history;
mod options;
mod output;
mod session;
mod sweep;

pub use ablation::{Ablation, AblationResult, Comparison, Contribution, Difference, Faculty};
pub use backtest::Backtest;
pub use demo::Demo;
pub use error::Error;
pub use fast::{Effort, FastRun, FastRunner};
pub use golem_results::Summary;
pub use options::Options;
pub use output::discard_unfinished;
pub use sweep::{
    Axis, Cell, Fold, Grid, GridAxis, Luck, MarketResult, Objective, Performance, Ranked, Sweep,
    SweepOptions, SweepResult,
};
