//! Purchases and sales, and freeing the tokens that they need.

use golem_core::{Amount, Share, Token};
use golem_safety::{Assessment, Limit, Risk};

use super::{Goal, Planned, Planner, TOLERANCE};
use crate::swap::{MAX_ORDER, TOO_LARGE};
use crate::{MoveKind, Order, Side, Step, Swap};

impl Planner<'_> {
    pub(super) fn raise(&self, goal: Goal) -> Planned {
        let [exposure, equity] = self.exposure_and_equity()?;
        let wanted = match goal {
            Goal::Raise(share) => equity.share(Share::nearest(share)) - exposure,
            Goal::Buy(amount) => self.quote(amount),
            _ => unreachable!("it is one of the two"),
        };
        self.recall_for(wanted).map_or_else(|| self.buy(wanted), |order| Ok(order.then(goal)))
    }

    /// The order that brings back lent tokens, if spending this much needs them.
    pub(super) fn recall_for(&self, wanted: Amount) -> Option<Order> {
        let (short, gas) = (wanted - self.spendable(), self.strategy.costs.gas);
        // A little more, for this order's own gas and for rounding.
        let back = (short + gas + gas + wanted.scale(1, 1_000)).min(self.books.lent);
        (short.is_positive() && back.is_positive())
            .then(|| self.moving(MoveKind::Redeem, [self.no_base(), back]).adding())
    }

    pub(super) fn lower(&self, goal: Goal) -> Planned {
        let ([exposure, equity], free) = (self.exposure_and_equity()?, self.value(self.books.held)?);
        let wanted = match goal {
            Goal::Lower(share) => exposure - equity.share(Share::nearest(share)),
            Goal::Sell(amount) => self.quote(amount).min(exposure),
            _ => unreachable!("it is one of the two"),
        };
        // A range below the price holds no base tokens, and would buy as the price fell.
        let must_leave = goal == Goal::Lower(0.0) && self.books.position.is_some();
        if (wanted <= free || exposure == free) && !must_leave {
            return self.sell(wanted.min(free));
        }
        let rest = Goal::Lower(if wanted >= exposure {
            0.0
        } else {
            (exposure - wanted).to_f64() / equity.to_f64()
        });
        let order = match self.books.position {
            Some(_) => self.take_out(MoveKind::Withdraw),
            None => self.release(wanted - free),
        };
        // What cannot be freed must not keep the rest from being sold.
        order.map(|order| order.then(rest)).or_else(|_| self.sell(free))
    }

    pub(super) fn buy(&self, wanted: Amount) -> Planned {
        self.buy_of(self.strategy.market.base, wanted)
    }

    /// A purchase, cut down to the cash and the limits.
    pub(super) fn buy_of(&self, token: Token, wanted: Amount) -> Planned {
        let ([exposure, equity], spendable, gas) =
            (self.risk_and_equity()?, self.spendable(), self.strategy.costs.gas);
        if spendable <= gas {
            return Err("there is no cash left, but for the gas of an exit");
        }
        // A sliver of room is not worth filling: the next rise would trim it away again.
        let room = self.limits.max_position.map(|most| equity.share(Share::nearest(most)) - exposure);
        let room = room.filter(|&room| room > equity.share(Share::nearest(TOLERANCE / 2.0)));
        let (mut size, mut capped_by) = (wanted.min(spendable), None);
        for (limit, most) in [(Limit::MaxPosition, room), (Limit::MaxOrder, self.limits.max_order)] {
            // With no room the order goes on whole, for the policy to refuse by name.
            if let Some(most) = most.filter(|&most| most > gas && most < size) {
                (size, capped_by) = (most, Some(limit));
            }
        }
        self.swap(token, Side::Buy, size, capped_by)
    }

    /// A sale of so much of what is in the wallet.
    pub(super) fn sell(&self, size: Amount) -> Planned {
        self.swap(self.strategy.market.base, Side::Sell, size, None)
    }

    pub(super) fn swap(&self, token: Token, side: Side, size: Amount, capped_by: Option<Limit>) -> Planned {
        let ([exposure, equity], (market, price), held) =
            (self.risk_and_equity()?, self.spot(token)?, self.books.holding(token));
        // Half, so that it still fits if the price has risen by the time it fills.
        let size = size.min(Amount::from_units(MAX_ORDER / 2, market.quote));
        if !size.is_positive() {
            return Err("the order is too small to send");
        }
        let (pay, risk, after) = match side {
            Side::Buy
                if held.is_positive()
                    || (token == self.strategy.market.base
                        && (self.books.pledged.is_positive() || self.books.position.is_some())) =>
            {
                (size, Risk::Adds, exposure + size)
            }
            Side::Buy => (size, Risk::Opens, exposure + size),
            // Selling everything must leave nothing, which converting there and back would not.
            Side::Sell if size >= price.value(held, market.quote).map_err(|_| TOO_LARGE)? => {
                (held, Risk::Reduces, exposure - size)
            }
            Side::Sell => {
                (price.quantity(size, market.base).map_err(|_| TOO_LARGE)?, Risk::Reduces, exposure - size)
            }
        };
        let expected = self.strategy.costs.fill(market, side, pay, price)?.received;
        let assessment = Assessment { risk, size, exposure_after: after.to_f64() / equity.to_f64() };
        Ok(Order { step: Step::Swap(Swap { side, pay, expected, capped_by }), then: None, assessment })
    }
}
