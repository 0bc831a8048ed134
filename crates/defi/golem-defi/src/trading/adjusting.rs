//! Changes to the books that come from the world, and not from an order in flight.

use golem_core::{Amount, Timestamp, Untrusted};

use super::Trading;
use crate::Fill;

/// Something that a host has seen happen to the Golem's tokens. None may overdraw the books.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Adjustment {
    /// Tokens came in from outside, or went out if it is below zero. That is no profit or loss.
    Transfer(Amount),
    /// Gas was paid in ether, and was worth this much of the quote token. Below zero, it is taken back.
    Gas(Amount),
    /// A fill, by the rule of this name, has turned out not to have happened.
    Undo(Untrusted, Fill),
    /// An order that was no longer in flight has filled.
    Redo(Untrusted, Fill),
}

impl Trading {
    /// What an amount of either token is worth at the last close. With no price yet, base tokens count as nothing.
    pub fn worth(&self, amount: Amount) -> Amount {
        let quote = self.strategy.market.quote;
        if amount.token() == quote {
            return amount;
        }
        let size = Amount::from_units(amount.units().abs(), amount.token());
        let worth = self.bar.and_then(|bar| bar.close.value(size, quote).ok());
        Amount::from_units(worth.map_or(0, Amount::units) * amount.units().signum(), quote)
    }

    pub(super) fn book(&mut self, adjustment: Adjustment, now: Timestamp) {
        match adjustment {
            Adjustment::Transfer(amount) => {
                let earned = self.earned_equity();
                self.books.deposits += self.worth(amount);
                *self.books.balance(amount.token()) += amount;
                self.remark();
                self.rebased = Some((earned, self.trading_equity()));
            }
            Adjustment::Gas(cost) => {
                self.books.gas += cost;
                self.books.ether_gas += cost;
            }
            Adjustment::Undo(rule, fill) => {
                self.books.strike(&fill);
                self.set_wait(&rule, None);
            }
            Adjustment::Redo(rule, fill) => {
                self.books.record(&fill);
                self.set_wait(&rule, Some(now));
            }
        }
        self.remark();
    }

    fn set_wait(&mut self, name: &Untrusted, since: Option<Timestamp>) {
        if let Some(rule) = self.strategy.rules.iter().position(|rule| rule.name == *name) {
            self.real.last_order[rule] = since;
        }
    }
}
