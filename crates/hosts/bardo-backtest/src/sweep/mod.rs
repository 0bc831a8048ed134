//! A walk-forward search of a strategy's parameters, and whether its best result was luck.
//!
//! The history is cut into equal parts. For each part but the first, the combination that did best on
//! everything before it is run on it afresh. The engine never looks ahead, so one run of a combination over
//! the whole history gives its result on every such beginning.

mod axis;
mod chain;
mod deflation;
mod files;
mod grid;
mod luck;
mod overfitting;
mod page;
mod performance;
mod period;
mod result;
mod search;
mod trial;

pub use axis::Axis;
pub use grid::{Cell, Grid, GridAxis};
pub use luck::Luck;
pub use performance::{Objective, Performance};
pub use result::{Fold, MarketResult, Ranked, SweepResult};
pub use search::{Sweep, SweepOptions};
