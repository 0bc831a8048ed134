//! What a market is like, in the few features that a Golem files its memories under.

use golem_core::{Feature, Situation, Span};
use serde::{Deserialize, Serialize};

use crate::average::Average;

/// A move's standard deviation over its mean size, if it is normal.
const DEVIATION: f64 = 1.253;
/// The yearly volatility that counts as neither quiet nor wild.
const ORDINARY: f64 = 0.6;

/// Follows a market's closes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SituationModel {
    /// The last close, and the last change.
    last: Option<(f64, f64)>,
    ordinary: f64,
    /// The size of a move over the last few bars, the last day and the last month.
    sizes: [Average; 3],
    /// The mean move over the last few bars, the last days and the last weeks.
    drifts: [Average; 3],
    /// The mean product of each move's direction and the one's before it.
    carry: Average,
}

impl SituationModel {
    /// What each feature means. Stored memories name them by position.
    pub const FEATURES: [Feature; 7] = [
        Feature { low: "the market is quiet", high: "the market is wild" },
        Feature { low: "moves are smaller than of late", high: "moves are larger than of late" },
        Feature { low: "the last bars were still", high: "the last bars were lively" },
        Feature { low: "the last bars fell", high: "the last bars rose" },
        Feature { low: "the last days fell", high: "the last days rose" },
        Feature { low: "the last weeks fell", high: "the last weeks rose" },
        Feature { low: "moves tend to reverse", high: "moves tend to continue" },
    ];

    /// A model for bars of this length.
    pub fn new(interval: Span) -> Self {
        let days = |days: f64, least: f64| Average::new((days * Span::DAY.over(interval)).max(least));
        Self {
            last: None,
            ordinary: ORDINARY * interval.over(Span::YEAR).sqrt() / DEVIATION,
            sizes: [Average::new(2.0), days(1.0, 8.0), days(30.0, 60.0)],
            drifts: [Average::new(2.0), days(2.0, 10.0), days(14.0, 30.0)],
            carry: Average::new(30.0),
        }
    }

    /// Takes the next close.
    #[inline]
    pub fn push(&mut self, close: f64) {
        let (previous, before) = self.last.unwrap_or((close, 0.0));
        let change = 2.0 * (close - previous) / (close + previous);
        if self.last.replace((close, change)).is_some() {
            self.sizes.iter_mut().for_each(|size| size.push(change.abs()));
            self.drifts.iter_mut().for_each(|drift| drift.push(change));
            self.carry.push(f64::from(change * before > 0.0) - f64::from(change * before < 0.0));
        }
    }

    /// The present situation.
    pub fn situation(&self) -> Situation {
        let [instant, day, month] = self.sizes.map(|size| size.get());
        let against =
            |size: f64, other: f64, spread: f64| (size - other) / (size + other).max(1e-12) / spread;
        // In standard errors. The sums are not corrected for a short history, so a young model sees no drift.
        let errors =
            |average: &Average, size: f64| average.sum / (size * (average.rate / 2.0).sqrt()).max(1e-12);
        let [bars, days, weeks] = &self.drifts;
        let features = [
            against(day, self.ordinary, 0.25),
            against(day, month, 0.15),
            against(instant, day, 0.2),
            errors(bars, day * DEVIATION),
            errors(days, (day + month) / 2.0 * DEVIATION),
            errors(weeks, month * DEVIATION),
            errors(&self.carry, 1.0),
            0.0,
        ];
        Situation(features.map(|feature| feature.clamp(-4.0, 4.0) as f32))
    }
}
