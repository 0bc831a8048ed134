//! Purchases and sales, and freeing the tokens that they need.

use golem_core::Amount;
use golem_portfolio::{Infeasible, MAX_ORDER, MoveKind, OrderKind, Side, Swap};
use golem_safety::{Assessment, Limit, Risk};

use super::{Goal, Order, Planned, Planner, share_of, target_tolerance};

impl Planner<'_> {
    /// The next step toward buying this worth.
    pub(super) fn raise(&self, wanted: Amount, goal: Goal) -> Planned {
        match self.recall_for(wanted) {
            Some(recall) => Ok(recall.then(goal.of(self.id))),
            None => self.buy(wanted),
        }
    }

    /// The order that brings back lent tokens, if spending this much needs them.
    pub(super) fn recall_for(&self, wanted: Amount) -> Option<Order> {
        let shortfall = Some(wanted - self.spendable()).filter(|shortfall| shortfall.is_positive())?;
        // A little more, for this order's own gas and for rounding.
        self.recall(shortfall + self.gas() + self.gas() + wanted.scale(1, 1_000)).map(Order::adding)
    }

    /// The order that brings back up to this many lent tokens, from whichever lender has any.
    fn recall(&self, most: Amount) -> Option<Order> {
        let loan = self.portfolio.loans().iter().find(|loan| loan.lent.is_positive())?;
        let lender = self.on(self.portfolio.id_of(loan.market().base)).ok()?;
        Some(lender.move_quote(MoveKind::Redeem, most.min(loan.lent)))
    }

    /// The next step toward selling this worth. `is_closing` if nothing at all is to be left.
    pub(super) fn lower(&self, wanted: Amount, is_closing: bool) -> Planned {
        let [exposure, equity] = self.exposure_and_equity()?;
        let in_wallet = self.value(self.holding.balance)?;
        // A range below the price holds no base tokens, and would buy as the price fell.
        let must_withdraw = is_closing && self.has_liquidity();
        if (wanted <= in_wallet || exposure == in_wallet) && !must_withdraw {
            return self.sell(wanted.min(in_wallet));
        }
        let share_left =
            if wanted >= exposure { 0.0 } else { (exposure - wanted).to_f64() / equity.to_f64() };
        let freeing = match self.has_liquidity() {
            true => self.take_out(MoveKind::Withdraw),
            false => self.free_collateral(wanted - in_wallet),
        };
        // What cannot be freed must not keep the rest from being sold.
        freeing.map(|order| order.then(Goal::Lower(share_left).of(self.id))).or_else(|_| self.sell(in_wallet))
    }

    /// A purchase, cut down to the cash and the limits.
    pub(super) fn buy(&self, wanted: Amount) -> Planned {
        let [exposure, equity] = self.exposure_and_equity()?;
        let (spendable, reserved) = (self.spendable(), self.account.reserved);
        if spendable <= self.gas() {
            return Err(Infeasible::NoCash);
        }
        let room =
            self.limits.max_position.map(|most| share_of(equity, most) - exposure - self.risk_elsewhere());
        // A sliver of room is not worth filling: the next rise would trim it away again.
        let sliver = target_tolerance(self.portfolio.holdings().len()) / 2.0;
        let usable_room = room.filter(|&room| room > share_of(equity, sliver));
        let (mut size, mut capped_by) = (wanted.min(spendable), None);
        for (limit, most) in [(Limit::MaxPosition, usable_room), (Limit::MaxOrder, self.limits.max_order)] {
            // With no room the order goes on whole, for the policy to refuse by name.
            if let Some(most) = most.filter(|&most| most > self.gas() && most < size) {
                (size, capped_by) = (most, Some(limit));
            }
        }
        let needs_proceeds = size > spendable - reserved.proceeds;
        let needs_room = reserved.sold.is_positive() && room.is_some_and(|room| size > room - reserved.sold);
        Ok(Order { needs_sales: needs_proceeds || needs_room, ..self.swap(Side::Buy, size, capped_by)? })
    }

    /// A sale of this worth of what is in the wallet.
    pub(super) fn sell(&self, size: Amount) -> Planned {
        self.swap(Side::Sell, size, None)
    }

    /// The next step toward having this share of the idle quote tokens in the refuge, which is this instrument.
    pub(super) fn shelter(&self, share: f64) -> Planned {
        let (sheltered, lent) = (self.value(self.holding.balance)?, self.portfolio.lent());
        let lacking = share_of(self.portfolio.cash() + lent + sheltered, share) - sheltered;
        if lacking.is_positive()
            && lacking > self.spendable()
            && let Some(recall) = self.recall(lent)
        {
            return Ok(recall.then(Goal::Shelter(share).of(self.id)));
        }
        let order = match lacking.is_positive() {
            true => self.swap(Side::Buy, lacking.min(self.spendable()), None)?,
            false => self.sell(-lacking)?,
        };
        // Either token may be the one that is failing, so no limit or pause stands in the way of either direction.
        let assessment = Assessment { risk: Risk::Reduces, size: self.no_quote(), exposure_after: 0.0 };
        Ok(Order { assessment, ..order })
    }

    fn swap(&self, side: Side, size: Amount, capped_by: Option<Limit>) -> Planned {
        let [exposure, equity] = self.exposure_and_equity()?;
        // Half, so that it still fits if the price has risen by the time it fills.
        let size = size.min(Amount::from_units(MAX_ORDER / 2, self.market.quote));
        if !size.is_positive() {
            return Err(Infeasible::TooSmall);
        }
        let pay = match side {
            Side::Buy => size,
            // Selling everything must leave nothing, which converting there and back would not.
            Side::Sell if size >= self.value(self.holding.balance)? => self.holding.balance,
            Side::Sell => self.price.quantity(size, self.market.base).map_err(|_| Infeasible::TooLarge)?,
        };
        let expected = self.terms.costs.fill(self.market, side, pay, self.price)?.received;
        let (tokens, worth) = if side == Side::Buy { (expected, size) } else { (-pay, -size) };
        let risk = match self.holding.position.risk_of(tokens) {
            Risk::Opens if side == Side::Buy && self.has_liquidity() => Risk::Adds,
            risk => risk,
        };
        let exposure_after = (exposure + self.risk_elsewhere() + worth).to_f64() / equity.to_f64();
        let swap = Swap { side, pay, expected, capped_by };
        Ok(self.order(OrderKind::Swap(swap), Assessment { risk, size, exposure_after }))
    }
}
