//! Changes to the books that come from the world, and not from an order in flight.

use golem_core::{Amount, Price, Timestamp, Untrusted};
use serde::{Deserialize, Serialize};

use super::Trading;
use crate::{Books, Position, Receipt};

/// Something that a host has seen happen to the Golem's tokens. None may overdraw the books.
#[derive(Clone, Debug)]
pub enum Adjustment {
    /// Tokens came in from outside, or went out if it is below zero. That is no profit or loss.
    Transfer(Amount),
    /// Gas was paid in ether, and was worth this much of the quote token. Below zero, it is taken back.
    Gas(Amount),
    /// An order by the rule of this name has turned out not to have happened. A move needs the books from before it.
    Undo(Untrusted, Receipt, Option<Box<Books>>),
    /// An order that was no longer in flight has filled.
    Redo(Untrusted, Receipt),
    /// What a chain holds for it: in the pool, and pledged, lent and owed. Until the next bar, orders are planned at this price.
    Positions(Option<Position>, [Amount; 3], Price),
}

/// Under this share of the capital, what is left is dust, and says nothing of how the Golem is doing.
const DUST: f64 = 1e-6;

/// How things stood just after the last deposit or withdrawal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Rebase {
    /// What equity would have been with none.
    earned: f64,
    /// What it was.
    actual: f64,
    /// What a later change of one in the second does to the first.
    weight: f64,
}

impl Rebase {
    pub(super) fn index(self, actual: f64) -> f64 {
        self.earned + (actual - self.actual) * self.weight
    }
}

impl Trading {
    /// The return of money that was there from the start, if any has since come or gone.
    pub fn time_weighted_return(&self) -> Option<f64> {
        self.rebased.map(|_| self.equity() / self.strategy.capital.to_f64() - 1.0)
    }

    fn rebase(&mut self, earned: f64) {
        let working = self.trading_equity();
        let weight =
            if working > DUST * self.strategy.capital.to_f64() { earned.max(0.0) / working } else { 0.0 };
        self.rebased = Some(Rebase { earned, actual: working - self.marks.apart, weight });
    }

    /// What an amount of any of its tokens is worth at the last close. With no price yet, base tokens count as nothing.
    pub fn worth(&self, amount: Amount) -> Amount {
        let quote = self.strategy.market.quote;
        if amount.token() == quote {
            return amount;
        }
        let size = Amount::from_units(amount.units().abs(), amount.token());
        let price =
            self.books.stake(amount.token()).map_or(self.bar.map(|bar| bar.close), |stake| stake.price);
        let worth = price.and_then(|price| price.value(size, quote).ok());
        Amount::from_units(worth.map_or(0, Amount::units) * amount.units().signum(), quote)
    }

    pub(super) fn book(&mut self, adjustment: Adjustment, now: Timestamp) {
        match adjustment {
            Adjustment::Transfer(amount) => {
                let earned = self.equity();
                self.books.deposits += self.worth(amount);
                *self.books.balance(amount.token()) += amount;
                self.remark();
                self.rebase(earned);
            }
            Adjustment::Gas(cost) => {
                self.books.gas += cost;
                self.books.ether_gas += cost;
            }
            Adjustment::Positions(position, loans, price) => self.restate(position, loans, price),
            Adjustment::Undo(rule, Receipt::Move(moved), before) => {
                self.books.strike_move(&moved, before.as_deref().unwrap_or(&self.books.clone()));
                self.set_wait(&rule, None);
            }
            Adjustment::Undo(rule, Receipt::Fill(fill), _) => {
                self.books.strike(&fill);
                self.set_wait(&rule, None);
            }
            Adjustment::Redo(rule, receipt) => {
                self.books.settle(&receipt);
                self.set_wait(&rule, Some(now));
            }
        }
        self.remark();
    }

    /// What the owner has put in or taken out by hand is no profit or loss.
    fn restate(&mut self, position: Option<Position>, loans: [Amount; 3], price: Price) {
        self.latest = Some(price);
        if self.books.could_become(position, loans, price) {
            self.books.position.iter_mut().zip(position).for_each(|(known, real)| known.owed = real.owed);
            return self.books.restate_loans(loans, price);
        }
        let (earned, before) = (self.equity(), self.trading_equity());
        ([self.books.pledged, self.books.lent, self.books.debt], self.books.position) = (loans, position);
        self.remark();
        let (change, quote) = (self.trading_equity() - before, self.strategy.market.quote);
        self.books.deposits += Amount::nearest(change, quote) - Amount::nearest(-change, quote);
        self.rebase(earned);
    }

    fn set_wait(&mut self, name: &Untrusted, since: Option<Timestamp>) {
        if let Some(rule) = self.strategy.rules.iter().position(|rule| rule.name == *name) {
            self.real.last_order[rule] = since;
        }
    }
}
