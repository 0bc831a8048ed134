//! Gives up live orders that are no longer wanted.
//!
//! An order that is held is tried again on every round, and withdrawn at the next tick, where the rules decide
//! afresh. So a purchase that must wait never keeps a stop from being decided. No order is given up while a
//! transaction that is signed for it could still land.

use golem_core::{Span, Timestamp};
use golem_driver::TradingSession;
use golem_facts::OrderUpdate;
use golem_portfolio::{HoldReason, OpenOrder, OrderError, OrderEvent};
use golem_venues::MarketSnapshot;

use super::draft::DEADLINE;
use super::executor::{LiveExecutor, WalletView};
use crate::context::HostContext;
use crate::entry::Topic;
use crate::state::State;

/// An order has at least this long to be sent, however short the tick.
const TIME_TO_SEND: Span = Span::from_seconds(10);

/// Whether an order has outlived the tick that decided it.
pub(super) fn is_stale(open: &OpenOrder, state: &State, now: Timestamp) -> bool {
    now > open.placed_at + state.trading().interval() + TIME_TO_SEND
}

/// The hold of an order that a guard or the grant has stopped. Waiting for a sale is only waiting its turn.
fn blocked(open: &OpenOrder) -> Option<OrderError> {
    open.hold().filter(|reason| **reason != HoldReason::AwaitingSale).cloned().map(OrderError::Held)
}

/// Fails each order for which `reason` gives one. A failed sale takes its purchases with it, so it looks afresh each time.
pub(super) fn withdraw_all(
    context: &mut HostContext,
    reason: impl Fn(&OpenOrder, &State) -> Option<OrderError>,
) {
    while let Some(update) = first_failure(context.state(), &reason) {
        context.update_order(context.now(), update);
    }
}

fn first_failure(
    state: &State,
    reason: impl Fn(&OpenOrder, &State) -> Option<OrderError>,
) -> Option<OrderUpdate> {
    let failure = |open| Some(OrderUpdate::of(open, OrderEvent::Failed(reason(open, state)?)));
    state.open_orders().iter().find_map(failure)
}

impl LiveExecutor {
    /// Why an order is no longer wanted, if it is not.
    pub(super) fn unwanted(&self, open: &OpenOrder, state: &State, now: Timestamp) -> Option<OrderError> {
        let adds_risk = !open.order.is_exit;
        let is_signed = state.chain().is_signed(open.id);
        if !state.is_alive() {
            Some(OrderError::Died)
        } else if adds_risk && state.engine().is_dying() {
            Some(OrderError::Dying)
        } else if adds_risk && state.engine().is_paused() {
            Some(OrderError::Paused)
        } else if adds_risk && state.core.renew_permit(open.id).is_none() {
            Some(OrderError::Halted)
        } else if adds_risk && state.trading().is_exiting(state.portfolio().id_of(open.order.kind.asset())) {
            Some(OrderError::ExitFirst)
        } else if adds_risk && is_signed && now - open.placed_at > DEADLINE && is_stale(open, state, now) {
            Some(OrderError::NotMined)
        } else if !is_signed && is_stale(open, state, self.chain.rpc.clock().now()) {
            Some(OrderError::NotSent)
        } else {
            None
        }
    }

    /// The failure of the first order that is unwanted, or of a held purchase if the host is stopping.
    pub(super) fn next_withdrawal(
        &self,
        state: &State,
        view: &WalletView,
        is_stopping: bool,
    ) -> Option<OrderUpdate> {
        first_failure(state, |open, state| self.reason_to_withdraw(open, state, view, is_stopping))
    }

    fn reason_to_withdraw(
        &self,
        open: &OpenOrder,
        state: &State,
        view: &WalletView,
        is_stopping: bool,
    ) -> Option<OrderError> {
        let record = state.chain();
        // A transaction that is mined and not yet booked may have landed before its deadline.
        let is_mined = record.pending.iter().any(|pending| pending.nonce < view.nonce);
        let could_fill = if is_mined {
            record.is_signed(open.id)
        } else {
            record.could_fill(open.id, view.snapshot.block.time)
        };
        let abandoned = blocked(open).filter(|_| is_stopping && !open.order.is_exit);
        self.unwanted(open, state, view.now).or(abandoned).filter(|_| !could_fill)
    }

    /// Frees each market to be decided at the tick that is about to happen.
    pub(super) fn before_tick(
        &self,
        context: &mut HostContext,
        snapshot: &MarketSnapshot,
        view: Option<&WalletView>,
    ) {
        if context.state().open_orders().is_empty() {
            context.alert(Topic::Order, None);
        }
        if let Some(view) = view {
            withdraw_all(context, |open, state| self.reason_to_withdraw(open, state, view, false));
        }
        withdraw_all(context, |open, state| {
            let is_overdue = self.chain.rpc.clock().now() - open.placed_at > TIME_TO_SEND;
            let reason = blocked(open).or(self.unwanted(open, state, snapshot.block.time));
            reason.or(is_overdue.then_some(OrderError::NotSent)).filter(|_| !state.chain().is_signed(open.id))
        });
    }
}
