//! Takes the open orders past the guards and the grant's limits, and drafts a transaction for the first that passes.

use golem_core::{Amount, Price, Share, Span, Token};
use golem_custody::CageAllowance;
use golem_defi::Order;
use golem_evm::Fork;
use golem_facts::OrderUpdate;
use golem_portfolio::{EXIT_HALVINGS, HoldReason, Infeasible, OpenOrder, OrderEvent, OrderKind, Side, Swap};
use golem_safety::Permit;
use golem_venues::ExtraToken;
use golem_venues::uniswap::Route;

use super::draft::{DEADLINE, Draft, DraftError, TxContext};
use super::executor::{LiveExecutor, Progress, WalletView};
use super::guards;
use crate::chain_event::TxPurpose;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::error::Error;
use crate::state::State;

/// The longest wait after orders have reverted: for an exit, and for any other.
pub(super) const LONGEST_EXIT_BACKOFF: Span = Span::from_seconds(20);
const LONGEST_ENTRY_BACKOFF: Span = Span::HOUR;

/// What the grant says to a purchase.
pub(super) enum Allowance {
    /// It may spend this much now.
    Spend { amount: Amount, was_announced: bool },
    /// This announcement has to be sent first.
    Announce(Box<Draft>),
}

impl LiveExecutor {
    /// The next transaction of the first order that can have one. One that is held keeps no other from being sent.
    pub(super) fn draft_order(
        &mut self,
        context: &mut HostContext,
        fork: &mut Fork,
        view: &WalletView,
    ) -> Result<Option<Draft>, Error> {
        let state = context.state();
        let mut draft = None;
        let mut first_hold = None;
        for open in state.open_orders() {
            if self.unwanted(open, state, view.now).is_some() {
                continue;
            }
            if state.open_orders().iter().any(|sale| open.depends_on(sale)) {
                self.report_hold(open, HoldReason::AwaitingSale);
                continue;
            }
            let Some(permit) = self.permits.take(open.id, &state.core) else { continue };
            match self.plan(&mut TxContext { state, view, fork }, open, permit) {
                Ok(planned) => {
                    if open.hold().is_some() && !planned.purpose.is_for(open.id) {
                        self.report(open, OrderEvent::Requeued);
                    }
                    if planned.purpose == TxPurpose::Announce {
                        self.announced_for = Some(open.order.kind.asset());
                    }
                    draft = Some(planned);
                    break;
                }
                Err(DraftError::Held(reason)) => {
                    // An exit that is held has an alert of its own.
                    if !open.order.is_exit {
                        first_hold.get_or_insert(format!("{} is held: {reason}", describe(&open.order.kind)));
                    }
                    self.report_hold(open, reason);
                }
                Err(DraftError::Chain(error)) => return Err(error.into()),
            }
        }
        if draft.is_some() || first_hold.is_some() {
            // A reason is a stored fact, and does not know what its owner calls the Golem.
            let name_golem =
                |text: String, verb| text.replace(&format!("bardo {verb}"), &context.command(verb));
            let alert = first_hold.map(|text| ["veto", "grant"].into_iter().fold(text, name_golem));
            context.alert(Topic::Order, alert);
        }
        Ok(draft)
    }

    fn report(&mut self, open: &OpenOrder, event: OrderEvent) {
        self.unreported.push(Progress::Update(OrderUpdate::of(open, event)));
    }

    /// Only a new reason goes into the journal.
    pub(super) fn report_hold(&mut self, open: &OpenOrder, reason: HoldReason) {
        if open.hold() != Some(&reason) {
            self.report(open, OrderEvent::Held(reason));
        }
    }

    fn plan(
        &self,
        tx: &mut TxContext<'_>,
        open: &OpenOrder,
        permit: Permit<Order>,
    ) -> Result<Draft, DraftError> {
        // An earlier cage misprices a depeg. It takes the same calls, so a position keeps its stop until the renewal.
        if !self.account.is_current() && !open.order.is_exit && !is_exit_for_grant(open, tx.state) {
            return Err(HoldReason::GrantOutdated.into());
        }
        match open.order.kind {
            OrderKind::Swap(swap) => self.plan_swap(tx, open, permit, swap),
            OrderKind::Move(wanted) => self.plan_move(tx, open, permit, wanted),
        }
    }

