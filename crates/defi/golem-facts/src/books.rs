//! The fold of facts that every other fold starts from.

use golem_core::{Amount, Timestamp};
use golem_portfolio::{Instrument, OrderBook, OrderEvent, Portfolio};
use serde::{Deserialize, Serialize};

use crate::fact::{Fact, OrderUpdate};

/// The portfolio and the orders that a line's facts add up to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Books {
    /// What it holds, owes and has paid.
    pub portfolio: Portfolio,
    /// Its open orders.
    pub orders: OrderBook,
}

impl Books {
    /// The books before any fact.
    pub fn new(capital: Amount, instruments: &[Instrument]) -> Self {
        Self { portfolio: Portfolio::new(capital, instruments), orders: OrderBook::default() }
    }

    /// Takes the next fact.
    #[inline]
    pub fn apply(&mut self, time: Timestamp, fact: &Fact) {
        match fact {
            Fact::Market(candles) => self.portfolio.mark_to_market(candles, time),
            Fact::Order(update) => self.update_order(time, update),
            Fact::Posted(posting) => self.portfolio.post(posting),
            Fact::Epoch(_)
            | Fact::Strategy(_)
            | Fact::Decided(_)
            | Fact::Graded(_)
            | Fact::Life(_)
            | Fact::Mind(_)
            | Fact::Note(_) => {}
        }
    }

    fn update_order(&mut self, time: Timestamp, OrderUpdate { id, event, .. }: &OrderUpdate) {
        // The only illegal events that are ever recorded are a chain's own. They leave the order's state as it is, and
        // the tokens that they moved are still booked.
        let _ = self.orders.apply(*id, event, time);
        match event {
            OrderEvent::Filled(execution) => self.portfolio.execute(execution),
            OrderEvent::Reorged(execution, before) => self.portfolio.reverse(execution, before),
            OrderEvent::Approved(_)
            | OrderEvent::Rested(_)
            | OrderEvent::Held(_)
            | OrderEvent::Requeued
            | OrderEvent::Sent(_)
            | OrderEvent::Failed(_) => {}
        }
    }
}
