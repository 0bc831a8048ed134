//! A price file, as the feed of a Golem in a folder. Its orders are filled as a backtest's are.

use std::ops::ControlFlow;
use std::thread::sleep;
use std::time::{Duration, Instant};

use golem_core::Timestamp;
use golem_driver::{HistoricalFeed, MarketFeed};
use golem_market_data::{Bar, Series};
use golem_portfolio::Candles;

use crate::bar_spool::BarSpool;
use crate::context::HostContext;
use crate::ending::{Ending, Until};
use crate::error::Error;
use crate::state::State;

/// A simulated fill reaches nobody, so a replay can commit many ticks at once: this many inputs, or what it
/// has done in this long. That is also how long a command or a signal can wait.
const MOST_UNCOMMITTED: usize = 1_024;
const ATTEND_EVERY: Duration = Duration::from_millis(50);

pub(crate) struct Replay {
    /// The bars that have not been observed.
    rest: BarSpool,
    /// The least time between bars.
    pace: Duration,
    until: Until,
    /// When the last bar was observed, and when the owner was last attended to.
    observed: Option<Instant>,
    attended: Option<Instant>,
    /// Whether the next bar has opened, so that orders can fill.
    has_opened: bool,
}

impl Replay {
    /// Finds where the Golem left off. The file may have grown since, or lost its beginning.
    pub(crate) fn resume(
        series: &Series,
        state: &State,
        pace: Duration,
        until: Until,
    ) -> Result<Self, Error> {
        let rest = BarSpool::new(series, bars_seen(series, state)?);
        Ok(Self { rest, pace, until, observed: None, attended: None, has_opened: false })
    }

    /// Opens the next bar at once, for a host that is stopping.
    pub(crate) fn stop_waiting(&mut self) {
        self.has_opened = true;
    }

    fn attend_if_due(&mut self, context: &mut HostContext, is_idle: bool) -> Result<(), Error> {
        let is_overdue = self.attended.is_none_or(|last| last.elapsed() >= ATTEND_EVERY);
        // An edit has to wait for a moment with no order open, which comes just after the fills.
        let can_edit = context.has_edit() && self.has_opened;
        if is_idle || is_overdue || can_edit || context.golem.batch.rows.len() >= MOST_UNCOMMITTED {
            context.attend()?;
            self.attended = Some(Instant::now());
        }
        Ok(())
    }

    fn ending(&self, state: &State) -> Option<Ending> {
        if !state.is_alive() {
            Some(Ending::Dead)
        } else if self.rest.peek().is_none() {
            Some(Ending::HistoryEnded)
        } else {
            self.until.reached(state)
        }
    }
}

impl MarketFeed<HostContext> for Replay {
    type Ending = Ending;

    fn wait(&mut self, context: &mut HostContext) -> Result<ControlFlow<Ending>, Error> {
        // With no pace to keep, its clock stands still for a model as a backtest's does.
        while self.pace.is_zero() && self.until.awaits_model(context.state()) {
            context.listen(ATTEND_EVERY)?;
            context.attend()?;
        }
        let left = self.observed.map_or(Duration::ZERO, |last| self.pace.saturating_sub(last.elapsed()));
        let is_opening = left.is_zero() && !std::mem::replace(&mut self.has_opened, true);
        if is_opening && self.rest.peek().is_some() && !context.state().open_orders().is_empty() {
            // The orders fill first.
            return Ok(ControlFlow::Continue(()));
        }
        self.attend_if_due(context, !left.is_zero())?;
        if let Some(ending) = self.ending(context.state()) {
            return Ok(ControlFlow::Break(ending));
        }
        sleep(left.min(ATTEND_EVERY));
        Ok(ControlFlow::Continue(()))
    }

    fn look(&mut self, context: &mut HostContext) -> Result<Option<(Timestamp, Candles)>, Error> {
        if !self.has_opened || !context.state().open_orders().is_empty() {
            return Ok(None);
        }
        (self.has_opened, self.observed) = (false, Some(Instant::now()));
        let interval = context.state().trading().interval();
        Ok(self.rest.take()?.map(|candles| (candles.bar.time.after(interval), candles)))
    }
}

impl HistoricalFeed<HostContext> for Replay {
    fn next_open(&mut self, _: &HostContext) -> Option<&Candles> {
        self.rest.peek().filter(|_| self.has_opened)
    }
}

/// How many of a file's bars the Golem has observed. It fails if the file does not carry on the Golem's history.
fn bars_seen(series: &Series, state: &State) -> Result<usize, Error> {
    let (bars, interval) = (series.bars(), state.trading().interval());
    let Some(last) = state.tracker().last_bar() else {
        let born = state.tracker().lives()[0].born;
        if (bars[0].time, series.interval()) == (born, interval) {
            return Ok(0);
        }
        return Err(Error::Input(format!(
            "{} does not begin at {born} with bars of {interval}, as this Golem did; use a new folder",
            series.name()
        )));
    };
    let seen = bars.partition_point(|bar| bar.time <= last.time);
    let follows_on = bars[0].time == last.time.after(interval);
    // Volume is not compared, since an earlier version did not record it.
    let is_last = |bar: &Bar| (bar.time, bar.prices()) == (last.time, last.prices());
    if series.interval() == interval && (follows_on || bars[..seen].last().is_some_and(is_last)) {
        return Ok(seen);
    }
    Err(Error::Input(format!(
        "{} does not carry on this Golem's history, whose last bar of {interval} opened at {} and closed at {}\n  \
         = help: replay the same market, or start a Golem in a new folder",
        series.name(),
        last.time,
        last.close,
    )))
}
