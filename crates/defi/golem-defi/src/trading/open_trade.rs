//! One open position and the levels of its exits. The real account and every shadow use these.

use golem_core::{Span, Timestamp};
use golem_safety::Limit;
use golem_ta::Ohlc;
use serde::{Deserialize, Serialize};

/// A price this near a level, as a share of it, is at the level. Both have been rounded.
pub(super) const ROUNDING: f64 = 1e-10;

/// The way that a price is assumed to go through a bar: open, low, high, close. The low comes first, so a bar that
/// touches a stop and a target takes the stop.
#[derive(Clone, Copy)]
pub(super) struct BarPath([f64; 4]);

impl BarPath {
    pub(super) const AT_LOW: f64 = 1.0;
    pub(super) const AT_HIGH: f64 = 2.0;

    #[inline]
    pub(super) fn through(prices: Ohlc) -> Self {
        Self([prices.open, prices.low, prices.high, prices.close].map(|price| price.to_f64()))
    }

    /// The price so far along it, from 0 at the open to 3 at the close.
    #[inline]
    pub(super) fn at(&self, progress: f64) -> f64 {
        let leg = (progress as usize).min(2);
        let (start, end) = (self.0[leg], self.0[leg + 1]);
        start + (end - start) * (progress - leg as f64)
    }

    /// How far along it the price is at this level, on the leg that starts at this corner.
    fn reaches(&self, leg: usize, level: f64) -> f64 {
        let (start, end) = (self.0[leg], self.0[leg + 1]);
        leg as f64 + ((level - start) / (end - start)).clamp(0.0, 1.0)
    }
}

/// One market's exits, as of the last close. A share is `None` if there is no such exit, or it has had no value yet.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct ExitTerms {
    /// The stop, the trailing stop and the target.
    pub(super) shares: [Option<f64>; 3],
    pub(super) after: Option<Span>,
}

/// A position, from the fill that opens it until nothing is left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenTrade {
    /// The mean fill price.
    pub(super) entry: f64,
    /// The best price since it opened.
    pub(super) peak: f64,
    pub(super) opened: Timestamp,
    /// Whether its tokens have been in a pool. They go in and come out at the market's price, which is no new entry.
    pub(super) was_pooled: bool,
    /// The exit that has been set off, and is not yet done.
    pub(super) fired: Option<Limit>,
}

impl OpenTrade {
    pub(super) fn new(entry: f64, opened: Timestamp) -> Self {
        Self { entry, peak: entry, opened, was_pooled: false, fired: None }
    }

    /// The prices of the stop, the trailing stop and the target.
    #[inline]
    pub(super) fn levels(&self, terms: &ExitTerms) -> [Option<f64>; 3] {
        let [stop, trail, target] = terms.shares;
        [
            stop.map(|share| self.entry * (1.0 - share)),
            trail.map(|share| self.peak * (1.0 - share)),
            target.map(|share| self.entry * (1.0 + share)),
        ]
    }

    #[inline]
    pub(super) fn deadline(&self, terms: &ExitTerms) -> Option<Timestamp> {
        terms.after.map(|span| self.opened + span)
    }

    /// The same trade after a price that lies between these two.
    ///
    /// A stop that has been set off stays so until the sale is done, as a broker's does. A target is wanted only while the
    /// price is there.
    #[inline]
    pub(super) fn after_price(self, terms: &ExitTerms, [low, high]: [f64; 2], now: Timestamp) -> Self {
        let trade = Self { peak: self.peak.max(low), ..self };
        let [stop, trail, target] = trade.levels(terms);
        let is_under = |level: Option<f64>| level.is_some_and(|level| high <= level * (1.0 + ROUNDING));
        let fired = match self.fired {
            Some(Limit::Stop | Limit::Trail) => self.fired,
            _ if is_under(trail) && trail > stop => Some(Limit::Trail),
            _ if is_under(stop) => Some(Limit::Stop),
            _ if target.is_some_and(|level| low >= level * (1.0 - ROUNDING)) => Some(Limit::TakeProfit),
            _ => trade.deadline(terms).filter(|deadline| now >= *deadline).map(|_| Limit::After),
        };
        Self { fired, ..trade }
    }

    /// How far along a bar that opens at `time` its first exit is set off, if one is. The path before `from` is behind it.
    #[inline]
    pub(super) fn first_exit(
        &self,
        terms: &ExitTerms,
        path: &BarPath,
        from: f64,
        time: Timestamp,
    ) -> Option<f64> {
        let mut trade = self.after_price(terms, [path.at(from); 2], time);
        if trade.fired.is_some() {
            return Some(from);
        }
        for leg in from as usize..3 {
            trade = trade.after_price(terms, [path.0[leg + 1]; 2], time);
            let [stop, trail, target] = trade.levels(terms);
            let level = match trade.fired {
                None => continue,
                Some(Limit::Trail) => trail,
                Some(Limit::TakeProfit) => target,
                Some(_) => stop,
            };
            return level.map(|level| path.reaches(leg, level).max(from));
        }
        None
    }
}
