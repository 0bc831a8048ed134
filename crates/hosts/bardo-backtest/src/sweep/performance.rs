//! How an account did, and which of two did better.

use std::cmp::Ordering;

use golem_results::Curve;
use serde::Serialize;

/// What makes one set of parameters better than another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// The Sharpe ratio.
    #[default]
    Sharpe,
    /// The return.
    Return,
}

/// How an account did over a stretch of history, net of every cost.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Performance {
    /// The change in equity.
    #[serde(rename = "return")]
    pub change: f64,
    /// The yearly Sharpe ratio, or `None` if the account took next to no risk.
    pub sharpe: Option<f64>,
    /// The deepest fall from a peak.
    pub max_drawdown: f64,
    /// How many orders filled.
    pub trades: u64,
}

impl Performance {
    pub(super) fn of(curve: &Curve, capital: f64, trades: usize) -> Self {
        Self {
            change: curve.equity / capital - 1.0,
            sharpe: curve.sharpe(),
            max_drawdown: curve.max_drawdown,
            trades: trades as u64,
        }
    }

    /// The better is the greater. Results with no Sharpe ratio come after all that have one, in the order of their returns.
    pub(super) fn compare(&self, other: &Self, objective: Objective) -> Ordering {
        let sharpe = |result: &Self| match objective {
            Objective::Sharpe => result.sharpe.unwrap_or(f64::NEG_INFINITY),
            Objective::Return => 0.0,
        };
        sharpe(self).total_cmp(&sharpe(other)).then(self.change.total_cmp(&other.change))
    }
}
