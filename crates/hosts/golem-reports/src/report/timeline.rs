//! Every series that the zoomable chart shows, candle by candle. Memory and the page stay bounded, because neighbouring
//! candles are merged when there are too many.

use golem_core::{Timestamp, Untrusted};
use golem_facts::{Decision, Outline, OutlineChange};
use golem_portfolio::{Candles, InstrumentId};
use golem_results::Tracker;

/// The most numbers in all series together. Each takes about four bytes of the page.
const MAX_VALUES: usize = 1_500_000;
/// The most indicators that are drawn.
const MAX_INDICATORS: usize = 256;

/// What a series holds. A number is a market's place, or for `Indicator` a place in [`Timeline::indicators`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Series {
    Open(usize),
    High(usize),
    Low(usize),
    Close(usize),
    /// Of the first market, in its base token.
    Volume,
    RangeLow(usize),
    RangeHigh(usize),
    Indicator(usize),
    Equity,
    HoldEquity,
    /// Below zero, as it is drawn.
    Drawdown,
    HoldDrawdown,
    Invested,
    Health,
}

impl Series {
    /// The value of two neighbouring candles as one. Where a brief low matters, it is the lower.
    fn merge(self, earlier: f64, later: f64) -> f64 {
        match self {
            _ if earlier.is_nan() => later,
            _ if later.is_nan() => earlier,
            Self::Open(_) => earlier,
            Self::Volume => earlier + later,
            Self::High(_) => earlier.max(later),
            Self::Low(_) | Self::Drawdown | Self::HoldDrawdown | Self::Health => earlier.min(later),
            Self::Close(_)
            | Self::RangeLow(_)
            | Self::RangeHigh(_)
            | Self::Indicator(_)
            | Self::Equity
            | Self::HoldEquity
            | Self::Invested => later,
        }
    }
}

/// A window, a forecast or a measure that the rules read.
pub(super) struct Indicator {
    /// As it was first written, such as `BTC.sma(24h)`.
    pub(super) name: String,
    /// Whether the Golem has since changed its window.
    pub(super) is_tuned: bool,
}

#[derive(Default)]
pub(super) struct Timeline {
    /// When each candle opened.
    pub(super) times: Vec<Timestamp>,
    /// How many times neighbours have been merged.
    merges: u32,
    /// How many bars the last candle still has room for.
    room: u64,
    /// Each has a value for every candle, or NaN.
    series: Vec<(Series, Vec<f64>)>,
    pub(super) indicators: Vec<Indicator>,
    /// For each term and then each measure of the strategy that is running, its indicator if it is drawn.
    drawn_as: Vec<Option<usize>>,
    /// The bar that has closed, until its tick is decided.
    closed: Option<Candles>,
}

/// A term's name without its window.
pub(super) fn function_of(name: &str) -> &str {
    name.split('(').next().unwrap_or(name)
}

impl Timeline {
    pub(super) fn bars_per_candle(&self) -> u64 {
        1 << self.merges
    }

    /// `None` if the series never had a value.
    pub(super) fn values(&self, wanted: Series) -> Option<&[f64]> {
        self.series.iter().find(|(series, _)| *series == wanted).map(|(_, values)| values.as_slice())
    }

    /// Takes each strategy as it comes into force. A term that is tuned stays one line.
    pub(super) fn follow(&mut self, outline: &Outline) {
        let names = Vec::from_iter(outline.terms.iter().chain(&outline.measures).map(Untrusted::to_string));
        let before = std::mem::take(&mut self.drawn_as);
        let is_tuning = matches!(outline.change, OutlineChange::Tuned) && before.len() == names.len();
        for (place, name) in names.into_iter().enumerate() {
            let same_line = before.get(place).copied().flatten().filter(|_| is_tuning);
            let line = match same_line {
                Some(line) if function_of(&self.indicators[line].name) == function_of(&name) => {
                    self.indicators[line].is_tuned |= self.indicators[line].name != name;
                    Some(line)
                }
                _ => self.indicator_named(name),
            };
            self.drawn_as.push(line);
        }
    }

