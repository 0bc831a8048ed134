//! A portfolio, real or a shadow's, with what the planner must know besides: its value and its open orders.

use golem_core::{Amount, Price, Span, Timestamp};
use golem_portfolio::{
    Candles, InstrumentId, Move, MoveKind, OrderKind, Portfolio, Posting, Receipt, Side, Simulator,
    Valuation, pair_value,
};
use serde::{Deserialize, Serialize};

use super::Order;

/// What the open orders will do if they fill as expected, in the quote token.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Reserved {
    /// The cash that they will spend, gas included.
    pub(super) spending: Amount,
    /// The cash that sales will bring, after gas.
    pub(super) proceeds: Amount,
    /// The exposure that purchases will add.
    pub(super) bought: Amount,
    /// The exposure that sales will take away.
    pub(super) sold: Amount,
}

impl Reserved {
    fn none(cash: Amount) -> Self {
        let nothing = Amount::zero(cash.token());
        Self { spending: nothing, proceeds: nothing, bought: nothing, sold: nothing }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Account {
    portfolio: Portfolio,
    valuation: Valuation,
    pub(super) reserved: Reserved,
    /// What was meant for a pool and did not go in, since the price had moved. It goes in with the next change.
    pub(super) unplaced: Amount,
    /// The instruments whose last swap came to nothing.
    failed: Vec<InstrumentId>,
    /// Prices from after the last close, for planning the next step of an action.
    later_prices: Vec<(InstrumentId, Price)>,
}

impl Account {
    pub(crate) fn new(portfolio: Portfolio) -> Self {
        let nothing = Amount::zero(portfolio.cash().token());
        Self {
            valuation: Valuation::of(&portfolio),
            reserved: Reserved::none(portfolio.cash()),
            portfolio,
            unplaced: nothing,
            failed: Vec::new(),
            later_prices: Vec::new(),
        }
    }

    /// A copy that has set nothing aside.
    pub(crate) fn without_open_orders(&self) -> Self {
        Self { reserved: Reserved::none(self.portfolio.cash()), ..self.clone() }
    }

    #[inline]
    pub(crate) fn portfolio(&self) -> &Portfolio {
        &self.portfolio
    }

    #[inline]
    pub(crate) fn valuation(&self) -> &Valuation {
        &self.valuation
    }

    /// The newest price that is known for an instrument.
    pub(crate) fn price(&self, instrument: InstrumentId) -> Option<Price> {
        let later = self.later_prices.iter().find(|(id, _)| *id == instrument);
        later.map(|&(_, price)| price).or(self.portfolio.holdings()[instrument.0].price)
    }

    /// Plans at this price until the next close.
    pub(crate) fn see_price(&mut self, instrument: InstrumentId, price: Price) {
        self.later_prices.retain(|(id, _)| *id != instrument);
        self.later_prices.push((instrument, price));
    }

    /// Whether a swap is likely to come to nothing, so that nothing should be sized on it.
    pub(crate) fn is_doubtful(&self, instrument: InstrumentId) -> bool {
        self.failed.contains(&instrument) || self.portfolio.holdings()[instrument.0].is_stale
    }

    /// Takes a period's closes. With a simulator it first books fees and interest, and shows `each` every entry.
    #[inline]
    pub(crate) fn close_period(
        &mut self,
        candles: &Candles,
        now: Timestamp,
        accrual: Option<(&Simulator, Span)>,
        each: impl FnMut(Posting),
    ) {
        self.later_prices.clear();
        let accrual = accrual.filter(|_| self.portfolio.has_liquidity_or_loans());
        if let Some((simulator, elapsed)) = accrual {
            simulator.accrue(&mut self.portfolio, candles, elapsed, each);
        }
        self.portfolio.mark_to_market(candles, now);
        if accrual.is_some() {
            self.valuation.recount(&self.portfolio);
        } else {
            self.valuation.reprice(&self.portfolio);
        }
    }

    /// Makes any change to the portfolio.
    pub(crate) fn edit(&mut self, change: impl FnOnce(&mut Portfolio)) {
        change(&mut self.portfolio);
        self.valuation.recount(&self.portfolio);
    }

    /// Books an entry.
    pub(crate) fn post(&mut self, posting: &Posting) {
        self.portfolio.post(posting);
        // Running costs are booked on every tick, and move no tokens.
        if matches!(posting, Posting::Hosting(_) | Posting::Inference(_)) {
            self.valuation.refresh(&self.portfolio, None);
        } else {
            self.valuation.recount(&self.portfolio);
        }
    }

    /// Books what an order did.
    pub(crate) fn settle(&mut self, order: &Order, receipt: &Receipt) {
        let instrument = self.portfolio.id_of(receipt.asset());
        self.portfolio.settle(receipt);
        self.valuation.refresh(&self.portfolio, Some(instrument));
        match receipt {
            Receipt::Fill(_) => self.failed.retain(|failed| *failed != instrument),
            Receipt::Move(moved @ Move { kind: MoveKind::Provide, .. }) => {
                let meant = order.assessment.size;
                self.unplaced = meant - pair_value(moved.tokens, moved.price).min(meant);
            }
            Receipt::Move(_) => {}
        }
        if order.then.is_some() {
            self.see_price(instrument, receipt.price());
        }
    }

    /// Notes that an order came to nothing. With one instrument there is nothing else to try first.
    pub(crate) fn fail(&mut self, order: &Order) {
        let Some(swap) = order.swap().filter(|_| self.portfolio.holdings().len() > 1) else { return };
        let instrument = self.portfolio.id_of(swap.asset());
        if !self.failed.contains(&instrument) {
            self.failed.push(instrument);
        }
    }

    /// Sets aside what an order needs while it is open.
    pub(crate) fn reserve(&mut self, order: &Order, gas: Amount) {
        self.change_reserved(order, gas, |total, part| *total += part);
    }

    /// Gives that back, once the order has ended.
    pub(crate) fn release(&mut self, order: &Order, gas: Amount) {
        self.change_reserved(order, gas, |total, part| *total -= part);
    }

    fn change_reserved(&mut self, order: &Order, gas: Amount, change: impl Fn(&mut Amount, Amount)) {
        let is_refuge = self.portfolio.holding(order.kind.asset()).instrument.is_refuge;
        let exposure = if is_refuge { Amount::zero(gas.token()) } else { order.assessment.size };
        let reserved = &mut self.reserved;
        match order.kind {
            OrderKind::Swap(swap) if swap.side == Side::Buy => {
                change(&mut reserved.spending, swap.pay + gas);
                change(&mut reserved.bought, exposure);
            }
            OrderKind::Swap(swap) => {
                change(&mut reserved.proceeds, swap.expected - gas);
                change(&mut reserved.sold, exposure);
            }
            OrderKind::Move(moved) if moved.pays() => {
                change(&mut reserved.spending, moved.tokens[1] + gas);
                // All of a range can turn into base tokens.
                if moved.kind == MoveKind::Provide {
                    change(&mut reserved.bought, moved.tokens[1]);
                }
            }
            OrderKind::Move(_) => change(&mut reserved.spending, gas),
        }
    }
}
