//! A stretch of time in one or more markets, and an account that is split equally among them.

use golem_core::{Span, Timestamp};
use golem_defi::Strategy;
use golem_market_data::Series;
use golem_results::{BuyAndHold, Curve, risk_free_return};

use super::performance::Performance;
use crate::backtest::Backtest;
use crate::error::Error;
use crate::fast::FastRunner;
use crate::history::History;
use crate::options::Options;

/// An account's course through a [`Period`].
#[derive(Clone, Debug)]
pub(super) struct Track {
    /// At each of the period's closes.
    pub(super) equity: Vec<f64>,
    /// When each order filled, in order.
    pub(super) fills: Vec<Timestamp>,
    /// Whether a loss limit has stopped it for good.
    pub(super) is_stopped: bool,
}

/// One bar, in any of the markets.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) opened: Timestamp,
    pub(super) closed: Timestamp,
    /// The time since the close before, and what money earns in it.
    pub(super) elapsed: Span,
    pub(super) risk_free: f64,
}

pub(super) struct Period<'a> {
    strategy: &'a Strategy,
    markets: &'a [Series],
    pub(super) options: Options<'a>,
    pub(super) steps: Vec<Step>,
    /// Each step that took another time than the one before it, in order.
    uneven: Vec<usize>,
}

impl<'a> Period<'a> {
    /// The bars between the options' dates.
    pub(super) fn new(strategy: &'a Strategy, markets: &'a [Series], options: Options<'a>) -> Self {
        let bars = markets.iter().flat_map(|series| &series.bars()[options.range_in(series)]);
        let mut opens = Vec::from_iter(bars.map(|bar| bar.time));
        opens.sort();
        opens.dedup();
        let (interval, rate) = (markets[0].interval(), strategy.risk_free_rate());
        let mut steps = Vec::<Step>::with_capacity(opens.len());
        for opened in opens {
            let closed = opened.after(interval);
            let elapsed = steps.last().map_or(interval, |last| closed - last.closed);
            let risk_free = match steps.last() {
                Some(last) if last.elapsed == elapsed => last.risk_free,
                _ => risk_free_return(rate, elapsed),
            };
            steps.push(Step { opened, closed, elapsed, risk_free });
        }
        let uneven =
            (1..steps.len()).filter(|&step| steps[step].elapsed != steps[step - 1].elapsed).collect();
        Self { strategy, markets, options, steps, uneven }
    }

    /// The end of the steps from this one on that each took the same time.
    pub(super) fn end_of_even_steps(&self, from: usize) -> usize {
        let next = self.uneven.partition_point(|&step| step <= from);
        self.uneven.get(next).copied().unwrap_or(self.steps.len())
    }

    /// A part of it.
    pub(super) fn between(&self, from: Timestamp, to: Timestamp) -> Self {
        Self::new(self.strategy, self.markets, Options { from: Some(from), to: Some(to), ..self.options })
    }

    pub(super) fn capital(&self) -> f64 {
        self.strategy.capital().to_f64()
    }

    /// An account that has yet to see a close.
    pub(super) fn curve(&self) -> Curve {
        Curve::new(self.strategy.capital(), self.strategy.risk_free_rate())
    }

    pub(super) fn performance(&self, track: &Track) -> Performance {
        let mut curve = self.curve();
        self.steps.iter().zip(&track.equity).for_each(|(step, &equity)| curve.push(step.elapsed, equity));
        Performance::of(&curve, self.capital(), track.fills.len())
    }

    /// The return at each close, less what money earns.
    pub(super) fn excess_returns(&self, track: &Track) -> Vec<f64> {
        let mut before = self.capital();
        let excess = |(step, &equity): (&Step, &f64)| {
            step.excess_return(std::mem::replace(&mut before, equity), equity)
        };
        self.steps.iter().zip(&track.equity).map(excess).collect()
    }

    /// An account that does nothing.
    pub(super) fn cash(&self) -> Track {
        Track { equity: vec![self.capital(); self.steps.len()], fills: Vec::new(), is_stopped: false }
    }

    /// A variant's course in one market, with the whole capital. It starts so far under an earlier peak.
    pub(super) fn run(
        &self,
        market: usize,
        runner: &FastRunner<'_>,
        variant: &Strategy,
        drawdown: f64,
    ) -> Result<Track, Error> {
        if !self.has_bars(market) {
            return Ok(self.cash());
        }
        let run = runner.run(variant, self.options, drawdown)?;
        let fills = run.fills.iter().map(|&(time, _)| time).collect();
        Ok(Track { equity: self.at_every_close(market, run.equity), fills, is_stopped: run.is_stopped })
    }

    /// The course of buying one market and holding it.
    pub(super) fn hold(&self, market: usize) -> Track {
        if !self.has_bars(market) {
            return self.cash();
        }
        let (strategy, series) = (self.strategy, &self.markets[market]);
        let bars = self.options.range_in(series);
        let mut history = History::new(series, bars.end, &[]);
        history.skip_to(bars.start);
        let mut holding = BuyAndHold::new(strategy.instruments(), strategy.capital(), strategy.costs());
        let equity = history.map(|(_, candles)| holding.push(&candles)).collect();
        let bought = strategy.instruments().iter().filter(|instrument| !instrument.is_refuge).count();
        let fills = vec![series.bars()[bars.start + 1].time; bought];
        Track { equity: self.at_every_close(market, equity), fills, is_stopped: false }
    }

    /// Checks that each market has bars to run on.
    pub(super) fn check(&self) -> Result<(), Error> {
        self.markets
            .iter()
            .try_for_each(|series| Backtest::new(self.strategy, series, self.options).map(drop))
    }

    fn has_bars(&self, market: usize) -> bool {
        self.options.range_in(&self.markets[market]).len() >= 2
    }

    /// An account is in cash until its market's first close, and stands still where that has none.
    fn at_every_close(&self, market: usize, own: Vec<f64>) -> Vec<f64> {
        if own.len() == self.steps.len() {
            return own;
        }
        let series = &self.markets[market];
        let mut own = series.bars()[self.options.range_in(series)].iter().zip(own).peekable();
        let mut latest = self.capital();
        let equity = self.steps.iter().map(|step| {
            latest = own.next_if(|(bar, _)| bar.time == step.opened).map_or(latest, |(_, equity)| equity);
            latest
        });
        equity.collect()
    }
}

impl Step {
    /// The return between two equities, as a [`Curve`] counts it, less what money earns.
    #[inline]
    pub(super) fn excess_return(&self, before: f64, equity: f64) -> f64 {
        let gain = if before > 0.0 { (equity / before - 1.0).max(-1.0) } else { 0.0 };
        gain - self.risk_free
    }
}

impl Track {
    /// An account that began with an equal share in each of these, of which there is at least one.
    pub(super) fn together(parts: impl IntoIterator<Item = Result<Self, Error>>) -> Result<Self, Error> {
        let mut parts = parts.into_iter();
        let (mut whole, mut count) = (parts.next().expect("a sweep has a market")?, 1.0);
        for part in parts {
            let part = part?;
            whole.equity.iter_mut().zip(&part.equity).for_each(|(sum, equity)| *sum += equity);
            whole.fills.extend(part.fills);
            whole.is_stopped &= part.is_stopped;
            count += 1.0;
        }
        if count > 1.0 {
            whole.equity.iter_mut().for_each(|sum| *sum /= count);
            whole.fills.sort();
        }
        Ok(whole)
    }
}
