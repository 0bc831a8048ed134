//! A live Golem's liquidity and loans: drafting their moves, and watching them between ticks.

use golem_core::{Amount, Share};
use golem_custody::AnnexState;
use golem_defi::Order;
use golem_portfolio::{
    EXIT_HALVINGS, HoldReason, Infeasible, Move, MoveKind, OpenOrder, OrderError, OrderKind,
};
use golem_safety::Permit;

use super::draft::{DEADLINE, Draft, DraftError, TxContext};
use super::executor::{LiveExecutor, WalletView};
use super::guards;
use super::orders::{Allowance, LONGEST_EXIT_BACKOFF, check_backoff};
use super::withdrawals::withdraw_all;
use crate::chain_event::{ChainEvent, TxPurpose};
use crate::context::HostContext;
use crate::entry::{JournalInput, Topic};

impl LiveExecutor {
    pub(super) fn plan_move(
        &self,
        tx: &mut TxContext<'_>,
        open: &OpenOrder,
        permit: Permit<Order>,
        wanted: Move,
    ) -> Result<Draft, DraftError> {
        let (state, view) = (tx.state, tx.view);
        let is_exit = open.order.is_exit;
        if !is_exit && let Some(misfit) = self.chain.misfit(state.trading().strategy(), Some(self.bounds)) {
            return Err(misfit.into());
        }
        check_backoff(tx, is_exit)?;
        if !is_exit {
            guards::price(&view.snapshot, &self.bounds, view.now, false)?;
            guards::peg(&view.snapshot, view.now, !self.chain.venue.book.usdc_feed.is_zero())?;
        }

        let (portfolio, [cash, held]) = (state.portfolio(), view.holdings.tokens);
        let [mut most_base, mut most_quote] = match wanted.pays() {
            true => [held.min(portfolio.balance(held.token())), cash.min(portfolio.cash())],
            false => wanted.tokens,
        };
        let [_, wanted_quote] = wanted.tokens;
        let mut was_announced = false;
        if wanted.kind == MoveKind::Provide && wanted_quote.min(most_quote).is_positive() {
            match self.allow_purchase(tx, held.token(), wanted_quote.min(most_quote))? {
                Allowance::Announce(announcement) => return Ok(*announcement),
                Allowance::Spend { amount, was_announced: announced } => {
                    most_quote = amount;
                    was_announced = announced;
                }
            }
        } else if wanted.kind == MoveKind::Borrow {
            // A little under the limit, since the debt that it has grows meanwhile.
            most_quote =
                self.bounds.debt - portfolio.debt().scale(1_001, 1_000) - Amount::from_units(2, cash.token());
            if most_quote <= wanted_quote.scale(1, 100) {
                return Err(HoldReason::DebtLimit.into());
            }
        } else if wanted.kind == MoveKind::Deleverage {
            [most_base, most_quote] = self.quote_flash_swap(tx, wanted_quote)?;
        }
        let call =
            self.account.annex_move(permit, &view.holdings, [most_base, most_quote], view.now + DEADLINE);
        let sender = open.order.sender.clone();
        let purpose = TxPurpose::Move { order: open.id, sender, wanted: Box::new(wanted), was_announced };
        self.draft(tx, purpose, call.ok_or(HoldReason::OnlySwapsGranted)?, is_exit)
    }

    /// The most collateral to sell, and how much of this debt to repay with it. Like any sale it keeps near its quote,
    /// and is halved until the pool can take it within the band about the oracle.
    fn quote_flash_swap(&self, tx: &mut TxContext<'_>, mut debt: Amount) -> Result<[Amount; 2], DraftError> {
        let oracle = guards::price(&tx.view.snapshot, &self.bounds, tx.view.now, true)?;
        let band = Share::nearest(f64::from(self.bounds.exit_band) / 1e4);
        let slippage = Share::nearest(self.chain.slippage.to_f64() * 3.0);
        for _ in 0..=EXIT_HALVINGS {
            let fair = oracle.quantity(debt, self.chain.venue.base).map_err(|_| Infeasible::TooLarge)?;
            match self.chain.venue.quote(tx.fork, fair).map_err(DraftError::from) {
                Ok(quote) if quote.is_positive() && quote >= debt.share(band.rest()) => {
                    let needed = fair.prorate(debt, quote);
                    return Ok([needed + needed.share(slippage), debt]);
                }
                Ok(_) | Err(DraftError::Held(_)) => debt = debt.scale(1, 2),
                Err(error @ DraftError::Chain(_)) => return Err(error),
            }
        }
        Err(HoldReason::FarFromOracle.into())
    }

