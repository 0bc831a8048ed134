//! Picks from a journal what a ledger has rows for.

use golem_core::{Amount, Price, Timestamp, Untrusted};
use golem_facts::Fact;
use golem_portfolio::{Execution, Loan, Move, MoveKind, Portfolio, Posting, Receipt, TxHash, pair_value};

use crate::error::Error;
use crate::journal::{Journal, undone_transaction};

/// Something that moved tokens, or earned or cost some.
pub(super) enum Event {
    /// With the name of whoever sent it.
    Executed(Untrusted, Box<Execution>),
    /// With the time at which it was booked.
    Posted(Timestamp, Box<Posting>),
    Interest(Box<Interest>),
    Restated(Box<Restatement>),
}

/// What a loan has earned and cost since the event before.
pub(super) struct Interest {
    pub(super) time: Timestamp,
    /// By how much each balance grew.
    pub(super) growth: Loan,
    /// What the collateral's growth was worth as it accrued.
    pub(super) collateral_worth: Amount,
}

/// A range or collateral that the owner changed by hand, with no record of how.
pub(super) struct Restatement {
    pub(super) time: Timestamp,
    /// By how much the collateral changed, and what that was worth.
    pub(super) collateral: (Amount, Amount),
    /// What the range is now worth, if it changed. That is zero if it has gone.
    pub(super) range: Option<Amount>,
}

impl Event {
    fn hash(&self) -> Option<TxHash> {
        match self {
            Self::Executed(_, execution) => Some(execution.gas?.hash),
            Self::Posted(_, posting) => match **posting {
                Posting::Gas { payment, .. } => Some(payment.hash),
                _ => None,
            },
            Self::Interest(_) | Self::Restated(_) => None,
        }
    }
}

/// Every event that no reorg has undone, in the order that they were booked.
pub(super) fn read(journal: &Journal) -> Result<Vec<Event>, Error> {
    let mut fold = journal.beginning()?;
    let (mut events, mut before) = (Events(Vec::new()), fold.tracker.books().portfolio.clone());
    journal.advance(&mut fold, journal.store.head()?, |_, time, fact, tracker| {
        if matches!(fact, Fact::Order(_) | Fact::Posted(_)) {
            let after = &tracker.books().portfolio;
            events.see(time, fact, &before, after);
            before.clone_from(after);
        }
    })?;
    Ok(events.0)
}

struct Events(Vec<Event>);

impl Events {
    fn see(&mut self, time: Timestamp, fact: &Fact, before: &Portfolio, after: &Portfolio) {
        if let Some(undone) = undone_transaction(fact) {
            let place = self.0.iter().rposition(|event| event.hash() == Some(undone));
            place.into_iter().for_each(|place| drop(self.0.remove(place)));
        } else if let Some((update, execution)) = fact.execution() {
            if let Receipt::Move(moved) = &execution.receipt {
                let expected = without_interest(before.loan_in(moved.market()), moved);
                self.accrue(execution.time, expected, after.loan_in(moved.market()), moved.price);
            }
            self.0.push(Event::Executed(update.sender.clone(), Box::new(*execution)));
        } else if let Fact::Posted(posting) = fact {
            self.see_posting(time, posting, before, after);
        }
    }

    fn see_posting(&mut self, time: Timestamp, posting: &Posting, before: &Portfolio, after: &Portfolio) {
        match posting {
            Posting::Transfer { .. } | Posting::Gas { .. } | Posting::Liquidation { .. } => {
                self.0.push(Event::Posted(time, Box::new(posting.clone())));
            }
            Posting::Interest { loan, price, .. } => {
                self.accrue(time, before.loan_in(loan.market()), *loan, *price);
            }
            Posting::Restated { loan, .. } => {
                let market = loan.market();
                let collateral = loan.collateral - before.loan_in(market).collateral;
                let [old, new] = [before, after].map(|books| books.liquidity_in(market));
                let worth = new
                    .zip(after.holding(market.base).price)
                    .map_or(Amount::zero(market.quote), |(position, price)| {
                        pair_value(position.principal(price.to_f64()), price)
                    });
                let has_changed = old.map(|old| old.liquidity) != new.map(|new| new.liquidity);
                self.0.push(Event::Restated(Box::new(Restatement {
                    time,
                    collateral: (collateral, after.worth(collateral)),
                    range: has_changed.then_some(worth),
                })));
            }
            Posting::Marked { .. }
            | Posting::OpeningBalance(_)
            | Posting::GasReversed(_)
            | Posting::Hosting(_)
            | Posting::Inference(_)
            | Posting::PoolFees { .. } => {}
        }
    }

    /// Interest is booked at every tick, so a run of it within one year is one event.
    fn accrue(&mut self, time: Timestamp, old: Loan, new: Loan, price: Price) {
        if new == old {
            return;
        }
        let growth = Loan {
            collateral: new.collateral - old.collateral,
            lent: new.lent - old.lent,
            debt: new.debt - old.debt,
        };
        let nothing = Amount::zero(new.debt.token());
        let worth = price.value(growth.collateral.abs(), nothing.token()).unwrap_or(nothing);
        let collateral_worth = if growth.collateral.is_positive() { worth } else { -worth };
        match self.0.last_mut() {
            Some(Event::Interest(last))
                if last.growth.market() == growth.market() && year_of(last.time) == year_of(time) =>
            {
                last.time = last.time.max(time);
                last.growth.collateral += growth.collateral;
                last.growth.lent += growth.lent;
                last.growth.debt += growth.debt;
                last.collateral_worth += collateral_worth;
            }
            _ => self.0.push(Event::Interest(Box::new(Interest { time, growth, collateral_worth }))),
        }
    }
}

/// The calendar year, in UTC.
pub(super) fn year_of(time: Timestamp) -> Option<u16> {
    time.date().split('-').next()?.parse().ok()
}

/// The balances that a move would leave if nothing had accrued since they were last booked. They can be below zero.
fn without_interest(mut loan: Loan, moved: &Move) -> Loan {
    let [base, quote] = moved.tokens;
    match moved.kind {
        MoveKind::Provide | MoveKind::Withdraw | MoveKind::Collect => {}
        MoveKind::Supply => {
            loan.collateral += base;
            loan.lent += quote;
        }
        MoveKind::Redeem => {
            loan.collateral -= base;
            loan.lent -= quote;
        }
        MoveKind::Borrow => loan.debt += quote,
        MoveKind::Repay => loan.debt -= quote,
        MoveKind::Deleverage => {
            loan.collateral -= base;
            loan.debt -= quote;
        }
    }
    loan
}
