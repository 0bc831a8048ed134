//! A whole history's prices and indicators, which every strategy that is run on it can share.

use std::ops::Range;

use golem_core::Timestamp;
use golem_portfolio::{Candles, InstrumentId};

use super::{Terms, Trading};

/// A history, with each instrument's closes as a column.
#[derive(Debug)]
pub struct PriceColumns {
    periods: Vec<(Timestamp, Candles)>,
    /// By instrument: its latest close at each bar, or NaN before its first.
    pub(super) closes: Vec<Vec<f64>>,
    /// The bars after which an instrument stops trading, in order. The books must see the price that they will keep.
    before_pauses: Vec<usize>,
}

impl PriceColumns {
    /// Takes each period with the time of its close, for a strategy with so many instruments.
    pub fn new(periods: Vec<(Timestamp, Candles)>, instruments: usize) -> Self {
        let column = |instrument: usize| {
            let mut latest = f64::NAN;
            let closes = periods.iter().map(|(_, candles)| {
                let prices = candles.prices(InstrumentId(instrument));
                latest = prices.map_or(latest, |prices| prices.close.to_f64());
                latest
            });
            closes.collect()
        };
        let is_before_pause = |&bar: &usize| {
            let trades = |bar: usize, instrument| periods[bar].1.prices(InstrumentId(instrument)).is_some();
            (0..instruments).any(|instrument| trades(bar, instrument) && !trades(bar + 1, instrument))
        };
        Self {
            closes: (0..instruments).map(column).collect(),
            before_pauses: (0..periods.len().saturating_sub(1)).filter(is_before_pause).collect(),
            periods,
        }
    }

    /// Each period, with the time of its close.
    #[inline]
    pub fn periods(&self) -> &[(Timestamp, Candles)] {
        &self.periods
    }

    /// The first of these bars after which an instrument stops trading, or else their end.
    #[inline]
    pub fn next_pause(&self, bars: Range<usize>) -> usize {
        let next = self.before_pauses.partition_point(|&bar| bar < bars.start);
        self.before_pauses.get(next).map_or(bars.end, |&bar| bar.min(bars.end))
    }
}

/// One term's value at every bar of a history.
#[derive(Debug)]
pub struct TermColumn {
    pub(super) values: Vec<f64>,
    /// The first bar at which its window is full.
    pub(super) ready_from: usize,
}

impl Trading {
    /// The column of one of [`Strategy::terms`](crate::Strategy::terms), from a domain that has seen no bar. There is
    /// none if the term loses its value after it has had one, since rules then read it by what came before.
    pub fn term_column(&self, term: usize, prices: &PriceColumns) -> Option<TermColumn> {
        let mut alone = Terms::new(vec![self.terms.supplies()[term].clone()]);
        let values = Vec::from_iter(prices.periods.iter().map(|(close, candles)| {
            alone.push(candles, close.in_bars(self.interval));
            alone.values()[0]
        }));
        let ready_from = values.iter().take_while(|value| value.is_nan()).count();
        let is_whole = values[ready_from..].iter().all(|value| !value.is_nan());
        is_whole.then_some(TermColumn { values, ready_from })
    }

    /// Takes its terms for the next tick from their columns. It no longer works any out itself.
    #[inline]
    pub fn read_terms(&mut self, columns: &[&TermColumn], bar: usize) {
        self.terms.give(columns.iter().map(|column| column.values[bar]));
    }

    /// Takes the equity at closes that it was not shown, for the peak that `drawdown` is measured from.
    pub fn pass_over(&mut self, equity: &[f64]) {
        let [_, highest] = extremes(equity);
        self.peak = self.peak.max(highest);
    }

    /// Whether its exits must be shown every bar: to follow a position, or to keep the last usable value of a level.
    #[inline]
    pub fn exits_need_every_bar(&self) -> bool {
        let holds = || self.portfolio().holdings().iter().any(|holding| !holding.position.is_flat());
        let mut shares = self.strategy.exits.by_price.iter().flatten().flat_map(|exit| &exit.shares);
        self.has_exits() && (holds() || shares.any(|share| share.constant().is_none()))
    }
}

/// The least and the greatest of these values. It keeps several of each, so that no comparison waits for the one before.
#[inline]
pub(super) fn extremes(values: &[f64]) -> [f64; 2] {
    const LANES: usize = 4;
    let (mut least, mut greatest) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    let mut take = |lane: usize, value: f64| {
        least[lane] = if value < least[lane] { value } else { least[lane] };
        greatest[lane] = if value > greatest[lane] { value } else { greatest[lane] };
    };
    let (rows, rest) = values.as_chunks::<LANES>();
    rows.iter().for_each(|row| (0..LANES).for_each(|lane| take(lane, row[lane])));
    rest.iter().for_each(|&value| take(0, value));
    [least.into_iter().fold(f64::INFINITY, f64::min), greatest.into_iter().fold(f64::NEG_INFINITY, f64::max)]
}
