//! Lending, borrowing, and finding the means to repay.

use golem_core::Amount;
use golem_portfolio::{Infeasible, InstrumentId, Loan, Move, MoveKind};

use super::trimming::traded_last_first;
use super::{Goal, Order, Planned, Planner, share_of};

/// Under this health, too little collateral can be taken back at a time, and it is sold where it is by a flash swap.
const WEAK_HEALTH: f64 = 1.12;

impl Planner<'_> {
    pub(super) fn lend(&self, share: f64) -> Planned {
        let lent = self.loan().lent;
        let wanted = share_of(self.portfolio.cash() + lent, share);
        let (kind, size) = match wanted > lent {
            true => (MoveKind::Supply, (wanted - lent).min(self.spendable())),
            false => (MoveKind::Redeem, lent - wanted),
        };
        if size <= self.gas() && size != lent {
            return Err(Infeasible::BelowGas);
        }
        Ok(self.move_quote(kind, size))
    }

    /// The most that it may owe against this much collateral.
    fn safe_debt(&self, collateral: Amount) -> Amount {
        let lending = &self.terms.lending;
        self.quote(lending.capacity(collateral, self.price.to_f64()) / lending.target_health)
    }

    pub(super) fn owe(&self, share: f64) -> Planned {
        let Loan { collateral, lent, debt } = self.loan();
        let [_, equity] = self.exposure_and_equity()?;
        let (wanted, again) = (self.quote(equity.to_f64() * share), Goal::Owe(share).of(self.id));
        if wanted < debt || share == 0.0 {
            let excess = debt - wanted;
            return if excess > self.gas() || (share == 0.0 && excess.is_positive()) {
                Ok(self.repay(excess)?.then(again))
            } else if share == 0.0 && collateral.is_positive() {
                Ok(self.move_base(MoveKind::Redeem, collateral))
            } else {
                Err(Infeasible::NothingToDo)
            };
        }
        let owned = collateral + self.holding.balance;
        let more = wanted.min(self.safe_debt(owned)) - debt;
        if more <= self.gas() + self.gas() {
            return Err(Infeasible::TooLittleCollateral);
        }
        let needed = (debt + more).to_f64() / self.safe_debt(owned).to_f64() * owned.to_f64();
        let to_post = (Amount::nearest(needed, self.market.base) - collateral).min(self.holding.balance);
        Ok(if lent.is_positive() {
            // A lender would count what is lent as collateral too, and it earns less than a loan costs.
            self.move_quote(MoveKind::Redeem, lent).adding().then(again)
        } else if to_post > collateral.scale(1, 1_000) {
            self.move_base(MoveKind::Supply, to_post).then(again)
        } else {
            self.move_quote(MoveKind::Borrow, more)
        })
    }

    pub(super) fn heal(&self) -> Planned {
        let loan = self.loan();
        let excess = loan.debt - self.safe_debt(loan.collateral);
        if excess <= loan.debt.scale(1, 200) {
            return Err(Infeasible::NothingToDo);
        }
        Ok(self.repay(excess)?.then(Goal::Heal.of(self.id)))
    }

    pub(super) fn unwind(&self) -> Planned {
        let Loan { collateral, lent, debt } = self.loan();
        let order = if self.has_liquidity() {
            self.take_out(MoveKind::Withdraw)?
        } else if debt.is_positive() {
            self.repay(debt)?
        } else if collateral.is_positive() {
            // Apart from what is lent, since a lender that has run out of one token can still pay the other.
            self.move_base(MoveKind::Redeem, collateral)
        } else if lent.is_positive() {
            self.move_quote(MoveKind::Redeem, lent)
        } else {
            return Err(Infeasible::NothingToDo);
        };
        Ok(order.then(Goal::Unwind.of(self.id)))
    }

    /// The next step toward having this worth more of base tokens in the wallet, when the rest are collateral.
    pub(super) fn free_collateral(&self, wanted: Amount) -> Planned {
        let Loan { collateral, debt, .. } = self.loan();
        let tokens =
            Amount::nearest(wanted.to_f64() / self.price.to_f64() * 1.001, self.market.base).min(collateral);
        match debt - self.safe_debt(collateral - tokens) {
            excess if excess > debt.scale(1, 200) => self.repay(excess),
            _ => Ok(self.move_base(MoveKind::Redeem, tokens)),
        }
    }

    /// The next step toward repaying this much: from cash, from the pool, from other tokens, from the collateral,
    /// and last from the refuge, which a grant treats as a purchase and may hold up.
    fn repay(&self, wanted: Amount) -> Planned {
        let (loan, cash, gas) = (self.loan(), self.portfolio.cash(), self.gas());
        if cash >= wanted || cash > wanted.scale(1, 20) + gas {
            return Ok(self.move_quote(MoveKind::Repay, self.with_interest(wanted).min(cash)));
        } else if loan.lent.is_positive() {
            return Ok(self.move_quote(MoveKind::Redeem, loan.lent));
        } else if self.has_liquidity() {
            return self.take_out(MoveKind::Withdraw);
        }
        // Enough over for the swap's costs and a worse price, so that one sale will do.
        let to_raise = (wanted - cash).scale(103, 100) + gas.scale(4, 1) + self.quote(0.01);
        let likely_to_fill =
            traded_last_first(self.account).into_iter().filter(|&id| !self.account.is_doubtful(id));
        if let Some(sale) = self.sell_any(to_raise, [self.id].into_iter().chain(likely_to_fill)) {
            return Ok(sale);
        }
        let price = self.price.to_f64();
        let health = self.terms.lending.health(&loan, price);
        if health < WEAK_HEALTH && self.value(loan.collateral)? > loan.debt {
            let tokens = [loan.collateral, self.with_interest(wanted)];
            return Ok(self.moving(Move::new(MoveKind::Deleverage, tokens, self.price)));
        }
        // Never under 1.06, and PolicyCage allows a little less.
        let health_after = (1.0 + health.clamp(WEAK_HEALTH, 1.6)) / 2.0;
        let spare = loan.collateral.to_f64() * (1.0 - health_after / health);
        let tokens = Amount::nearest(spare.min(to_raise.to_f64() / price), self.market.base);
        if self.value(tokens)? > gas + gas {
            Ok(self.move_base(MoveKind::Redeem, tokens))
        } else if cash > gas {
            Ok(self.move_quote(MoveKind::Repay, cash.min(loan.debt)))
        } else {
            let all = (0..self.portfolio.holdings().len()).rev().map(InstrumentId);
            self.sell_any(to_raise, all).ok_or(Infeasible::NothingToRepayWith)
        }
    }

    /// The most to repay. A debt grows while the order is on its way, and the lender takes no more than is owed.
    fn with_interest(&self, wanted: Amount) -> Amount {
        let debt = self.loan().debt;
        if wanted >= debt { debt.scale(1_001, 1_000) + self.quote(0.01) } else { wanted }
    }

    /// A sale of up to this worth, from the first of these instruments that has enough in the wallet to sell.
    fn sell_any(&self, worth: Amount, mut instruments: impl Iterator<Item = InstrumentId>) -> Option<Order> {
        instruments.find_map(|id| {
            let planner = self.on(id).ok()?;
            planner.sell(worth.min(planner.value(planner.holding.balance).ok()?)).ok()
        })
    }
}