    fn indicator_named(&mut self, name: String) -> Option<usize> {
        // The range and the loan's health are drawn whether or not a rule reads them.
        if ["in_range", "range_low", "range_high", "health"].contains(&name.as_str()) {
            return None;
        }
        let known = self.indicators.iter().position(|indicator| indicator.name == name);
        if known.is_some() || self.indicators.len() == MAX_INDICATORS {
            return known;
        }
        self.indicators.push(Indicator { name, is_tuned: false });
        Some(self.indicators.len() - 1)
    }

    pub(super) fn see_close(&mut self, candles: &Candles) {
        self.closed = Some(candles.clone());
    }

    /// Adds the bar that this tick was decided on.
    pub(super) fn see_tick(&mut self, decision: &Decision, tracker: &Tracker) {
        let Some(candles) = self.closed.take() else { return };
        self.make_room(candles.bar.time);
        let (outline, portfolio) = (tracker.outline(), &tracker.books().portfolio);
        let mut bar = Vec::with_capacity(self.series.len());
        for (place, instrument) in outline.instruments.iter().enumerate() {
            if let Some(prices) = candles.prices(InstrumentId(place)) {
                let series = [Series::Open, Series::High, Series::Low, Series::Close].map(|of| of(place));
                let prices = [prices.open, prices.high, prices.low, prices.close];
                bar.extend(series.into_iter().zip(prices.map(|price| price.to_f64())));
            }
            if let Some(open) = portfolio.liquidity_in(instrument.market) {
                let ends = [Series::RangeLow(place), Series::RangeHigh(place)];
                bar.extend(ends.into_iter().zip(open.range.prices(instrument.market)));
            }
        }
        bar.extend(candles.bar.volume.get().map(|volume| (Series::Volume, volume)));
        let readings = self.drawn_as.iter().zip(decision.terms.iter().chain(&decision.measures));
        bar.extend(readings.filter_map(|(line, &value)| Some((Series::Indicator((*line)?), value))));
        let (own, hold) = (tracker.curve(), tracker.hold_curve());
        bar.extend([
            (Series::Equity, own.equity),
            (Series::HoldEquity, hold.equity),
            (Series::Drawdown, -own.drawdown()),
            (Series::HoldDrawdown, -hold.drawdown()),
            (Series::Invested, decision.exposure),
        ]);
        if portfolio.debt().is_positive() {
            bar.push((Series::Health, portfolio.health(&outline.simulator.lending)));
        }
        self.add_to_last_candle(bar);
    }

    fn add_to_last_candle(&mut self, bar: Vec<(Series, f64)>) {
        // Series come in much the same order at every bar, so each search starts where the last one ended.
        let mut place = 0;
        for (series, value) in bar.into_iter().filter(|(_, value)| value.is_finite()) {
            let count = self.series.len();
            let known = (place..count).chain(0..place).find(|&other| self.series[other].0 == series);
            place = known.unwrap_or(count);
            if known.is_none() {
                self.series.push((series, vec![f64::NAN; self.times.len()]));
            }
            if let Some(last) = self.series[place].1.last_mut() {
                *last = series.merge(*last, value);
            }
        }
    }

    /// Opens a candle for a bar, unless the last one has room.
    fn make_room(&mut self, opened: Timestamp) {
        if self.room == 0 {
            if self.times.len() * (self.series.len() + 1) >= MAX_VALUES && self.times.len().is_multiple_of(2)
            {
                self.merge_neighbours();
            }
            self.times.push(self.times.last().map_or(opened, |&last| opened.max(last)));
            self.series.iter_mut().for_each(|(_, values)| values.push(f64::NAN));
            self.room = self.bars_per_candle();
        }
        self.room -= 1;
    }

    fn merge_neighbours(&mut self) {
        self.merges += 1;
        self.times = self.times.iter().copied().step_by(2).collect();
        for (series, values) in &mut self.series {
            *values = values.chunks_exact(2).map(|pair| series.merge(pair[0], pair[1])).collect();
        }
    }
}
