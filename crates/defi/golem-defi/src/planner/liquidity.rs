//! Into the pool and out of it.

use golem_core::{Amount, Share};
use golem_safety::Risk;

use super::{Goal, Planned, Planner};
use crate::positions::worth;
use crate::{MoveKind, Position, Range, Step};

/// A swap that would change less than this share of a position is not worth its fee.
const BALANCED: f64 = 0.002;

impl Planner<'_> {
    pub(super) fn position(&self) -> Result<Position, &'static str> {
        self.books.position.ok_or("there is no liquidity position")
    }

    pub(super) fn take_out(&self, kind: MoveKind) -> Planned {
        let (position, is_whole) = (self.position()?, kind == MoveKind::Withdraw);
        let tokens = if is_whole {
            position.principal(self.price.to_f64())
        } else {
            [self.no_base(), self.quote(0.0)]
        };
        if !is_whole && worth(position.owed, self.price) <= self.strategy.costs.gas {
            return Err("the fees are worth no more than the gas to collect them");
        }
        let mut order = self.moving(kind, tokens);
        if let Step::Move(moved) = &mut order.step {
            (moved.range, moved.fees, moved.liquidity) =
                (Some(position.range), position.owed, if is_whole { position.liquidity } else { 0 });
        }
        Ok(order)
    }

    /// Takes out, and puts what came out into a range.
    pub(super) fn reinvest(&self, kind: MoveKind, range: Range) -> Planned {
        let (order, [_, equity]) = (self.take_out(kind)?, self.exposure_and_equity()?);
        let Step::Move(moved) = order.step else { unreachable!("it is a move") };
        let share = (worth(moved.tokens, self.price) + worth(moved.fees, self.price) + self.books.unplaced)
            .to_f64()
            / equity.to_f64();
        Ok(order.adding().then(Goal::Provide(share, range, false)))
    }

    /// How much to put in. A position can turn wholly into base tokens, so all of it counts toward `max_position`.
    fn stake(&self, share: f64) -> Result<Amount, &'static str> {
        let (books, [_, equity]) = (self.books, self.exposure_and_equity()?);
        let pooled = books
            .position
            .map_or(self.quote(0.0), |open| worth(open.principal(self.price.to_f64()), self.price));
        let committed = pooled + self.value(books.pledged)? + books.staked(|stake| !stake.is_refuge);
        let room = self.limits.max_position.map(|most| equity.share(Share::nearest(most)) - committed);
        let means = self.value(books.held)? + self.spendable() + books.lent;
        let wanted = self.quote(equity.to_f64() * share);
        Ok([Some(means), room, self.limits.max_order].into_iter().flatten().fold(wanted, Amount::min))
    }

    pub(super) fn provide(&self, share: f64, range: Range, is_balanced: bool) -> Planned {
        let (stake, price, gas) = (self.stake(share)?, self.price.to_f64(), self.strategy.costs.gas);
        if stake <= gas.scale(4, 1) {
            return Err("there is too little to provide, within the limits");
        } else if self.books.position.is_some_and(|open| open.range != range) {
            return Err("there is a position in another range");
        }
        let [base, quote] = range.holds(self.strategy.market, price);
        let in_base = stake.share(Share::nearest(base * price / (base * price + quote)));
        let (in_quote, free) = (stake - in_base, self.value(self.books.held)?);
        if let Some(order) = self.recall_for(stake - free.min(in_base)).filter(|_| !is_balanced) {
            return Ok(order.then(Goal::Provide(share, range, false)));
        }
        let slack = stake.share(Share::nearest(BALANCED)) + gas + gas;
        let swap = match (in_base - free, in_quote - self.spendable()) {
            _ if is_balanced => None,
            (lacking, _) if lacking > slack => Some(self.buy(lacking)?),
            (_, lacking) if lacking > slack => Some(self.sell(lacking.min(free))?.adding()),
            _ => None,
        };
        if let Some(order) = swap {
            return Ok(order.then(Goal::Provide(share, range, true)));
        }
        let base = Amount::nearest(in_base.to_f64() / price, self.strategy.market.base).min(self.books.held);
        let quote = Some(in_quote.min(self.spendable())).filter(|quote| quote.is_positive());
        let mut order = self.moving(MoveKind::Provide, [base, quote.unwrap_or(self.quote(0.0))]);
        if let Step::Move(moved) = &mut order.step {
            (moved.range, moved.liquidity) =
                (Some(range), range.liquidity_for(self.strategy.market, price, moved.tokens));
        }
        order.assessment.size = stake;
        if self.books.position.is_none() && !self.books.held.is_positive() {
            order.assessment.risk = Risk::Opens;
        }
        Ok(order)
    }
}
