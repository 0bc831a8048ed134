//! Windows that are not yet full, and those that reach back across a gap in the prices.
//!
//! A window counts closes, however far apart they are. On a chain the host therefore says where closes are missing. A
//! window that spans a long gap keeps its value, so that a rule can still sell on it, but no rule adds risk on it.

use std::collections::BTreeMap;

use golem_core::{Price, Span, Timestamp};
use golem_portfolio::InstrumentId;
use serde::{Deserialize, Serialize};

use super::{Supply, Trading};

/// A gap of one bar, or of no more than this, breaks no window. A restart takes that long.
const HARMLESS_GAP: Span = Span::from_seconds(60);
/// A longer gap breaks a window if it is more than one part in this many of it.
const WINDOW_PARTS: usize = 4;
/// Exponential averages remember past their windows, so they are filled with this many.
pub(super) const WINDOWS_TO_FILL: usize = 8;

/// What a host knows of the recent past. Each time is that of a close, rounded down to a whole bar.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refill {
    /// Each instrument's latest closes, oldest first. With none, the windows keep what they hold.
    pub closes: BTreeMap<InstrumentId, Vec<(Timestamp, Price)>>,
    /// When the next bar closes.
    pub next_close: Timestamp,
    /// Whether the windows hold only a file's prices, none of which is to be kept if it is stale.
    pub is_first: bool,
}

/// Bars that are missing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Gap {
    bars: usize,
    /// The first close after it.
    ended: Timestamp,
}

impl Gap {
    fn between(last: Timestamp, next: Timestamp, interval: Span) -> Option<Self> {
        let missing = next - (last + interval);
        let bars = (missing.seconds() / interval.seconds()) as usize;
        (missing > interval.max(HARMLESS_GAP)).then_some(Self { bars, ended: next })
    }

    fn breaks(self, window: usize) -> bool {
        self.bars * WINDOW_PARTS > window
    }
}

impl Trading {
    /// How long until every window is full of unbroken prices, or `None` if they all are.
    pub fn warm_up_left(&self) -> Option<Span> {
        let bars = self.terms.supplies().iter().map(|supply| self.closes_lacking(supply)).max()?;
        (bars > 0).then(|| Span::from_seconds(self.interval.seconds() * bars as i64))
    }

    /// How long after a first tick, which closes at `next_close`, an instrument's windows would still be filling if they
    /// had been given these closes.
    pub fn wait_after(&self, of: InstrumentId, closes: &[(Timestamp, Price)], next_close: Timestamp) -> Span {
        let lacking = self.terms.supplies().iter().map(|supply| match supply {
            Supply::Past { instrument, indicator, .. } if *instrument == of => {
                let window = indicator.closes_needed();
                window.saturating_sub(unbroken(closes, window, next_close, self.interval).len() + 1)
            }
            Supply::Past { .. } | Supply::Forecast { .. } => 0,
        });
        Span::from_seconds(self.interval.seconds() * lacking.max().unwrap_or(0) as i64)
    }

    /// Whether a window would be broken by the gap before a bar that closes at this time.
    pub fn has_gap_before(&self, next_close: Timestamp) -> bool {
        let gap = self.last_close().and_then(|last| Gap::between(last, next_close, self.interval));
        let mut windows = self.terms.supplies().iter().map(Supply::closes_needed);
        gap.is_some_and(|gap| windows.any(|window| window > 0 && gap.breaks(window)))
    }

    /// How many closes a [`Refill`] should have.
    pub fn closes_to_refill(&self) -> usize {
        self.bars_needed().saturating_mul(WINDOWS_TO_FILL)
    }

    /// When the last bar closed, rounded down to a whole bar.
    pub fn last_close(&self) -> Option<Timestamp> {
        let (bar, seconds) = (self.last_bar()?, self.interval.seconds());
        Some(Timestamp::from_unix(bar.time.unix().div_euclid(seconds) * seconds) + self.interval)
    }

    /// Whether any of these terms reaches back across a gap that breaks it.
    #[inline]
    pub(super) fn spans_gap(&self, terms: &[usize]) -> bool {
        !self.gaps.is_empty()
            && terms.iter().any(|&term| self.closes_lacking(&self.terms.supplies()[term]) > 0)
    }

    fn closes_lacking(&self, supply: &Supply) -> usize {
        let Supply::Past { indicator, .. } = supply else { return 0 };
        let window = indicator.closes_needed();
        let last_break = self.gaps.iter().rfind(|gap| gap.breaks(window));
        let since_break = last_break.map_or(window, |gap| self.closes_since(gap.ended));
        window.saturating_sub(since_break).max(indicator.closes_missing())
    }

    fn closes_since(&self, first: Timestamp) -> usize {
        let bars = self.last_close().map_or(0, |last| (last - first).seconds() / self.interval.seconds() + 1);
        bars.max(0) as usize
    }

    pub(super) fn refill(&mut self, Refill { closes, next_close, is_first }: Refill) {
        let interval = self.interval;
        self.gaps.extend(self.last_close().and_then(|last| Gap::between(last, next_close, interval)));
        for term in 0..self.terms.supplies().len() {
            let supply = &self.terms.supplies()[term];
            let Supply::Past { instrument, indicator, .. } = supply else { continue };
            let Some(closes) = closes.get(instrument) else { continue };
            let (window, lacking) = (indicator.closes_needed(), self.closes_lacking(supply));
            let unbroken = unbroken(closes, window, next_close, interval);
            let is_better = match indicator.closes_missing() {
                0 => lacking > 0 && unbroken.len() >= window,
                _ => unbroken.len() + lacking > window,
            };
            if is_better || (is_first && unbroken.len() < closes.len()) {
                let empty = self.supply(term).expect("the strategy runs on these bars");
                let closes = unbroken.iter().map(|(time, close)| (close.to_f64(), time.in_bars(interval)));
                self.terms.replace(term, empty, closes);
            }
        }
        self.warnings.clear();
        if let Some(lead) = closes.get(&InstrumentId(0)) {
            self.gaps = gaps_in(lead, next_close, interval).collect();
        }
        let longest = self.bars_needed();
        let recent = self.gaps.iter().filter(|gap| self.closes_since(gap.ended) < longest);
        self.gaps = recent.copied().collect();
    }
}

/// The closes since the last gap that breaks a window of this many.
fn unbroken(
    closes: &[(Timestamp, Price)],
    window: usize,
    next_close: Timestamp,
    interval: Span,
) -> &[(Timestamp, Price)] {
    let last_break = gaps_in(closes, next_close, interval).filter(|gap| gap.breaks(window)).last();
    &closes[last_break.map_or(0, |gap| closes.partition_point(|&(time, _)| time < gap.ended))..]
}

fn gaps_in(
    closes: &[(Timestamp, Price)],
    next_close: Timestamp,
    interval: Span,
) -> impl Iterator<Item = Gap> {
    let times = || closes.iter().map(|&(time, _)| time);
    let pairs = times().zip(times().skip(1).chain([next_close]));
    pairs.filter_map(move |(last, next)| Gap::between(last, next, interval))
}
