//! Stretches of a life, in a few points each.

use golem_daimon::Emotion;
use serde::{Deserialize, Serialize};

/// A series that drops every other point whenever it is full, and always ends at the latest.
#[derive(Debug)]
pub(crate) struct Thinned<T, const MOST: usize> {
    kept: Vec<T>,
    last: Option<T>,
    seen: u64,
    halvings: u32,
}

impl<T, const MOST: usize> Default for Thinned<T, MOST> {
    fn default() -> Self {
        Self { kept: Vec::new(), last: None, seen: 0, halvings: 0 }
    }
}

impl<T: Copy, const MOST: usize> Thinned<T, MOST> {
    pub(crate) fn push(&mut self, point: T) {
        if self.kept.len() == MOST {
            self.kept = self.kept.iter().step_by(2).copied().collect();
            self.halvings += 1;
        }
        self.last = Some(point);
        if self.seen.is_multiple_of(1 << self.halvings) {
            self.kept.extend(self.last.take());
        }
        self.seen += 1;
    }

    pub(crate) fn points(&self) -> impl Iterator<Item = T> {
        self.kept.iter().chain(&self.last).copied()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub(crate) equity: f64,
    pub(crate) price: f64,
    pub(crate) emotion: Emotion,
}

/// Evenly spaced moments, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// Equity's change since the first, in basis points, with any deposits left out.
    pub equity: Vec<i32>,
    /// The same for the price.
    pub price: Vec<i32>,
    /// What it felt.
    pub emotions: Vec<Emotion>,
}

impl Trace {
    pub(crate) fn of(moments: impl Iterator<Item = Moment>) -> Self {
        let (mut trace, mut first) = (Self::default(), None);
        let bps = |now: f64, then: f64| ((now / then - 1.0) * 1e4).round() as i32;
        for moment in moments {
            let first: Moment = *first.get_or_insert(moment);
            trace.equity.push(bps(moment.equity, first.equity));
            trace.price.push(bps(moment.price, first.price));
            trace.emotions.push(moment.emotion);
        }
        trace
    }
}
