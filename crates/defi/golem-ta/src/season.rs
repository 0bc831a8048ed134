//! How busy each hour of the week is, compared with an average hour.

use golem_core::{Span, Timestamp};
use serde::{Deserialize, Serialize};

const HOURS: usize = 168;
/// Each estimate forgets half in this many weeks.
const HALF_LIFE: f64 = 40.0;
/// How many hours of evidence it takes to half believe an hour of the day, a day of the week, and an hour
/// of the week's departure from the product of those two.
const DOUBT: (f64, f64, f64) = (15.0, 30.0, 25.0);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Cell {
    sum: f64,
    weight: f64,
}

impl Cell {
    fn add(&mut self, value: f64, weight: f64, keep: f64) {
        self.sum = self.sum * keep + value * weight;
        self.weight = self.weight * keep + weight;
    }

    fn shrunk(self, toward: f64, doubt: f64) -> f64 {
        (self.sum + toward * doubt) / (self.weight + doubt)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Season {
    /// The share of an hour that one bar is, or 1 if it is longer.
    weight: f64,
    /// What an hour of the day, a day, and an hour of the week keep of their past on each bar.
    keep: [f64; 3],
    hours: [Cell; 24],
    days: [Cell; 7],
    slots: Vec<Cell>,
    factors: Vec<f64>,
    refreshed: i64,
}

fn slot(time: Timestamp) -> usize {
    // 1970 began on a Thursday, 72 hours into its week.
    (time.unix().div_euclid(3_600) + 72).rem_euclid(HOURS as i64) as usize
}

impl Season {
    pub(crate) fn new(interval: Span) -> Self {
        let weight = interval.over(Span::HOUR).min(1.0);
        let a_day = (Span::DAY.over(interval) * weight).max(1.0);
        Self {
            weight,
            keep: [7.0, a_day, 1.0].map(|weekly| libm::exp2(-weight / (HALF_LIFE * weekly))),
            hours: Default::default(),
            days: Default::default(),
            slots: vec![Cell::default(); HOURS],
            factors: vec![1.0; HOURS],
            refreshed: 0,
        }
    }

    /// How large the bar that opens at `time` is expected to be, next to an average one.
    pub(crate) fn factor(&self, time: Timestamp) -> f64 {
        self.factors[slot(time)]
    }

    /// Learns that the bar that opened at `time` was `ratio` times the recent average.
    pub(crate) fn learn(&mut self, time: Timestamp, ratio: f64) {
        // One crash must not mark its hour as busy for a year.
        let (slot, ratio) = (slot(time), ratio.min(4.0));
        self.hours[slot % 24].add(ratio, self.weight, self.keep[0]);
        self.days[slot / 24].add(ratio, self.weight, self.keep[1]);
        self.slots[slot].add(ratio, self.weight, self.keep[2]);
        let day = time.unix().div_euclid(Span::DAY.seconds());
        if std::mem::replace(&mut self.refreshed, day) != day {
            for (slot, factor) in self.factors.iter_mut().enumerate() {
                let usual =
                    self.hours[slot % 24].shrunk(1.0, DOUBT.0) * self.days[slot / 24].shrunk(1.0, DOUBT.1);
                *factor = self.slots[slot].shrunk(usual, DOUBT.2);
            }
        }
    }

    /// The sum of squared factors over the `bars` bars from `start`. It steps by the hour, not the bar.
    pub(crate) fn energy(&self, start: Timestamp, interval: Span, bars: usize) -> f64 {
        let stride = (3_600 / interval.seconds()).max(1) as usize;
        let part = |first: usize| {
            let factor = self.factor(start + Span::from_seconds(interval.seconds() * first as i64));
            factor * factor * stride.min(bars - first) as f64
        };
        // Past a week the pattern repeats.
        let sampled = bars.min(stride * HOURS);
        (0..sampled).step_by(stride).map(part).sum::<f64>() * bars as f64 / sampled as f64
    }
}
