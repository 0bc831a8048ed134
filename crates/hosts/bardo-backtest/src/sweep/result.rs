//! The result of a sweep. It serializes as the JSON of `bardo sweep --json`.

use std::collections::BTreeMap;

use golem_core::{Timestamp, Untrusted};
use serde::Serialize;

use super::grid::Grid;
use super::luck::Luck;
use super::performance::{Objective, Performance};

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
    /// Whether `limits.max_drawdown` had stopped trading for good by its end.
    pub is_stopped: bool,
}

/// How one file of prices did in all the tests.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MarketResult {
    /// The file's name.
    pub name: Untrusted,
    /// With each test's choice, which all the markets made together.
    pub out_of_sample: Performance,
    /// Holding it.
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
    /// The yearly rate that Sharpe ratios are measured over.
    pub risk_free_rate: f64,
    /// How many combinations there are, of which a random search draws only some.
    pub combinations: usize,
    /// How many combinations ran.
    pub candidates: usize,
    /// How many did not make a valid strategy for this data.
    pub skipped: usize,
    /// What was wrong with the first of those.
    pub skipped_because: Option<String>,
    /// How many of those that ran made too few trades to be chosen.
    pub too_few_trades: usize,
    /// The bars that each combination ran over.
    pub bars: usize,
    /// Whether the best over the whole history was luck.
    pub luck: Luck,
    /// The steps of the walk.
    pub folds: Vec<Fold>,
    /// All the tests, end to end. This is the honest estimate.
    pub out_of_sample: Performance,
    /// The strategy's own parameters in the same tests.
    pub unswept: Performance,
    /// Holding, in the same tests.
    pub hold: Performance,
    /// Each file of prices, in the same tests.
    pub markets: Vec<MarketResult>,
    /// The ten best over the whole history, best first.
    pub best_in_sample: Vec<Ranked>,
    /// What looked wrong with the prices.
    pub data_warnings: Vec<String>,
    /// Every combination that ran.
    #[serde(skip)]
    pub grid: Grid,
}
