//! Takes the order in flight past the guards and the grant's limits, or gives it back to the engine.
//!
//! An order that is held is tried again on every round, and withdrawn at the next tick, where the rules decide
//! afresh. So a purchase that must wait never keeps a stop from being decided.

use golem_core::format::money;
use golem_core::{Amount, Price, Share, Span, Timestamp};
use golem_custody::CageAllowance;
use golem_defi::{Side, Step, Swap};
use golem_evm::Fork;
use golem_venues::MarketSnapshot;
use golem_venues::uniswap::Route;

use super::positions::unlisted;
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
const TOO_LARGE: &str = "the amounts are too large for the books";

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
            !state.is_signed(id, if is_mined { Timestamp::default() } else { view.snapshot.block.time })
        }) {
            self.held = None;
            desk.submit(Entry::Outcome(id, Err(reason.into())));
        }
    }

    /// Frees the engine to decide the tick that is about to happen.
    pub(super) fn before_tick(&mut self, desk: &mut Desk, snapshot: &MarketSnapshot, view: Option<&View>) {
        if desk.golem.state.order().is_none() {
            desk.alert(Topic::Order, None);
        }
        view.inspect(|view| self.release(desk, view, true));
        let state = &desk.golem.state;
        let Some((id, _)) = state.order() else { return };
        let is_overdue = self.chain.rpc.clock().now() - state.ordered > TO_SEND;
        let reason = self.unwanted(state, snapshot.block.time).or(is_overdue.then_some(NOT_SENT));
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
        let swap = match permit.action().step {
            Step::Swap(swap) => swap,
            Step::Move(wanted) => return self.plan_move(bench, wanted),
        };
        let (trading, asset, side) = (state.engine.domain(), swap.asset(), swap.side);
        let other = trading.strategy().others().iter().copied().find(|other| other.token == asset);
        // PolicyCage judges by the same rule, whatever the order is a step toward.
        let is_exit = (side == Side::Sell) != other.is_some_and(|other| other.is_refuge);
        let oracle = match other {
            None => guards::price(&view.snapshot, &self.bounds, view.now, is_exit)?,
            Some(other) if !self.bounds.others.contains(&Some(other)) => {
                return Err(Hold::Because(unlisted(other)));
            }
            Some(other) => {
                let reading =
                    view.snapshot.price_of(&self.chain.venue.book, other, self.bounds.oracle_age, view.now);
                guards::settled(reading, &view.snapshot, &self.bounds, view.now, is_exit)?
            }
        };
        if state.record().facts.swaps.holds(view.now, LONGEST_WAIT[usize::from(!is_exit)]) {
            return Err("its last swaps all reverted, and it is waiting before it spends more gas".into());
        }
        // The wallet may hold less than the books did when the order was decided.
        let token = swap.pay.token();
        let (mut pay, mut noticed) =
            (swap.pay.min(trading.books().holding(token)).min(view.holdings.of(token)), false);
        if !pay.is_positive() {
            return Err("its tokens are no longer there".into());
        }
        let worth = match side {
            Side::Buy => pay,
            Side::Sell => {
                oracle.value(pay, swap.expected.token()).map_err(|_| TOO_LARGE)?.scale(1_001, 1_000)
            }
        };
        if !is_exit {
            guards::peg(&view.snapshot, view.now, !self.chain.venue.book.usdc_feed.is_zero())?;
            (pay, noticed) = match self.allow_purchase(bench, view.holdings.cage, worth)? {
                Ok((allowed, noticed)) => (pay.prorate(allowed, worth), noticed),
                Err(announcement) => return Ok(announcement),
            };
        }
        let (route, amounts) = self.quote(bench, (&swap, pay), (oracle, worth), is_exit)?;
        if self.account.is_float() && view.holdings.approved[usize::from(side == Side::Sell)] < amounts[0] {
            return self.draft(bench, Purpose::Approve, self.account.approve(amounts[0]), is_exit);
        }
        let mid = if other.is_some() { oracle } else { view.snapshot.pool };
        let purpose = Purpose::Swap { order, rule, side, asset, mid, fee: route.fee_share(), noticed };
        let call = self.account.swap(permit, &view.holdings, route, amounts, view.now + DEADLINE);
        self.draft(bench, purpose, call, is_exit)
    }

    /// How much the grant lets it spend now and whether that was announced, or else the announcement to send first.
    pub(super) fn allow_purchase(
        &self,
        bench: &mut Bench<'_>,
        cage: Option<CageAllowance>,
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

    /// The route, what to pay, and the least to take for it: near the quote, and within the band about the oracle.
    fn quote(
        &self,
        bench: &mut Bench<'_>,
        (swap, mut pay): (&Swap, Amount),
        (oracle, worth): (Price, Amount),
        is_exit: bool,
    ) -> Result<(Route, [Amount; 2]), Hold> {
        let band =
            Share::nearest(f64::from(if is_exit { self.bounds.exit_band } else { self.bounds.band }) / 1e4);
        // In a crash the price is running away, and getting out matters more than the last few points.
        let slippage = Share::nearest(self.chain.slippage.to_f64() * if is_exit { 3.0 } else { 1.0 });
        let (bought, hop_gas_cost) =
            (swap.expected.token(), guards::hop_gas_cost(&bench.view.snapshot, worth.to_f64()));
        for _ in 0..=if is_exit { HALVINGS } else { 0 } {
            match self.account.best_route(bench.fork, pay, bought, hop_gas_cost).map_err(Hold::from) {
                Ok((route, quote)) => {
                    let fair = if swap.side == Side::Sell {
                        oracle.value(pay, bought)
                    } else {
                        oracle.quantity(pay, bought)
                    };
                    let (floor, least) =
                        (fair.map_err(|_| TOO_LARGE)?.share(band.rest()), quote.share(slippage.rest()));
                    if quote >= floor && quote.is_positive() {
                        return Ok((route, [pay, if least > floor { least } else { floor }]));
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
fn announced(cage: CageAllowance, pay: Amount, now: Timestamp) -> Result<Option<Amount>, Hold> {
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
