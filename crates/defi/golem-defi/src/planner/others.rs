//! Trades in the other markets, and into the refuge and out of it.

use golem_core::{Amount, Share};
use golem_safety::{Assessment, Risk};

use super::{Goal, NOTHING_TO_DO, Planned, Planner};
use crate::{MoveKind, Order, Side, Stake};

impl Planner<'_> {
    fn worth_of(&self, stake: &Stake) -> Amount {
        stake.worth(stake.held, self.strategy.market.quote)
    }

    pub(super) fn deal(&self, at: usize, goal: Goal) -> Planned {
        let stake = self.books.stakes().nth(at).expect("a rule names one of its strategy's markets");
        let (has, [_, equity], token) =
            (self.worth_of(stake), self.exposure_and_equity()?, stake.held.token());
        let wanted = match goal {
            Goal::Hold(_, share) => equity.share(Share::nearest(share)),
            Goal::Trade(_, change) => has + self.quote(change) - self.quote(-change).min(has),
            _ => unreachable!("it is one of the two"),
        };
        match self.recall_for(wanted - has) {
            _ if wanted <= has => self.swap(token, Side::Sell, has - wanted, None),
            Some(order) => Ok(order.then(goal)),
            None => self.buy_of(token, wanted - has),
        }
    }

    /// A sale of up to this worth, from the last of the other tokens that `may` be sold and is worth selling.
    pub(super) fn sell_any(&self, worth: Amount, may: impl Fn(&Stake) -> bool) -> Option<Order> {
        let sale = |stake: &Stake| {
            self.swap(stake.held.token(), Side::Sell, worth.min(self.worth_of(stake)), None).ok()
        };
        self.books.others.iter().rev().flatten().filter(|stake| may(stake)).find_map(sale)
    }

    /// Whether a sale of it is an exit, and is likely to fill.
    pub(super) fn is_sure(&self, stake: &Stake) -> bool {
        !stake.is_refuge && !self.books.is_doubtful(stake.held.token())
    }

    /// Sells from the last market first, since the first is the owner's main one.
    pub(super) fn trim(&self, share: f64) -> Planned {
        let ([risk, equity], [exposure, _]) = (self.risk_and_equity()?, self.exposure_and_equity()?);
        let excess = risk - equity.share(Share::nearest(share));
        if share > 0.0 && excess <= equity.scale(1, 1_000) {
            return Err(NOTHING_TO_DO);
        }
        let other = |may: &dyn Fn(&Stake) -> bool| {
            self.sell_any(excess, may).map(|order| order.then(Goal::Trim(share)))
        };
        let main =
            || self.lower(if excess >= exposure { Goal::Lower(0.0) } else { Goal::Sell(excess.to_f64()) });
        other(&|stake| self.is_sure(stake))
            .map_or_else(|| main().or_else(|cause| other(&|stake| !stake.is_refuge).ok_or(cause)), Ok)
    }

    pub(super) fn shelter(&self, share: f64) -> Planned {
        let stake =
            self.books.stakes().find(|stake| stake.is_refuge).expect("a strategy that shelters has a refuge");
        let (has, token, lent) = (self.worth_of(stake), stake.held.token(), self.books.lent);
        let wanted = (self.books.cash + lent + has).share(Share::nearest(share));
        let order = match () {
            () if wanted <= has => self.swap(token, Side::Sell, has - wanted, None)?,
            () if wanted - has > self.spendable() && lent.is_positive() => {
                return Ok(self.moving(MoveKind::Redeem, [self.no_base(), lent]).then(Goal::Shelter(share)));
            }
            () => self.swap(token, Side::Buy, (wanted - has).min(self.spendable()), None)?,
        };
        // Either token may be the one that is failing, so no limit or pause stands in the way of either direction.
        Ok(Order {
            assessment: Assessment { risk: Risk::Reduces, size: self.quote(0.0), exposure_after: 0.0 },
            ..order
        })
    }
}
