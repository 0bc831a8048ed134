//! Keeps the windows of a Golem on a chain filled from its journal and its history file, and says what they lack.

use std::collections::BTreeMap;

use golem_core::format::duration;
use golem_core::{Price, Timestamp};
use golem_defi::Refill;
use golem_portfolio::{Candles, InstrumentId};

use crate::context::HostContext;
use crate::entry::{JournalInput, Topic};
use crate::error::Error;
use crate::history::{HistoryFile, HistoryWatcher, floor};

impl HostContext {
    pub(crate) fn watch_history(&mut self, file: Option<HistoryFile>) {
        // A file that is there is about to be read, and what is left is told then.
        let has_file = file.as_ref().is_some_and(|file| file.path.exists());
        self.history = file.map(HistoryWatcher::new);
        if self.history.is_none() {
            self.alert(Topic::History, None);
        }
        if self.has_ticked_on_chain() && !has_file {
            self.tell_of_warm_up();
        }
    }

    /// Takes a history file that has appeared or changed. `has_new_windows` says that an edit has just been adopted.
    pub(crate) fn attend_to_history(&mut self, has_new_windows: bool) -> Result<(), Error> {
        if !self.has_ticked_on_chain() {
            return Ok(());
        }
        let trading = self.state().trading();
        let (Some(_), Some(bar), Some(last_close)) =
            (trading.warm_up_left(), trading.last_bar(), trading.last_close())
        else {
            self.alert(Topic::History, None);
            return Ok(());
        };
        let next_close = last_close + trading.interval();
        if has_new_windows || self.history.as_mut().is_some_and(HistoryWatcher::has_changed) {
            self.refill(self.now(), next_close, bar.close)?;
        }
        Ok(())
    }

    /// Before a first tick, and one that follows a gap, finds out which windows can be trusted.
    pub(crate) fn prepare_windows(&mut self, time: Timestamp, candles: &Candles) -> Result<(), Error> {
        let (state, trading) = (self.state(), self.state().trading());
        if state.chain.is_none() || trading.bars_needed() == 0 {
            return Ok(());
        }
        let next_close = floor(time, trading.interval());
        if !self.has_ticked_on_chain() || trading.has_gap_before(next_close) {
            // The file is about to be read as it is now.
            self.history.as_mut().map(HistoryWatcher::has_changed);
            self.refill(time, next_close, candles.bar.close)?;
        }
        Ok(())
    }

    fn has_ticked_on_chain(&self) -> bool {
        self.state().chain.is_some() && self.state().tracker().ticks() > 0
    }

    fn refill(&mut self, time: Timestamp, next_close: Timestamp, price: Price) -> Result<(), Error> {
        let (from_files, has_gap) =
            (self.closes_in_files(next_close, price), self.state().trading().has_gap_before(next_close));
        let trading = self.state().trading();
        let (tick, count) = (trading.interval(), trading.closes_to_refill());
        let mut closes = BTreeMap::new();
        for (instrument, mut known) in (0..).map(InstrumentId).zip(from_files) {
            // What the Golem saw itself takes the place of what a file says.
            let seen = self.golem.closes(instrument, count)?;
            known.extend(seen.into_iter().map(|(open, close)| (floor(open, tick) + tick, close)));
            let surplus = known.len().saturating_sub(count);
            closes.insert(instrument, Vec::from_iter(known.into_iter().skip(surplus)));
        }
        let (lacked, last_close) = (trading.warm_up_left().is_some(), trading.last_close());
        let is_first = !self.has_ticked_on_chain();
        self.golem.submit(time, JournalInput::Refill(Box::new(Refill { closes, next_close, is_first })));

        let gap = last_close.filter(|_| has_gap).map(|last| duration(next_close - last));
        match (self.state().trading().warm_up_left(), gap) {
            (None, None) if !lacked => {}
            (None, _) => self.notice("its windows are full, from the history of prices"),
            (Some(_), Some(gap)) if is_first => self.notice(format!(
                "the history ended {gap} ago, and is not used for the windows that this gap would distort"
            )),
            (Some(_), Some(gap)) => self.notice(format!(
                "it has seen no price for {gap}; a rule whose window spans that gap may sell, but not buy"
            )),
            (Some(_), None) => {}
        }
        self.tell_of_warm_up();
        Ok(())
    }

    /// By instrument. A file that cannot be used is an alert, and never stops a Golem that has been born.
    fn closes_in_files(&mut self, next_close: Timestamp, price: Price) -> Vec<BTreeMap<Timestamp, Price>> {
        let trading = self.state().trading();
        let read = |instrument: usize| match &self.history {
            Some(history) => history.closes(InstrumentId(instrument), trading.interval(), next_close, price),
            None => Ok(BTreeMap::new()),
        };
        let all = Vec::from_iter((0..trading.strategy().instruments().len()).map(read));
        let fault = all.iter().find_map(|read| read.as_ref().err());
        self.alert(Topic::History, fault.map(|error| format!("chain.history was not taken: {error}")));
        all.into_iter().map(Result::unwrap_or_default).collect()
    }

    fn tell_of_warm_up(&mut self) {
        let trading = self.state().trading();
        let Some(left) = trading.warm_up_left() else { return };
        let (base, tick) = (trading.strategy().market().base, trading.interval());
        let remedy = match &self.history {
            None => "set chain.history to a file of recent prices, and restart it".into(),
            Some(history) if history.file.is_kept_fresh => {
                return self.notice(format!(
                    "warming up, {} left, unless its service gets more prices",
                    duration(left)
                ));
            }
            Some(history) => format!(
                "bring the history up to date: bardo data fetch {}/USDT --interval {tick} --out {}",
                base.symbol().trim_start_matches('W').trim_start_matches("cb"),
                shlex::try_quote(&history.file.path.to_string_lossy()).unwrap_or_default()
            ),
        };
        self.notice(format!("warming up, {} left. To end that now, {remedy}", duration(left)));
    }
}
