//! Whether a Golem would trade exactly as its rules alone do.

use golem_core::{PredictionDomain, Span, Timestamp};
use golem_mortality::{OnDeath, WorstFitness};
use golem_oracle::Oracle;
use golem_portfolio::Candles;

use super::{Terms, Trading};
use crate::strategy::{Diagnostic, Rule, Strategy};

impl Strategy {
    /// Whether memory, affect, dreams, deaths and running costs leave its trades and its equity alone, for as long as it
    /// has no model and [stays fit](Self::stays_fit).
    pub fn trades_as_written(&self) -> bool {
        let settings = self.settings();
        let dies_unnoticed = settings.life.on_death == OnDeath::HandOver && settings.mind.inheritance;
        let is_tuned = self.is_tunable() && settings.mind.dreams;
        let listens = is_tuned || self.uses_forecasts() || self.rules.iter().any(Rule::heeds);
        !listens && !settings.life.hosting.is_positive() && (dies_unnoticed || settings.life.immortal)
    }

    /// Whether the forecasts of this history are good enough, by a margin, that no Golem born at any time in it would
    /// weaken until its phase held back an order. Age alone never does. The answer does not depend on the rules.
    pub fn stays_fit(
        &self,
        interval: Span,
        periods: impl Iterator<Item = (Timestamp, Candles)>,
    ) -> Result<bool, Diagnostic> {
        let mut trading = Trading::new(self, interval, true, &[])?;
        // Only the forecast of the next bar bears on fitness.
        trading.horizons.truncate(1);
        trading.terms = Terms::default();
        trading.past_kept = 0;
        let mut oracle = Oracle::new(&trading, self.settings().attention);
        let mut fitness = WorstFitness::default();
        for (now, candles) in periods {
            trading.observe(now, &candles);
            oracle.resolve(now, &trading, |resolution| {
                if let Some(grade) = resolution.grade {
                    fitness.grade(grade.hit, grade.score, grade.naive_score);
                }
            });
            if !fitness.is_ample() {
                return Ok(false);
            }
            oracle.predict(now, &trading, true, |_| 1.0);
        }
        Ok(true)
    }
}
