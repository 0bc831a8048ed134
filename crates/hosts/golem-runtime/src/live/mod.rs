//! A Golem on a chain. Each round reads one block, brings the books up to it, ticks if a bar has closed, and
//! sends at most one transaction. A round can fail or be cut off anywhere: the next starts from the journal.

mod candles;
mod chores;
mod doctor;
mod following;
mod guards;
mod orders;
mod positions;
mod reconcile;
mod record;
mod sending;
mod settings;
mod settling;
mod trader;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use golem_core::{Span, Timestamp, Untrusted};
use golem_custody::Bounds;
use golem_defi::{Fill, Other, Receipt};
use golem_evm::{AddressBook, ChainError, Fork};
use golem_market_data::Activity;
use golem_venues::MarketSnapshot;

use candles::Candles;
pub use doctor::{Finding, Health};
pub(crate) use record::{Origin, Record, Step};
pub use settings::{Chain, Custody};
use trader::{Trader, View};

use crate::desk::Desk;
use crate::host::Until;
use crate::state::{Entry, State, Topic};
use crate::{Ending, Error};

/// The longest that a request or a signal waits between rounds.
const ATTEND_EVERY: Duration = Duration::from_millis(100);
/// The time between rounds with nothing to do. While a transaction is out, it grows from the first to the second.
const IDLE: Duration = Duration::from_secs(15);
const BUSY: [Duration; 2] = [Duration::from_millis(25), Duration::from_secs(1)];
/// Rounds that fail in a row before the owner is told.
const FAILURES: u32 = 3;
/// How long an order has to settle after a signal, and after the last of `--ticks`.
const SETTLE_STOPPED: Duration = Duration::from_secs(12);
const SETTLE_DONE: Duration = Duration::from_secs(300);
/// An order has at least this long to be sent, however short the tick.
const TO_SEND: Span = Span::from_seconds(10);
const NOT_SENT: &str = "it was not sent before the next tick";

pub(crate) struct Live {
    chain: Chain,
    /// `None` on paper.
    trader: Option<Trader>,
    candles: Candles,
    /// `None` until the chain has been found to be the Golem's own.
    fork: Option<Fork>,
    failures: u32,
    pause: Duration,
}

/// Whether the order in flight has outlived the tick that decided it.
fn is_stale(state: &State, now: Timestamp) -> bool {
    now > state.ordered + state.engine.domain().interval() + TO_SEND
}

impl Live {
    /// Needs no answer from the chain, so that a Golem can restart while its node is down.
    pub(crate) fn resume(mut chain: Chain, state: &State, stop: &Arc<AtomicBool>) -> Result<Self, Error> {
        let (origin, trading) = (&state.record().origin, state.engine.domain());
        let fixed = |what: String| {
            Error::Input(format!("this Golem began {what}, which cannot change; use a new folder"))
        };
        if (origin.chain_id, trading.interval()) != (chain.venue.book.chain_id, chain.tick) {
            return Err(fixed(format!(
                "on {} with a tick of {}",
                AddressBook::name(origin.chain_id),
                trading.interval()
            )));
        }
        chain.venue = chain.venue.for_market(trading.strategy().market())?;
        chain.venue.check_lists(trading.strategy().others())?;
        (chain.rpc, chain.history) = (chain.rpc.stopped_by(stop.clone()), None);
        let trader = match (origin.parties, &chain.custody) {
            (None, None) => None,
            (Some(parties), Some(custody)) => Some(Trader::new(&chain, custody, parties)?),
            (None, Some(_)) => return Err(fixed("on paper".into())),
            (Some(_), None) => return Err(fixed("live".into())),
        };
        let last = trading.last_bar().filter(|_| state.tracker.ticks() > 0).map(|bar| bar.time + chain.tick);
        Ok(Self {
            candles: Candles::new(chain.tick, last),
            chain,
            trader,
            fork: None,
            failures: 0,
            pause: BUSY[0],
        })
    }

    pub(crate) fn run(&mut self, desk: &mut Desk, until: &Until) -> Result<Ending, Error> {
        loop {
            self.attend(desk)?;
            if let Some(ending) = until.reached(desk) {
                return Ok(ending);
            }
            let is_busy = self.round(desk, true)?;
            if !is_busy && !desk.golem.state.is_alive() {
                return Ok(Ending::Dead);
            }
            self.wait(desk, is_busy, |desk| until.reached(desk).is_some())?;
        }
    }

