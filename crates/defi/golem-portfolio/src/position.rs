//! A position in one instrument, kept by the average cost method.

use golem_core::{Amount, Timestamp};
use golem_safety::Risk;
use serde::{Deserialize, Serialize};

use crate::instrument::Market;

/// How much of an instrument is held, what it cost, and what has been made on the part that is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// Base tokens, in the wallet or posted as collateral. Below zero for a short.
    pub quantity: Amount,
    /// What they cost at their fill prices, before fees. It has the sign of `quantity`.
    pub cost: Amount,
    /// The close after which it last went from nothing to something, or changed sides.
    pub opened: Option<Timestamp>,
    /// The profit on all that has been closed, less all swap fees. Gas is counted apart.
    pub realised: Amount,
}

impl Position {
    /// No position, and no history.
    pub fn flat(market: Market) -> Self {
        let nothing = Amount::zero(market.quote);
        Self { quantity: Amount::zero(market.base), cost: nothing, opened: None, realised: nothing }
    }

    /// Whether nothing is held or owed.
    pub fn is_flat(&self) -> bool {
        self.quantity.units() == 0
    }

    /// The mean fill price of what is open.
    pub fn entry_price(&self) -> Option<f64> {
        (!self.is_flat()).then(|| self.cost.to_f64() / self.quantity.to_f64())
    }

    /// What a trade of `change` base tokens would do to the risk. A sale is no reduction if it opens a short.
    pub fn risk_of(&self, change: Amount) -> Risk {
        if self.is_flat() {
            Risk::Opens
        } else if !self.is_opposed_by(change) {
            Risk::Adds
        } else if change.abs() <= self.quantity.abs() {
            Risk::Reduces
        } else {
            Risk::Opens
        }
    }

    /// Books a trade of `change` base tokens for `value` quote tokens. Both are below zero for a sale.
    pub fn trade(&mut self, mut change: Amount, mut value: Amount, time: Option<Timestamp>) {
        if self.is_opposed_by(change) {
            let closed = change.abs().min(self.quantity.abs());
            let closed_cost = self.cost.prorate(closed, self.quantity);
            let closing_value = value.prorate(closed, change);
            let closing_change = change.prorate(closed, change);
            self.realised -= closing_value + closed_cost;
            self.cost -= closed_cost;
            self.quantity += closing_change;
            change -= closing_change;
            value -= closing_value;
        }
        if self.is_flat() {
            self.opened = time.filter(|_| change.units() != 0);
        }
        self.quantity += change;
        self.cost += value;
    }

    /// Takes tokens out at what they cost. A withdrawal by the owner is neither a profit nor a loss.
    pub(crate) fn withdraw(&mut self, tokens: Amount, time: Option<Timestamp>) {
        let cost = if self.is_flat() { self.cost } else { self.cost.prorate(tokens, self.quantity) };
        self.trade(-tokens, -cost, time);
    }

    fn is_opposed_by(&self, change: Amount) -> bool {
        self.quantity.units().signum() * change.units().signum() < 0
    }
}
