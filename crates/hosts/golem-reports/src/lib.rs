//! What is written for people about a run: its report, and the reasons behind any of its decisions.
//!
//! Both are folds over facts, so a backtest and a Golem with real money are explained by the same code.

mod decision_log;
mod decisions;
mod decisions_file;
mod report;
mod rounding;
mod why;

pub use decisions_file::DecisionsFile;
pub use report::{DataSource, Figure, GridAxis, GridPoint, Report, Sketch, SweepReport, SweepTable};
pub use rounding::rounded;
pub use why::{ExplainError, Explanation, Search};
