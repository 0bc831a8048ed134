//! Takes the order in flight past the guards and the grant's limits, or gives it back to the engine.
//!
//! An order that is held is tried again on every round, and withdrawn at the next tick, where the rules decide
//! afresh. So a purchase that must wait never keeps a stop from being decided.

use golem_chain::{Cage, Fork, Sight};
use golem_core::format::money;
use golem_core::{Amount, Price, Share, Span, Timestamp};
use golem_defi::{Side, Step};

use super::record::Purpose;
use super::sending::{Bench, DEADLINE, Draft, Hold};
use super::trader::{Trader, View};
use super::{NOT_SENT, TO_SEND, guards, is_stale};
use crate::Error;
use crate::desk::Desk;
use crate::state::{Entry, State, Topic};

/// The loop guard's longest wait for an exit, and for a purchase.
pub(super) const LONGEST_WAIT: [Span; 2] = [Span::from_seconds(20), Span::HOUR];
/// How many times an exit that the pool cannot take within the band is halved.
const HALVINGS: usize = 4;

impl Trader {
    /// Why the order in flight is no longer wanted, if it is not.
    pub(super) fn unwanted(&self, state: &State, now: Timestamp) -> Option<&'static str> {
        let (id, permit) = state.order()?;
        let (buys, is_signed) = (!permit.action().is_exit(), state.is_signed(id, Timestamp::default()));
        let reasons = [
            (!state.is_alive(), "the Golem has died"),
            (buys && state.engine.is_dying(), "the Golem is dying"),
            (buys && state.engine.is_paused(), "the Golem is paused"),
            (
                buys && is_signed && now - state.ordered > DEADLINE && is_stale(state, now),
                "it did not land in time",
            ),
            (!is_signed && is_stale(state, self.chain.rpc.clock().now()), NOT_SENT),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    /// Whether the order in flight is a sale that is held. A host that stops leaves it in the journal.
    pub(super) fn holds_an_exit(&self, state: &State) -> bool {
        self.held.is_some() && state.order().is_some_and(|(_, permit)| permit.action().is_exit())
    }

    /// Gives back an order that is unwanted, or a purchase that is held when the host is stopping, once nothing can
    /// fill it.
    pub(super) fn release(&mut self, desk: &mut Desk, view: &View, will_retry: bool) {
        let state = &desk.golem.state;
        let Some((id, _)) = state.order() else {
            self.held = None;
            return;
        };
        let reason = self
            .unwanted(state, view.now)
            .map(String::from)
            .or(self.held.clone().filter(|_| !will_retry && !self.holds_an_exit(state)));
        let is_mined = state.record().open.iter().any(|slot| slot.nonce < view.nonce);
        if let Some(reason) = reason.filter(|_| {
            !state.is_signed(id, if is_mined { Timestamp::default() } else { view.sight.block.time })
        }) {
            self.held = None;
            desk.submit(Entry::Outcome(id, Err(reason.into())));
        }
    }

    /// Frees the engine to decide the tick that is about to happen.
    pub(super) fn before_tick(&mut self, desk: &mut Desk, sight: &Sight, view: Option<&View>) {
        if desk.golem.state.order().is_none() {
            desk.alert(Topic::Order, None);
        }
        view.inspect(|view| self.release(desk, view, true));
        let state = &desk.golem.state;
        let Some((id, _)) = state.order() else { return };
        let is_overdue = self.chain.rpc.clock().now() - state.ordered > TO_SEND;
        let reason = self.unwanted(state, sight.block.time).or(is_overdue.then_some(NOT_SENT));
        let reason = self.held.clone().or(reason.map(String::from));
        if let Some(reason) = reason.filter(|_| !state.is_signed(id, Timestamp::default())) {
            self.held = None;
            desk.submit(Entry::Outcome(id, Err(reason.into())));
        }
    }

    /// The next transaction that the order in flight needs, unless it is held.
    pub(super) fn draft_order(
        &mut self,
        desk: &mut Desk,
        fork: &mut Fork,
        view: &View,
    ) -> Result<Option<Draft>, Error> {
        let state = &desk.golem.state;
        let Some((_, permit)) = state.order().filter(|_| self.unwanted(state, view.now).is_none()) else {
            return Ok(None);
        };
        let what = match permit.action().step {
            Step::Swap(swap) => if swap.side == Side::Buy { "a purchase" } else { "a sale" }.into(),
            Step::Move(moved) => format!("an order to {}", moved.kind),
        };
        let (draft, held) = match self.plan(&mut Bench { state, view, fork }) {
            Ok(draft) => (Some(draft), None),
            Err(Hold::Because(reason)) => (None, Some(reason)),
            Err(Hold::Chain(error)) => return Err(error.into()),
        };
        desk.alert(Topic::Order, held.as_ref().map(|reason| format!("{what} is held: {reason}")));
        self.held = held;
        Ok(draft)
    }

    fn plan(&self, bench: &mut Bench<'_>) -> Result<Draft, Hold> {
        let (state, view) = (bench.state, bench.view);
        let ((order, permit), rule) = state.order().zip(state.sender()).expect("an order is in flight");
        let (side, wanted) = match permit.action().step {
            Step::Swap(swap) => (swap.side, swap.pay),
            Step::Move(wanted) => return self.plan_move(bench, wanted),
        };
        let (is_exit, place) = (side == Side::Sell, usize::from(side == Side::Sell));
        let oracle = guards::price(&view.sight, &self.bounds, view.now, is_exit)?;
        if state.record().facts.swaps.holds(view.now, LONGEST_WAIT[1 - place]) {
            return Err("its last swaps all reverted, and it is waiting before it spends more gas".into());
        }
        // The wallet may hold less than the books did when the order was decided.
        let mut pay = wanted
            .min(state.engine.domain().books().holding(wanted.token()))
            .min(view.holdings.tokens[place]);
        if !pay.is_positive() {
            return Err("its tokens are no longer there".into());
        }
        let cage = view.holdings.cage.filter(|_| !is_exit);
        if !is_exit {
            guards::peg(&view.sight, view.now, !self.chain.venue.book.usdc_feed.is_zero())?;
        }
        let noticed;
        (pay, noticed) = match self.allow_purchase(bench, cage, pay)? {
            Ok(allowed) => allowed,
            Err(announcement) => return Ok(announcement),
        };
        let (pay, least) = self.quote(bench.fork, pay, oracle, is_exit)?;
        if self.account.is_float() && view.holdings.approved[place] < pay {
            return self.draft(bench, Purpose::Approve, self.account.approve(pay), is_exit);
        }
        let purpose = Purpose::Swap { order, rule, side, mid: view.sight.pool, noticed };
        self.draft(
            bench,
            purpose,
            self.account.swap(permit, &view.holdings, pay, least, view.now + DEADLINE),
            is_exit,
        )
    }

    /// How much the grant lets it spend now and whether that was announced, or else the announcement to send first.
    pub(super) fn allow_purchase(
        &self,
        bench: &mut Bench<'_>,
        cage: Option<Cage>,
        pay: Amount,
    ) -> Result<Result<(Amount, bool), Draft>, Hold> {
        let Some(cage) = cage else { return Ok(Ok((pay, false))) };
        let pay =
            within(pay, cage.turnover).ok_or("the grant's limit on purchases is spent for this period")?;
        if pay <= cage.unannounced {
            return Ok(Ok((pay, false)));
        }
        match announced(cage, pay, bench.view.now)? {
            Some(allowed) => Ok(Ok((allowed, true))),
            None => {
                let call = self.account.announce(pay).expect("there is a cage");
                self.draft(bench, Purpose::Announce, call, false).map(Err)
            }
        }
    }

    /// What to pay, and the least to take for it: near the pool's quote, and within the band about the oracle.
    fn quote(
        &self,
        fork: &mut Fork,
        mut pay: Amount,
        oracle: Price,
        is_exit: bool,
    ) -> Result<(Amount, Amount), Hold> {
        let band =
            Share::nearest(f64::from(if is_exit { self.bounds.exit_band } else { self.bounds.band }) / 1e4);
        for _ in 0..=if is_exit { HALVINGS } else { 0 } {
            match self.chain.venue.quote(fork, pay).map_err(Hold::from) {
                Ok(quote) => {
                    let fair = if is_exit {
                        oracle.value(pay, quote.token())
                    } else {
                        oracle.quantity(pay, quote.token())
                    };
                    let floor =
                        fair.map_err(|_| "the amounts are too large for the books")?.share(band.rest());
                    // In a crash the price is running away, and getting out matters more than the last few points.
                    let least = quote.share(
                        if is_exit {
                            Share::nearest(3.0 * self.chain.slippage.to_f64())
                        } else {
                            self.chain.slippage
                        }
                        .rest(),
                    );
                    if quote >= floor && quote.is_positive() {
                        return Ok((pay, if least > floor { least } else { floor }));
                    }
                }
                Err(Hold::Because(_)) => {}
                Err(error) => return Err(error),
            }
            pay = pay.scale(1, 2);
        }
        Err("the pool's price for it is too far from the oracle's".into())
    }
}

/// As much of a purchase as a limit leaves room for, unless that is a sliver of it.
fn within(pay: Amount, room: Amount) -> Option<Amount> {
    (room > pay.scale(1, 100)).then(|| pay.min(room))
}

/// How much of a purchase the Warden now allows, or `None` if it has to be announced.
fn announced(cage: Cage, pay: Amount, now: Timestamp) -> Result<Option<Amount>, Hold> {
    // A target's size moves with the price, and that must not start the wait again.
    match cage.notice.filter(|notice| now + DEADLINE < notice.lapses && notice.amount >= pay.scale(1, 2)) {
        Some(notice) if now < notice.ready => Err(Hold::Because(format!(
            "it is announced, for up to {}, and waits until {}; `bardo veto` cancels it",
            money(notice.amount),
            notice.ready
        ))),
        notice => Ok(notice.map(|notice| pay.min(notice.amount))),
    }
}