    /// Sees the order in flight through, and any transaction. What is left stays in the journal for the next start.
    pub(crate) fn settle(&mut self, desk: &mut Desk, until: &Until) -> Result<(), Error> {
        let rpc = self.chain.rpc.clone();
        let start = rpc.clock().elapsed();
        let is_late = |_: &Desk| {
            let patience = if until.stop.load(Ordering::Relaxed) { SETTLE_STOPPED } else { SETTLE_DONE };
            rpc.clock().elapsed() >= start + patience
        };
        let is_open = |desk: &Desk| {
            let state = &desk.golem.state;
            state.engine.is_busy() || (state.is_alive() && !state.record().open.is_empty())
        };
        while is_open(desk) && !is_late(desk) {
            self.round(desk, false)?;
            let state = &desk.golem.state;
            if state.record().open.is_empty()
                && self.trader.as_ref().is_some_and(|trader| trader.holds_an_exit(state))
            {
                break;
            }
            if is_open(desk) {
                self.wait(desk, true, is_late)?;
            }
        }
        Ok(())
    }

    fn attend(&self, desk: &mut Desk) -> Result<(), Error> {
        self.stamp(desk);
        desk.attend()
    }

    /// Nothing is stamped later than a tick that is due, or that tick would be late too.
    fn stamp(&self, desk: &mut Desk) {
        let now = self.chain.rpc.clock().now();
        desk.time = if desk.golem.state.is_alive() { now.min(self.candles.due()) } else { now };
    }

    /// Waits for the next round, which the owner's word brings forward.
    fn wait(&mut self, desk: &mut Desk, is_busy: bool, is_over: impl Fn(&Desk) -> bool) -> Result<(), Error> {
        let clock = self.chain.rpc.clock();
        let (start, seq) = (clock.elapsed(), desk.golem.state.seq);
        let to_tick = Duration::from_secs(self.candles.due().unix().max(0).unsigned_abs()).checked_sub(start);
        let pause = match self.failures {
            0 if is_busy => self.pause,
            0 => IDLE.min(Duration::from_secs(self.chain.tick.seconds().unsigned_abs())),
            failures => (ATTEND_EVERY * (1 << failures.min(8))).min(IDLE),
        };
        self.pause = (self.pause * 2).min(BUSY[1]);
        let end = start + pause.min(to_tick.filter(|_| self.failures == 0).unwrap_or(pause));
        // A clock that is set back must not stretch the wait.
        while (start..end).contains(&clock.elapsed()) && desk.golem.state.seq == seq && !is_over(desk) {
            clock.sleep(end.saturating_sub(clock.elapsed()).min(ATTEND_EVERY));
            self.attend(desk)?;
        }
        Ok(())
    }

    /// Returns whether there is more to do. Only a fault of this machine or of the settings is an error.
    fn round(&mut self, desk: &mut Desk, observing: bool) -> Result<bool, Error> {
        let seq = desk.golem.state.seq;
        let is_busy = match self.try_round(desk, observing) {
            Ok(is_busy) => {
                self.failures = 0;
                if desk.alert(Topic::Chain, None) {
                    desk.notice("the chain is answering again");
                }
                is_busy
            }
            Err(Error::Chain(error)) if !matches!(error, ChainError::Input(_)) => {
                self.failures = self.failures.saturating_add(1);
                if self.failures == FAILURES {
                    desk.alert(
                        Topic::Chain,
                        Some(format!("cannot read the chain, and keeps trying: {error}")),
                    );
                }
                // A Golem that was killed has nothing to send, so it need not wait for a node.
                !trader::is_killed(&desk.golem.state)
            }
            Err(error) => return Err(error),
        };
        if desk.golem.state.seq != seq {
            self.pause = BUSY[0];
        }
        desk.commit().map(|()| is_busy)
    }

