//! Predictions that reality grades, and the evidence that earns a rule the right to act.
//!
//! The [`Oracle`] turns a domain's drafts into calibrated 90% intervals, keeps them in a ledger until
//! their time comes, and scores them against a naive baseline. A [`Gate`] tests whether an action beats
//! doing nothing. Nothing is learned from a prediction before it has resolved.
//!
//! ```
//! use golem_oracle::{Gate, GateSettings};
//!
//! let mut gate = Gate::new(GateSettings::default(), 1);
//! (0..200).for_each(|_| gate.weigh(0.01));
//! assert!(gate.is_open());
//! (0..50).for_each(|_| gate.weigh(-0.01));
//! assert!(!gate.is_open());
//! ```

mod attention;
mod benchmark;
mod calibrator;
mod gate;
mod ledger;
mod score;
mod window;

pub use attention::{AttentionSettings, AttentionTier};
pub use benchmark::Benchmark;
pub use calibrator::Residuals;
pub use gate::{Gate, GateSettings};
pub use ledger::{Grade, Oracle, Prediction, Resolution};
pub use score::{Scorecard, Tally};

/// The share of outcomes that a published interval should hold.
pub const COVERAGE: f64 = 0.9;
