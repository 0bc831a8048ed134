//! One account carried through every test. Each test starts in cash, and its returns compound on the last's.

use golem_defi::Strategy;
use golem_results::Curve;

use super::performance::Performance;
use super::period::{Period, Track};
use crate::error::Error;
use crate::fast::FastRunner;

#[derive(Clone)]
struct Account {
    curve: Curve,
    capital: f64,
    trades: usize,
    is_stopped: bool,
}

impl Account {
    fn extend(&mut self, test: &Period<'_>, track: &Track) {
        let scale = self.curve.equity.max(0.0) / self.capital;
        for (step, equity) in test.steps.iter().zip(&track.equity) {
            self.curve.push(step.elapsed, equity * scale);
        }
        self.trades += track.fills.len();
        self.is_stopped |= track.is_stopped;
    }

    fn performance(&self) -> Performance {
        Performance::of(&self.curve, self.capital, self.trades)
    }
}

pub(super) struct Chain {
    /// It is split equally among the markets at the start of each test.
    whole: Account,
    markets: Vec<Account>,
}

impl Chain {
    pub(super) fn new(period: &Period<'_>, markets: usize) -> Self {
        let whole =
            Account { curve: period.curve(), capital: period.capital(), trades: 0, is_stopped: false };
        Self { markets: vec![whole.clone(); markets], whole }
    }

    /// Adds a test of a strategy, and returns that test's own result.
    ///
    /// A `max_drawdown` that stops trading for good would mean nothing if each test forgot the last. So it is measured from
    /// the peak of all the tests so far, and once it has stopped a market's account, that stays in cash.
    pub(super) fn test(
        &mut self,
        test: &Period<'_>,
        runners: &[FastRunner<'_>],
        strategy: &Strategy,
    ) -> Result<Performance, Error> {
        let limits = strategy.settings().limits;
        let has_final_stop = limits.max_drawdown.is_some() && limits.resume_after.is_none();
        self.add(test, |market, account| {
            if account.is_stopped {
                return Ok(Track { is_stopped: true, ..test.cash() });
            }
            let drawdown = if has_final_stop { account.curve.drawdown() } else { 0.0 };
            test.run(market, &runners[market], strategy, drawdown)
        })
    }

    /// Adds a test of holding.
    pub(super) fn hold(&mut self, test: &Period<'_>) -> Result<Performance, Error> {
        self.add(test, |market, _| Ok(test.hold(market)))
    }

    fn add(
        &mut self,
        test: &Period<'_>,
        run: impl Fn(usize, &Account) -> Result<Track, Error>,
    ) -> Result<Performance, Error> {
        let parts = self
            .markets
            .iter_mut()
            .enumerate()
            .map(|(market, account)| run(market, account).inspect(|track| account.extend(test, track)));
        let track = Track::together(parts)?;
        self.whole.extend(test, &track);
        Ok(test.performance(&track))
    }

    /// Whether a loss limit has stopped it for good, in every market.
    pub(super) fn is_stopped(&self) -> bool {
        self.whole.is_stopped
    }

    pub(super) fn performance(&self) -> Performance {
        self.whole.performance()
    }

    pub(super) fn in_market(&self, market: usize) -> Performance {
        self.markets[market].performance()
    }
}