    fn try_round(&mut self, desk: &mut Desk, observing: bool) -> Result<bool, Error> {
        let rpc = self.chain.rpc.clone();
        let head = rpc.head()?;
        if self.fork.is_none() {
            desk.golem.state.record().origin.check(&rpc)?;
            self.fork = Some(Fork::new(&rpc, &head)?);
        }
        let snapshot = self.chain.venue.snapshot(&rpc, &head)?;
        self.stamp(desk);
        // A failure here does not cost a bar.
        let view = self.trader.as_mut().map(|trader| trader.catch_up(desk, &snapshot)).transpose();
        if let Err(error @ (Error::Store(_) | Error::Failed(_))) = view {
            return Err(error);
        }
        if let (Some(trader), Ok(Some(view))) = (&mut self.trader, &view) {
            trader.watch_positions(desk, view, observing && rpc.clock().now() >= self.candles.due());
        }
        if observing {
            self.tick(desk, &snapshot, view.as_ref().ok().and_then(Option::as_ref))?;
        }
        if desk.golem.state.engine.is_dying() && !desk.golem.state.engine.is_busy() {
            desk.submit(Entry::Hasten);
        }
        let fork = self.fork.as_mut().expect("it was made above");
        fork.pin(&head);
        match (&mut self.trader, view?) {
            (Some(trader), Some(view)) => trader.act(desk, fork, &view, observing),
            _ => fill_on_paper(&self.chain, desk, fork, &snapshot)
                .map(|()| desk.golem.state.engine.is_dying() || desk.golem.state.engine.is_busy()),
        }
    }

    fn tick(&mut self, desk: &mut Desk, snapshot: &MarketSnapshot, view: Option<&View>) -> Result<(), Error> {
        let (state, now) = (&desk.golem.state, self.chain.rpc.clock().now());
        if !state.is_alive() || self.trader.as_ref().is_some_and(|trader| trader.awaits_float(state)) {
            return Ok(());
        }
        let bounds = self
            .trader
            .as_ref()
            .map_or_else(|| Bounds::new(state.engine.domain().strategy().capital()), |trader| trader.bounds);
        let Some(bar) = self.candles.see(now, guards::mark(snapshot, &bounds, now.max(snapshot.block.time)))
        else {
            return Ok(());
        };
        // Other markets are priced by their oracles, since no one pool is theirs.
        let price = |&other: &Other| {
            Some([snapshot.price_of(&self.chain.venue.book, other, bounds.oracle_age, now)?.price; 2])
        };
        let mut activity = Box::<Activity>::default();
        activity.others = state.engine.domain().strategy().others().iter().map(price).collect();
        let entry = if activity.others.is_empty() { Entry::Bar(bar) } else { Entry::Busy(bar, activity) };
        match &mut self.trader {
            Some(trader) => trader.before_tick(desk, snapshot, view),
            None => withdraw_stale(desk, now),
        }
        // An edit waits for a moment with no order in flight, which this may be the only one of.
        if desk.has_edit() {
            desk.attend()?;
        }
        desk.golem.submit(bar.time + self.chain.tick, entry);
        self.stamp(desk);
        desk.commit()
    }
}

fn withdraw_stale(desk: &mut Desk, now: Timestamp) {
    if let Some((id, _)) = desk.golem.state.order().filter(|_| is_stale(&desk.golem.state, now)) {
        desk.submit(Entry::Outcome(id, Err(Untrusted::new(NOT_SENT))));
    }
}

/// Fills the order in flight at what the real pool would pay, and charges the strategy's `costs.gas`.
fn fill_on_paper(
    chain: &Chain,
    desk: &mut Desk,
    fork: &mut Fork,
    snapshot: &MarketSnapshot,
) -> Result<(), Error> {
    withdraw_stale(desk, chain.rpc.clock().now());
    let Some((id, permit)) = desk.golem.state.order() else { return Ok(()) };
    let trading = desk.golem.state.engine.domain();
    let Some(swap) = permit.action().swap() else {
        let result = trading.fill(permit.action(), snapshot.pool).map_err(Untrusted::new);
        desk.submit(Entry::Outcome(id, result));
        return Ok(());
    };
    let gas = trading.strategy().costs().gas;
    let mid = trading.books().stake(swap.asset()).and_then(|stake| stake.price).unwrap_or(snapshot.pool);
    let hop_gas_cost = guards::hop_gas_cost(snapshot, trading.worth(swap.pay).to_f64());
    let result = match chain.venue.best_route(fork, swap.pay, swap.expected.token(), hop_gas_cost) {
        Ok((route, received)) => Fill::observed(swap.side, swap.pay, received, mid, route.fee_share())
            .ok()
            .filter(|_| received.token() != gas.token() || received > gas)
            .map(|fill| Receipt::Fill(fill.with_gas(gas)))
            .ok_or_else(|| Untrusted::new("the order is worth no more than its gas")),
        Err(ChainError::Reverts(reason)) => Err(reason),
        Err(error) => return Err(error.into()),
    };
    desk.submit(Entry::Outcome(id, result));
    Ok(())
}
