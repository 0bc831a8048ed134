//! Into the pool and out of it.

use golem_core::Amount;
use golem_portfolio::{Infeasible, LiquidityPosition, Move, MoveKind, Range, pair_value};
use golem_safety::Risk;

use super::{Goal, Planned, Planner, share_of};

/// A swap that would change less than this share of a position is not worth its fee.
const BALANCED: f64 = 0.002;

impl Planner<'_> {
    pub(super) fn liquidity(&self) -> Result<&LiquidityPosition, Infeasible> {
        self.portfolio.liquidity_in(self.market).ok_or(Infeasible::NoLiquidity)
    }

    /// Withdraws the whole position, or collects its fees.
    pub(super) fn take_out(&self, kind: MoveKind) -> Planned {
        Ok(self.moving(self.withdrawal(kind)?))
    }

    fn withdrawal(&self, kind: MoveKind) -> Result<Move, Infeasible> {
        let position = self.liquidity()?;
        let (tokens, liquidity) = if kind == MoveKind::Withdraw {
            (position.principal(self.price.to_f64()), position.liquidity)
        } else if pair_value(position.owed, self.price) > self.gas() {
            ([self.no_base(), self.no_quote()], 0)
        } else {
            return Err(Infeasible::FeesBelowGas);
        };
        Ok(Move {
            range: Some(position.range),
            fees: position.owed,
            liquidity,
            ..Move::new(kind, tokens, self.price)
        })
    }

    /// Takes out, and then puts what came out into a range.
    pub(super) fn reinvest(&self, kind: MoveKind, range: Range) -> Planned {
        let moved = self.withdrawal(kind)?;
        let [_, equity] = self.exposure_and_equity()?;
        let worth =
            pair_value(moved.tokens, self.price) + pair_value(moved.fees, self.price) + self.account.unplaced;
        let provide = Goal::Provide { share: worth.to_f64() / equity.to_f64(), range, is_balanced: false };
        Ok(self.moving(moved).adding().then(provide.of(self.id)))
    }

    /// How much to put in. A position can turn wholly into base tokens, so all of it counts toward `max_position`.
    fn amount_to_provide(&self, share: f64) -> Result<Amount, Infeasible> {
        let [_, equity] = self.exposure_and_equity()?;
        let pooled = self
            .liquidity()
            .map_or(self.no_quote(), |open| pair_value(open.principal(self.price.to_f64()), self.price));
        let committed = pooled + self.value(self.loan().collateral)? + self.risk_elsewhere();
        let room = self.limits.max_position.map(|most| share_of(equity, most) - committed);
        let means = self.value(self.holding.balance)? + self.spendable() + self.portfolio.lent();
        let wanted = self.quote(equity.to_f64() * share);
        Ok([Some(means), room, self.limits.max_order].into_iter().flatten().fold(wanted, Amount::min))
    }

    pub(super) fn provide(&self, share: f64, range: Range, is_balanced: bool) -> Planned {
        let amount = self.amount_to_provide(share)?;
        if amount <= self.gas().scale(4, 1) {
            return Err(Infeasible::TooLittleToProvide);
        } else if self.liquidity().is_ok_and(|open| open.range != range) {
            return Err(Infeasible::OtherRange);
        }
        let price = self.price.to_f64();
        let [base, quote] = range.holds(self.market, price);
        let in_base = share_of(amount, base * price / (base * price + quote));
        let in_quote = amount - in_base;
        if !is_balanced {
            let next = |is_balanced| Goal::Provide { share, range, is_balanced }.of(self.id);
            let in_wallet = self.value(self.holding.balance)?;
            if let Some(recall) = self.recall_for(amount - in_wallet.min(in_base)) {
                return Ok(recall.then(next(false)));
            }
            let slack = share_of(amount, BALANCED) + self.gas() + self.gas();
            let (base_lacking, quote_lacking) = (in_base - in_wallet, in_quote - self.spendable());
            if base_lacking > slack {
                return Ok(self.buy(base_lacking)?.then(next(true)));
            } else if quote_lacking > slack {
                return Ok(self.sell(quote_lacking.min(in_wallet))?.adding().then(next(true)));
            }
        }
        let base = Amount::nearest(in_base.to_f64() / price, self.market.base).min(self.holding.balance);
        let quote = Some(in_quote.min(self.spendable())).filter(|quote| quote.is_positive());
        let tokens = [base, quote.unwrap_or(self.no_quote())];
        let liquidity = range.liquidity_for(self.market, price, tokens);
        let mut order = self.moving(Move {
            range: Some(range),
            liquidity,
            ..Move::new(MoveKind::Provide, tokens, self.price)
        });
        order.assessment.size = amount;
        // Its size allowed for the open sales, in the cash and under `max_position`.
        order.needs_sales = self.account.reserved.sold.is_positive();
        if !self.has_liquidity() && !self.holding.balance.is_positive() {
            order.assessment.risk = Risk::Opens;
        }
        Ok(order)
    }
}
