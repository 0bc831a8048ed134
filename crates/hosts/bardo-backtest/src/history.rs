//! A price file, as the driver's feed.

use std::convert::Infallible;
use std::ops::ControlFlow;

use golem_core::Timestamp;
use golem_driver::{HistoricalFeed, MarketFeed, TradingSession};
use golem_market_data::{Bar, Series};
use golem_portfolio::Candles;

pub(crate) struct History<'a> {
    series: &'a Series,
    /// The next bar, and the one to stop before.
    next: usize,
    end: usize,
    /// The next bar's candles, if an order has already filled at their open.
    opened: Option<Candles>,
    /// What is left of each market that is only forecast.
    watched: Vec<&'a [Bar]>,
}

impl<'a> History<'a> {
    pub(crate) fn new(series: &'a Series, end: usize, watched: &'a [Series]) -> Self {
        Self { series, next: 0, end, opened: None, watched: watched.iter().map(Series::bars).collect() }
    }

    /// The bar that comes next.
    pub(crate) fn next_bar(&self) -> usize {
        self.next
    }

    /// Leaves out the bars before this one.
    pub(crate) fn skip_to(&mut self, bar: usize) {
        self.opened.take_if(|_| bar != self.next);
        self.next = bar;
    }

    #[inline]
    fn read_next(&mut self) -> Candles {
        let bar = self.series.bars()[self.next];
        let mut watched = Vec::new();
        for (market, rest) in self.watched.iter_mut().enumerate() {
            *rest = &rest[rest.iter().take_while(|other| other.time < bar.time).count()..];
            watched.extend(rest.first().filter(|other| other.time == bar.time).map(|other| (market, *other)));
        }
        Candles { bar, watched, activity: self.series.activity(self.next) }
    }
}

/// Each period, with the time of its close.
impl Iterator for History<'_> {
    type Item = (Timestamp, Candles);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.next >= self.end {
            return None;
        }
        let candles = self.opened.take().unwrap_or_else(|| self.read_next());
        self.next += 1;
        Some((candles.bar.time.after(self.series.interval()), candles))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.end.saturating_sub(self.next);
        (left, Some(left))
    }
}

impl<S: TradingSession<Error = Infallible>> MarketFeed<S> for History<'_> {
    type Ending = ();

    #[inline]
    fn wait(&mut self, _: &mut S) -> Result<ControlFlow<()>, Infallible> {
        Ok(if self.next < self.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    }

    #[inline]
    fn look(&mut self, _: &mut S) -> Result<Option<(Timestamp, Candles)>, Infallible> {
        Ok(self.next())
    }
}

impl<S: TradingSession<Error = Infallible>> HistoricalFeed<S> for History<'_> {
    fn next_open(&mut self, _: &S) -> Option<&Candles> {
        if self.opened.is_none() && self.next < self.end {
            self.opened = Some(self.read_next());
        }
        self.opened.as_ref()
    }
}
