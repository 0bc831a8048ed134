//! The result of a sweep. It serializes as the JSON of `bardo sweep --json`.

use std::collections::BTreeMap;

use golem_core::Timestamp;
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
    /// The yearly Sharpe ratio, where it means something.
    pub sharpe: Option<f64>,
    /// The deepest fall from a peak.
    pub max_drawdown: f64,
    /// How many orders filled.
    pub trades: u64,
}

impl Performance {
    pub(super) fn of(curve: &Curve, capital: f64, trades: u64) -> Self {
        Self {
            change: curve.equity / capital - 1.0,
            sharpe: curve.sharpe(),
            max_drawdown: curve.max_drawdown,
            trades,
        }
    }

    pub(super) fn score(&self, objective: Objective) -> f64 {
        if objective == Objective::Sharpe { self.sharpe.unwrap_or(f64::NEG_INFINITY) } else { self.change }
    }
}

/// One step of the walk: a choice made on all earlier history, and a test of it on what came next.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fold {
    /// When the test began. The choice saw nothing from this time on.
    pub start: Timestamp,
    /// When the test ended.
    pub end: Timestamp,
    /// The choice.
    pub params: BTreeMap<String, String>,
    /// How it did on the history that it was chosen on.
    pub in_sample: Performance,
    /// How it did in the test.
    pub out_of_sample: Performance,
    /// How holding did in the test.
    pub hold: Performance,
}

/// A set of parameters, and how it did over the whole history.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ranked {
    /// The parameters.
    pub params: BTreeMap<String, String>,
    /// The result, which flatters: the same history picked it.
    pub in_sample: Performance,
}

/// What a sweep found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SweepResult {
    /// Whether the prices were made up.
    pub simulated: bool,
    /// What was maximized.
    pub objective: Objective,
    /// How many combinations ran.
    pub candidates: usize,
    /// How many did not make a valid strategy for this data.
    pub skipped: usize,
    /// What was wrong with the first of those.
    pub skipped_because: Option<String>,
    /// The bars that each combination ran over.
    pub bars: usize,
    /// The steps of the walk.
    pub folds: Vec<Fold>,
    /// All the tests, end to end. This is the honest estimate.
    pub out_of_sample: Performance,
    /// The strategy's own parameters in the same tests.
    pub unswept: Performance,
    /// Holding, in the same tests.
    pub hold: Performance,
    /// The ten best over the whole history, best first.
    pub best_in_sample: Vec<Ranked>,
}
