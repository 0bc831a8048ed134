//! A forecast of how far the price will move. Direction is close to unpredictable; size is not.
//!
//! Each bar's true range, corrected for its hour of the week, feeds five averages with memories from an
//! hour to three months. Near horizons lean on the fast ones and far horizons on the slow.

use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Bar;
use crate::average::Average;
use crate::season::Season;

const HALF_LIFE_HOURS: [f64; 5] = [1.0, 6.0, 36.0, 240.0, 2_000.0];
/// The blend for one bar ahead, and for 24 hours or more ahead.
const NEAR: [f64; 5] = [0.3, 0.3, 0.25, 0.1, 0.05];
const FAR: [f64; 5] = [0.1, 0.16, 0.21, 0.21, 0.32];
/// The mean range of a Brownian bar, and the mean size of its move, in standard deviations.
const MEAN_RANGE: f64 = 1.596;
const MEAN_MOVE: f64 = 0.798;
/// The yearly volatility assumed until the price has been seen to move.
const ASSUMED: f64 = 0.6;

/// A distance ahead, prepared for [`VolatilityModel::forecast`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Horizon {
    bars: usize,
    blend: [f64; 5],
}

/// Forecasts the standard deviation of the log price.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VolatilityModel {
    interval: Span,
    levels: [Average; 5],
    /// The recent average bar, which the season is measured against.
    reference: Average,
    season: Season,
    first: Option<Timestamp>,
    /// The next bar's open time, and the last close.
    last: Option<(Timestamp, f64)>,
}

impl VolatilityModel {
    /// A model of bars of this length.
    pub fn new(interval: Span) -> Self {
        let hours = interval.over(Span::HOUR);
        // On long bars the memories stretch, or the fast averages would each be the last bar alone.
        let least = [1.0, 3.0, 8.0, 24.0, 100.0];
        Self {
            interval,
            levels: std::array::from_fn(|at| Average::new((HALF_LIFE_HOURS[at] / hours).max(least[at]))),
            reference: Average::new((84.0 / hours).max(14.0)),
            season: Season::new(interval),
            first: None,
            last: None,
        }
    }

    /// Takes the next bar.
    pub fn push(&mut self, bar: &Bar) {
        let (open, high, low, close) =
            (bar.open.to_f64(), bar.high.to_f64(), bar.low.to_f64(), bar.close.to_f64());
        // A move across missing bars is not one bar's range.
        let from = self.last.filter(|&(due, _)| bar.time <= due).map_or(open, |(_, close)| close);
        let mut range = libm::log(high.max(from) / low.min(from));
        // Where only closes are known, a bar opens at the last one, and so holds the move of all the time since.
        if let Some((due, _)) = self.last.filter(|&(due, last)| bar.time > due && open == last) {
            range /= (1.0 + (bar.time - due).over(self.interval).round()).sqrt();
        }
        let has_wicks = high > open.max(close) || low < open.min(close);
        let size = range / if has_wicks { MEAN_RANGE } else { (MEAN_RANGE + MEAN_MOVE) / 2.0 };
        self.last = Some((bar.time.after(self.interval), close));
        if self.first.is_none() && size == 0.0 {
            return;
        }
        let plain = size / self.season.factor(bar.time);
        self.levels.iter_mut().for_each(|level| level.push(plain));
        if bar.time - *self.first.get_or_insert(bar.time) > Span::DAY && self.reference.get() > 0.0 {
            self.season.learn(bar.time, size / self.reference.get());
        }
        self.reference.push(size);
    }

    /// Prepares a horizon of one or more bars.
    pub fn horizon(&self, bars: usize) -> Horizon {
        let hours = (self.interval.over(Span::HOUR) * bars as f64).min(bars as f64);
        let far = (libm::log(hours) / libm::log(24.0)).clamp(0.0, 1.0);
        Horizon { bars, blend: std::array::from_fn(|at| NEAR[at] + (FAR[at] - NEAR[at]) * far) }
    }

    /// The expected standard deviation of the log change from the last close to the one that far ahead.
    pub fn forecast(&self, horizon: &Horizon) -> f64 {
        let level = match self.first {
            Some(_) => self.levels.iter().zip(horizon.blend).map(|(level, share)| level.get() * share).sum(),
            None => ASSUMED * self.interval.over(Span::YEAR).sqrt(),
        };
        let next = self.last.map_or(Timestamp::default(), |(next, _)| next);
        (level * self.season.energy(next, self.interval, horizon.bars).sqrt()).max(1e-9)
    }
}
