//! Paper trading over a file: its bars are the observations, and fills are simulated as in a backtest.

use golem_core::Untrusted;
use golem_market_data::Series;

use crate::Error;
use crate::golem::Golem;
use crate::state::{Entry, State};
use crate::tape::Tape;

pub(crate) struct Paper {
    /// The bars that have not been observed.
    rest: Tape,
}

impl Paper {
    /// Finds where the Golem left off. The file may have grown since, or lost its beginning.
    pub(crate) fn resume(series: &Series, state: &State) -> Result<Self, Error> {
        let (bars, trading) = (series.bars(), state.engine.domain());
        let Some(last) = trading.last_bar() else {
            let (born, interval) = (state.tracker.lives()[0].born, trading.interval());
            return match (bars[0].time, series.interval()) == (born, interval) {
                true => Ok(Self { rest: Tape::new(series, 0) }),
                false => Err(Error::Input(format!(
                    "{} does not begin at {born} with bars of {interval}, as this Golem did; use a new folder",
                    series.name()
                ))),
            };
        };
        let seen = bars.partition_point(|bar| bar.time <= last.time);
        let follows_on = bars[0].time == last.time + trading.interval();
        if series.interval() != trading.interval() || !(follows_on || bars[..seen].last() == Some(&last)) {
            return Err(Error::Input(format!(
                "{} does not carry on this Golem's history, whose last bar of {} opened at {} and closed at {}\n  \
                 = help: replay the same market, or start a Golem in a new folder",
                series.name(),
                trading.interval(),
                last.time,
                last.close,
            )));
        }
        Ok(Self { rest: Tape::new(series, seen) })
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.rest.peek().is_none()
    }

    /// Fills the order in flight at the next bar's open. At the end of the file it stays in flight.
    pub(crate) fn settle(&self, golem: &mut Golem) {
        while let Some((next, activity)) = self.rest.peek()
            && let Some((id, permit)) = golem.state.order()
        {
            let result = golem.state.engine.domain().fill_at(permit.action(), next, activity.as_deref());
            golem.submit(next.time, Entry::Outcome(id, result.map_err(Untrusted::new)));
        }
    }

    pub(crate) fn observe(&mut self, golem: &mut Golem) -> Result<(), Error> {
        if let Some((bar, activity)) = self.rest.take()? {
            let entry = activity.map_or(Entry::Bar(bar), |activity| Entry::Busy(bar, activity));
            golem.submit(bar.time + golem.state.engine.domain().interval(), entry);
        }
        Ok(())
    }
}
