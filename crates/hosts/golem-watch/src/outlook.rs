//! One market's signals, with the oracle that grades them.

use golem_core::{PredictionDomain, Span, Untrusted};
use golem_oracle::{AttentionSettings, Oracle, Scorecard};
use golem_ta::{Bar, Diagram, Regime, Signals};
use serde::{Deserialize, Serialize};

/// One signal's latest 90% interval, and its record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignalForecast {
    /// `plain`, which uses no signal, or `regime`, `topology` or `triage`.
    pub signal: Untrusted,
    /// How far ahead it looks.
    pub horizon_seconds: Span,
    /// The ends of the interval, as changes from the last price.
    pub change: Option<[f64; 2]>,
    /// How many have been graded.
    pub graded: u64,
    /// The share of those that held.
    pub coverage: Option<f64>,
    /// Their interval score over a naive baseline's. Under 1 is skill.
    pub score_ratio: Option<f64>,
}

/// Makes and grades each signal's forecasts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outlook {
    interval: Span,
    signals: Signals,
    oracle: Oracle,
    scores: [Scorecard; 4],
}

impl Outlook {
    /// For bars of this length, predicting so many of them ahead.
    pub fn new(interval: Span, bars: usize) -> Self {
        let signals = Signals::new(interval, bars);
        Self {
            interval,
            oracle: Oracle::new(&signals, AttentionSettings::default()),
            signals,
            scores: Default::default(),
        }
    }

    /// Takes the next bar, and the summed surprise of its events.
    pub fn push(&mut self, bar: Bar, surprise: f64) {
        let now = bar.time + self.interval;
        self.signals.observe(now, &(bar, surprise));
        self.oracle.resolve(now, &self.signals, |resolution| {
            self.scores[resolution.prediction.category].add(&resolution)
        });
        self.oracle.predict(now, &self.signals, false, |_| 1.0);
    }

    /// One for each signal.
    pub fn forecasts(&self) -> Vec<SignalForecast> {
        let each = self.signals.categories().into_iter().zip(self.oracle.current()).zip(self.scores);
        each.map(|((category, latest), score)| SignalForecast {
            signal: category.name,
            horizon_seconds: category.horizon,
            change: latest
                .zip(self.signals.reading(0))
                .map(|(latest, now)| [latest.lower, latest.upper].map(|end| (end - now).exp_m1())),
            graded: score.graded(),
            coverage: score.coverage(),
            score_ratio: score.score_ratio(),
        })
        .collect()
    }

    /// The name of the present regime.
    pub fn regime(&self) -> &'static str {
        Regime::NAMES[self.signals.regime()]
    }

    /// The shape of the latest returns.
    pub fn diagram(&self) -> Diagram {
        self.signals.diagram()
    }
}