    fn plan_swap(
        &self,
        tx: &mut TxContext<'_>,
        open: &OpenOrder,
        permit: Permit<Order>,
        swap: Swap,
    ) -> Result<Draft, DraftError> {
        let (state, view) = (tx.state, tx.view);
        let (asset, side) = (swap.asset(), swap.side);
        let is_refuge = state.portfolio().holding(asset).instrument.is_refuge;
        let extra = (asset != self.chain.venue.base).then_some(ExtraToken { token: asset, is_refuge });
        let is_exit = is_exit_for_grant(open, state);
        let oracle = self.oracle_price(view, extra, is_exit)?;
        check_backoff(tx, is_exit)?;

        // The wallet may hold less than the books did when the order was decided.
        let paid_in = swap.pay.token();
        let mut pay = swap.pay.min(state.portfolio().balance(paid_in)).min(view.holdings.of(paid_in));
        if !pay.is_positive() {
            return Err(Infeasible::NoTokens.into());
        }
        let worth = match side {
            Side::Buy => pay,
            Side::Sell => oracle
                .value(pay, swap.expected.token())
                .map_err(|_| Infeasible::TooLarge)?
                .scale(1_001, 1_000),
        };
        let mut was_announced = false;
        if !is_exit {
            guards::peg(&view.snapshot, view.now, !self.chain.venue.book.usdc_feed.is_zero())?;
            match self.allow_purchase(tx, asset, worth)? {
                Allowance::Announce(announcement) => return Ok(*announcement),
                Allowance::Spend { amount, was_announced: announced } => {
                    pay = pay.prorate(amount, worth);
                    was_announced = announced;
                }
            }
        }
        let slippage = self.slippage(open, is_exit);
        let (route, [pay, least]) = self.quote(tx, Swap { pay, ..swap }, oracle, worth, is_exit, slippage)?;
        let [quote_approved, base_approved] = view.holdings.approved;
        let approved = if side == Side::Sell { base_approved } else { quote_approved };
        if self.account.is_float() && approved < pay {
            return self.draft(tx, TxPurpose::Approve, self.account.approve(pay), is_exit);
        }
        let mid = if extra.is_some() { oracle } else { view.snapshot.pool };
        let sender = open.order.sender.clone();
        let purpose = TxPurpose::Swap {
            order: open.id,
            sender,
            side,
            asset,
            mid,
            fee: route.fee_share(),
            was_announced,
        };
        let call = self.account.swap(permit, &view.holdings, route, [pay, least], view.now + DEADLINE);
        self.draft(tx, purpose, call, is_exit)
    }

    /// The price that a swap of the main pool's token, or of this other one, is judged by.
    fn oracle_price(
        &self,
        view: &WalletView,
        extra: Option<ExtraToken>,
        is_exit: bool,
    ) -> Result<Price, HoldReason> {
        let Some(extra) = extra else {
            return guards::price(&view.snapshot, &self.bounds, view.now, is_exit);
        };
        if !self.bounds.others.contains(&Some(extra)) {
            return Err(HoldReason::TokenNotGranted { token: extra.token, is_refuge: extra.is_refuge });
        }
        let reading = view.snapshot.price_of(&self.chain.venue.book, extra, self.bounds.oracle_age, view.now);
        guards::while_sequencer_is_up(reading, &view.snapshot, &self.bounds, view.now, is_exit)
    }

    pub(super) fn allow_purchase(
        &self,
        tx: &mut TxContext<'_>,
        asset: Token,
        wanted: Amount,
    ) -> Result<Allowance, DraftError> {
        let Some(cage) = tx.view.holdings.cage else {
            return Ok(Allowance::Spend { amount: wanted, was_announced: false });
        };
        // A sliver of the purchase is not worth its gas.
        if cage.turnover <= wanted.scale(1, 100) {
            return Err(HoldReason::TurnoverSpent.into());
        }
        let amount = wanted.min(cage.turnover);
        if amount <= cage.unannounced {
            return Ok(Allowance::Spend { amount, was_announced: false });
        }
        let is_open =
            |token: &Token| tx.state.open_orders().iter().any(|open| open.order.kind.asset() == *token);
        let has_notice = cage.notice.is_some_and(|notice| tx.view.now < notice.lapses);
        if let Some(other) =
            self.announced_for.filter(|other| has_notice && *other != asset && is_open(other))
        {
            return Err(HoldReason::AwaitingAnnouncement(other).into());
        }
        if let Some(amount) = announced(cage, amount, tx.view)? {
            return Ok(Allowance::Spend { amount, was_announced: true });
        }
        let call = self.account.announce(amount).expect("there is a cage");
        Ok(Allowance::Announce(Box::new(self.draft(tx, TxPurpose::Announce, call, false)?)))
    }