    /// Brings the books up to the Annex when the engine is about to decide or a loan is in danger, and in danger acts at once.
    pub(super) fn watch_positions(
        &mut self,
        context: &mut HostContext,
        view: &WalletView,
        will_decide: bool,
    ) {
        let state = context.state();
        // With a transaction out, a difference may be the Golem's own doing.
        let is_settled =
            state.chain().pending.is_empty() && view.snapshot.block.number >= state.chain().booked_to();
        let Some(annex) = view.holdings.annex.filter(|_| is_settled && self.reconciler.is_sure) else {
            return;
        };
        if !state.portfolio().has_liquidity_or_loans() && annex.is_empty() {
            context.alert(Topic::Loan, None);
            return;
        }
        let mark = guards::mark(&view.snapshot, &self.bounds, view.now);
        let oracle = guards::price(&view.snapshot, &self.bounds, view.now, true).unwrap_or(mark);
        let (terms, market) = (state.trading().strategy().lending(), annex.loan.market());
        let health = terms.health(&state.portfolio().loan_in(market), oracle.to_f64());
        let is_unhealthy = health < terms.min_health && state.is_alive();
        // A sale that a guard holds gives way to a repayment from cash, once liquidation is near.
        let is_urgent = health < (1.0 + terms.min_health) / 2.0
            && state.portfolio().cash() > annex.loan.debt.scale(1, 20);
        let gives_way = |open: &OpenOrder| {
            let is_held_sale = open.hold().is_some() && matches!(open.order.kind, OrderKind::Swap(_));
            !open.order.is_exit || (is_urgent && is_held_sale && open.order.kind.asset() == market.base)
        };
        let is_exiting =
            state.open_orders().iter().any(|open| open.order.kind.asset() == market.base && !gives_way(open));
        let must_act = is_unhealthy && !is_exiting && view.now - self.rescued_at >= LONGEST_EXIT_BACKOFF;

        if must_act {
            withdraw_all(context, |open, _| gives_way(open).then_some(OrderError::LoanFirst));
        }
        let is_moving =
            context.state().open_orders().iter().any(|open| matches!(open.order.kind, OrderKind::Move(_)));
        if (will_decide || must_act) && !is_moving {
            let price = if must_act { oracle } else { mark };
            context.submit_chain(ChainEvent::Annex(annex.liquidity_at(mark), annex.loan, price));
        }
        if must_act {
            self.rescued_at = view.now;
            context.submit(JournalInput::Hasten);
        }
        let warning = loan_warning(context, &annex, health, is_unhealthy);
        context.alert(Topic::Loan, warning);
    }
}

/// `health` is the loan's health factor by the Golem's own terms.
fn loan_warning(
    context: &HostContext,
    annex: &AnnexState,
    health: f64,
    is_unhealthy: bool,
) -> Option<String> {
    let state = context.state();
    // The lender gives a health of zero when it has no price.
    if annex.loan.debt.is_positive()
        && health.is_finite()
        && annex.health > 0.0
        && annex.health < 0.95 * health
    {
        Some("the lender rates its loan lower than it does; check lending.liquidation_threshold".into())
    } else if is_unhealthy {
        let least = state.trading().strategy().lending().min_health;
        let exit = context.command("exit");
        Some(format!(
            "its loan's health is under {least}; at 1 it is liquidated. If it does not repay, run `{exit}`"
        ))
    } else if !state.is_alive() && !annex.is_empty() {
        let exit = context.command("exit");
        Some(format!(
            "it has left liquidity or a loan with nobody to watch it; `{exit}` closes them, and sells"
        ))
    } else {
        None
    }
}
