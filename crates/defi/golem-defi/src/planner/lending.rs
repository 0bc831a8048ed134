//! Lending, borrowing, and finding the means to repay.

use golem_core::{Amount, Share};

use super::{Goal, NOTHING_TO_DO, Planned, Planner};
use crate::{Books, MoveKind};

/// Taking part of a pledge back to sell it never leaves health under this. PolicyCage allows a little less.
const LEAST_HEALTH: f64 = 1.06;

impl Planner<'_> {
    pub(super) fn lend(&self, share: f64) -> Planned {
        let Books { cash, lent, .. } = *self.books;
        let wanted = (cash + lent).share(Share::nearest(share));
        let (kind, size) = match wanted > lent {
            true => (MoveKind::Supply, (wanted - lent).min(self.spendable())),
            false => (MoveKind::Redeem, lent - wanted),
        };
        if size <= self.strategy.costs.gas && size != lent {
            return Err("the amount is worth no more than its gas");
        }
        Ok(self.moving(kind, [self.no_base(), size]))
    }

    /// The most that it may owe, with this much pledged.
    fn safe_debt(&self, pledged: Amount) -> Amount {
        let lending = &self.strategy.lending;
        self.quote(lending.capacity(pledged.to_f64(), self.price.to_f64()) / lending.target_health)
    }

    pub(super) fn owe(&self, share: f64) -> Planned {
        let (Books { held, lent, pledged, debt, .. }, [_, equity]) =
            (*self.books, self.exposure_and_equity()?);
        let (wanted, gas) = (self.quote(equity.to_f64() * share), self.strategy.costs.gas);
        if wanted < debt || share == 0.0 {
            return match debt - wanted {
                over if over > gas || (share == 0.0 && over.is_positive()) => {
                    Ok(self.repay(over)?.then(Goal::Owe(share)))
                }
                _ if share == 0.0 && pledged.is_positive() => {
                    Ok(self.moving(MoveKind::Redeem, [pledged, self.quote(0.0)]))
                }
                _ => Err(NOTHING_TO_DO),
            };
        }
        let more = wanted.min(self.safe_debt(pledged + held)) - debt;
        if more <= gas + gas {
            return Err("it holds too few base tokens to pledge for that loan");
        }
        let needed =
            (debt + more).to_f64() / self.safe_debt(pledged + held).to_f64() * (pledged + held).to_f64();
        let pledge = (Amount::nearest(needed, held.token()) - pledged).min(held);
        Ok(match () {
            // A lender would count what is lent as a pledge too, and it earns less than a loan costs.
            () if lent.is_positive() => {
                self.moving(MoveKind::Redeem, [self.no_base(), lent]).adding().then(Goal::Owe(share))
            }
            () if pledge > pledged.scale(1, 1_000) => {
                self.moving(MoveKind::Supply, [pledge, self.quote(0.0)]).then(Goal::Owe(share))
            }
            () => self.moving(MoveKind::Borrow, [self.no_base(), more]),
        })
    }

    pub(super) fn heal(&self) -> Planned {
        let over = self.books.debt - self.safe_debt(self.books.pledged);
        if over <= self.books.debt.scale(1, 200) {
            return Err(NOTHING_TO_DO);
        }
        Ok(self.repay(over)?.then(Goal::Heal))
    }

    pub(super) fn unwind(&self) -> Planned {
        let Books { position, lent, pledged, debt, .. } = *self.books;
        let order = match () {
            () if position.is_some() => self.take_out(MoveKind::Withdraw)?,
            () if debt.is_positive() => self.repay(debt)?,
            // Apart, since a lender that has run out of one token can still pay the other.
            () if pledged.is_positive() => self.moving(MoveKind::Redeem, [pledged, self.quote(0.0)]),
            () if lent.is_positive() => self.moving(MoveKind::Redeem, [self.no_base(), lent]),
            () => return Err(NOTHING_TO_DO),
        };
        Ok(order.then(Goal::Unwind))
    }

    /// The next step toward having this worth more of base tokens in the wallet, when the rest are pledged.
    pub(super) fn release(&self, wanted: Amount) -> Planned {
        let Books { pledged, debt, .. } = *self.books;
        let tokens =
            Amount::nearest(wanted.to_f64() / self.price.to_f64() * 1.001, pledged.token()).min(pledged);
        match debt - self.safe_debt(pledged - tokens) {
            over if over > debt.scale(1, 200) => self.repay(over),
            _ => Ok(self.moving(MoveKind::Redeem, [tokens, self.quote(0.0)])),
        }
    }

    /// The next step toward repaying this much: from cash, from the pool, from other tokens, from the pledge,
    /// and last from the refuge, which a grant treats as a purchase and may hold up.
    fn repay(&self, wanted: Amount) -> Planned {
        let (Books { cash, held, lent, pledged, debt, position, .. }, gas) =
            (*self.books, self.strategy.costs.gas);
        // Enough over for the swap's costs and a worse price, so that one sale will do.
        let to_raise = (wanted - cash).scale(103, 100) + gas.scale(4, 1) + self.quote(0.01);
        if cash >= wanted || cash > wanted.scale(1, 20) + gas {
            // A debt grows while the order is on its way, and the lender takes no more than is owed.
            let most = if wanted >= debt { debt.scale(1_001, 1_000) + self.quote(0.01) } else { wanted };
            return Ok(self.moving(MoveKind::Repay, [self.no_base(), most.min(cash)]));
        } else if lent.is_positive() {
            return Ok(self.moving(MoveKind::Redeem, [self.no_base(), lent]));
        } else if position.is_some() {
            return self.take_out(MoveKind::Withdraw);
        } else if let Ok(order) = self.sell(to_raise.min(self.value(held)?)) {
            return Ok(order);
        } else if let Some(order) = self.sell_any(to_raise, |stake| self.is_sure(stake)) {
            return Ok(order);
        }
        let (price, lending) = (self.price.to_f64(), &self.strategy.lending);
        let health = lending.health(self.books, price);
        let spare = pledged.to_f64() * (1.0 - LEAST_HEALTH.max((1.0 + health.min(1.6)) / 2.0) / health);
        let tokens = Amount::nearest(spare.min(to_raise.to_f64() / price), pledged.token());
        match () {
            () if self.value(tokens)? > gas + gas => {
                Ok(self.moving(MoveKind::Redeem, [tokens, self.quote(0.0)]))
            }
            () if cash > gas => Ok(self.moving(MoveKind::Repay, [self.no_base(), cash.min(debt)])),
            () => self
                .sell_any(to_raise, |_| true)
                .ok_or("nothing is left to repay with, and the lender would not let the pledge go"),
        }
    }
}
