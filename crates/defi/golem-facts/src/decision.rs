//! The facts that come with every tick. They are most of a journal, so their fields are stored under short names.

use golem_context::ModelTier;
use golem_core::Timestamp;
use golem_daimon::Emotion;
use golem_heartbeat::{HeldBack, Recall, RuleOutcomes, Verdict};
use golem_mortality::Phase;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// One tick: what the rules saw, what became of each, and what was decided.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    /// The Golem that decided.
    #[serde(rename = "g")]
    pub generation: u32,
    /// Its phase.
    #[serde(rename = "p")]
    pub phase: Phase,
    /// Its vitality, from 0 to 1.
    #[serde(rename = "v")]
    pub vitality: f64,
    /// Equity net of every cost, with deposits and withdrawals taken out.
    #[serde(rename = "e")]
    pub equity: f64,
    /// The share of equity that was at risk.
    #[serde(rename = "x")]
    pub exposure: f64,
    /// The fall from peak equity.
    #[serde(rename = "d")]
    pub drawdown: f64,
    /// The largest error, in half-widths, of the forecasts that were graded since the last tick.
    #[serde(rename = "s", default, skip_serializing_if = "Option::is_none")]
    pub surprise: Option<f64>,
    /// What it remembered of times like this.
    #[serde(rename = "c")]
    pub recall: Recall,
    /// What it felt, unless affect was off.
    #[serde(rename = "f", default, skip_serializing_if = "Option::is_none")]
    pub emotion: Option<Emotion>,
    /// The tier of model that it asked.
    #[serde(rename = "m")]
    pub tier: ModelTier,
    /// The value of each of the outline's terms, or NaN while its window filled.
    #[serde(rename = "t")]
    pub terms: SmallVec<[f64; 4]>,
    /// The value of each of the outline's measures.
    #[serde(rename = "n", default, skip_serializing_if = "Vec::is_empty")]
    pub measures: Vec<f64>,
    /// What became of each rule.
    #[serde(rename = "r")]
    pub rules: RuleOutcomes,
    /// In each market, the first rule that wanted more risk and was not let.
    #[serde(rename = "h", default, skip_serializing_if = "Vec::is_empty")]
    pub held_back: Vec<HeldBack>,
    /// Its first order if it sent any, and otherwise its first refusal, or why it wanted nothing.
    #[serde(rename = "o")]
    pub verdict: Verdict<()>,
    /// The orders and refusals in further markets.
    #[serde(rename = "a", default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Verdict<()>>,
}

impl Decision {
    /// Every verdict, orders first.
    pub fn verdicts(&self) -> impl Iterator<Item = &Verdict<()>> {
        [&self.verdict].into_iter().chain(&self.also)
    }
}

/// A 90% interval for the logarithm of a price, and how it did.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GradedForecast {
    /// Its place among the outline's categories.
    #[serde(rename = "c")]
    pub category: usize,
    /// The time that it was for.
    #[serde(rename = "t")]
    pub resolves_at: Timestamp,
    /// Its lower end.
    #[serde(rename = "l")]
    pub lower: f64,
    /// Its upper end.
    #[serde(rename = "u")]
    pub upper: f64,
    /// What came. `None` if there was no price then, which makes the forecast void.
    #[serde(rename = "a")]
    pub actual: Option<f64>,
    /// Whether the 50%, 80%, 90% and 95% intervals held it.
    #[serde(rename = "h")]
    pub hits: [bool; 4],
    /// Its interval score and the naive baseline's, once there is a baseline.
    #[serde(rename = "s")]
    pub scores: Option<(f64, f64)>,
}

impl GradedForecast {
    /// Whether the published interval held.
    pub fn is_hit(&self) -> bool {
        self.hits[2]
    }
}