    /// By how much a swap may yield less than its quote. In a crash the price is running away, and getting out matters more
    /// than the last few points. An exit that the price has already outrun is held only to the band about the oracle.
    fn slippage(&self, open: &OpenOrder, is_exit: bool) -> Share {
        match (is_exit, open.misses) {
            (false, _) => self.chain.slippage,
            (true, 0) => Share::nearest(self.chain.slippage.to_f64() * 3.0),
            (true, _) => Share::nearest(1.0),
        }
    }

    /// The route, what to pay, and the least to take for it: near the quote, and within the band about the oracle.
    fn quote(
        &self,
        tx: &mut TxContext<'_>,
        swap: Swap,
        oracle: Price,
        worth: Amount,
        is_exit: bool,
        slippage: Share,
    ) -> Result<(Route, [Amount; 2]), DraftError> {
        let band_bps = if is_exit { self.bounds.exit_band } else { self.bounds.band };
        let band = Share::nearest(f64::from(band_bps) / 1e4);
        let hop_gas_cost = guards::hop_gas_cost(&tx.view.snapshot, worth.to_f64());
        let (mut pay, bought) = (swap.pay, swap.expected.token());
        for _ in 0..=if is_exit { EXIT_HALVINGS } else { 0 } {
            match self.account.best_route(tx.fork, pay, bought, hop_gas_cost).map_err(DraftError::from) {
                Ok((route, quote)) => {
                    let fair = match swap.side {
                        Side::Sell => oracle.value(pay, bought),
                        Side::Buy => oracle.quantity(pay, bought),
                    };
                    let floor = fair.map_err(|_| Infeasible::TooLarge)?.share(band.rest());
                    if quote >= floor && quote.is_positive() {
                        let least = quote.share(slippage.rest());
                        return Ok((route, [pay, if least > floor { least } else { floor }]));
                    }
                }
                Err(DraftError::Held(_)) => {}
                Err(error @ DraftError::Chain(_)) => return Err(error),
            }
            pay = pay.scale(1, 2);
        }
        Err(HoldReason::FarFromOracle.into())
    }
}

/// Whether PolicyCage takes an order for an exit. For a swap that goes by its direction, whatever it is a step toward, so
/// coming back from the refuge is a purchase.
pub(super) fn is_exit_for_grant(open: &OpenOrder, state: &State) -> bool {
    match open.order.kind {
        OrderKind::Swap(swap) => {
            (swap.side == Side::Sell) != state.portfolio().holding(swap.asset()).instrument.is_refuge
        }
        OrderKind::Move(_) => open.order.is_exit,
    }
}

/// Holds an order while the last ones have all reverted, so that the key's gas is not burnt on more.
pub(super) fn check_backoff(tx: &TxContext<'_>, is_exit: bool) -> Result<(), HoldReason> {
    let longest = if is_exit { LONGEST_EXIT_BACKOFF } else { LONGEST_ENTRY_BACKOFF };
    match tx.state.chain().totals.order_reverts.holds(tx.view.now, longest) {
        true => Err(HoldReason::RepeatedReverts),
        false => Ok(()),
    }
}

fn describe(order: &OrderKind) -> String {
    match order {
        OrderKind::Swap(swap) if swap.side == Side::Buy => "a purchase".into(),
        OrderKind::Swap(_) => "a sale".into(),
        OrderKind::Move(moved) => format!("an order to {}", moved.kind),
    }
}

/// How much of a purchase the Warden now allows, or `None` if it has to be announced.
fn announced(cage: CageAllowance, pay: Amount, view: &WalletView) -> Result<Option<Amount>, HoldReason> {
    // A target's size moves with the price, and that must not start the wait again.
    match cage.notice.filter(|notice| view.now + DEADLINE < notice.lapses && notice.amount >= pay.scale(1, 2))
    {
        Some(notice) if view.snapshot.block.time < notice.ready => {
            Err(HoldReason::Announced { amount: notice.amount, ready: notice.ready })
        }
        notice => Ok(notice.map(|notice| pay.min(notice.amount))),
    }
}
