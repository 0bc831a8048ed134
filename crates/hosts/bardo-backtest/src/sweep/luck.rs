//! Whether the best combination was luck.

use golem_core::format::{count, percent};
use serde::Serialize;

use super::deflation::Selection;

/// The probability from which a result is called real.
const CONFIDENCE: f64 = 0.95;
/// Above this, the best on one half of the history usually trails on the other.
const OVERFITTED: f64 = 0.5;

/// Whether the best combination over the whole history was luck.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Luck {
    /// The probability that its Sharpe ratio is above what the best of so many trials would reach by luck. `None` if it
    /// has no Sharpe ratio.
    pub deflated_sharpe: Option<f64>,
    /// The probability of backtest overfitting: how often the best on half of the history is in the worse half of the
    /// combinations on the rest. `None` with only one to choose from, or too few bars.
    pub pbo: Option<f64>,
    /// Whether its Sharpe ratio is above that of holding by more than luck explains, with 95% confidence.
    pub is_real: bool,
    /// All that, in one sentence.
    pub verdict: String,
}

impl Luck {
    /// `best` is `None` if it has no Sharpe ratio. `holding` is the Sharpe ratio of holding, for one bar.
    pub(super) fn judge(best: Option<Selection<'_>>, holding: Option<f64>, pbo: Option<f64>) -> Self {
        let chances = best.as_ref().and_then(|best| {
            let by_luck = best.expected_by_luck();
            let over_holding = best.chance_above(by_luck + holding.unwrap_or(0.0).max(0.0))?;
            Some((best.chance_above(by_luck)?, over_holding, best.trials))
        });
        let Some((deflated, over_holding, trials)) = chances else {
            let verdict = "The best combination took next to no risk, so it has no Sharpe ratio to judge.";
            return Self { deflated_sharpe: None, pbo, is_real: false, verdict: verdict.into() };
        };
        let (tried, is_real) = (count(trials as u64, "combination"), over_holding >= CONFIDENCE);
        let verdict = match pbo {
            _ if deflated < CONFIDENCE => format!(
                "The best result may well be luck: with {tried} tried, the chance that its edge is real is {}, and it takes 95% to trust one.",
                // A chance that falls short of 95% is never rounded up to that.
                percent(deflated.min(0.949))
            ),
            _ if !is_real => format!(
                "The best result is too good to be luck, but with {tried} tried it cannot be told from simply holding."
            ),
            Some(pbo) if pbo > OVERFITTED => format!(
                "The edge looks real but the choice of parameters does not: the best on half of the history trails on the other half {} of the time.",
                percent(pbo)
            ),
            _ => format!(
                "The best result looks real: it beats holding by more than luck gives with {tried} tried."
            ),
        };
        Self { deflated_sharpe: Some(deflated), pbo, is_real, verdict }
    }
}
