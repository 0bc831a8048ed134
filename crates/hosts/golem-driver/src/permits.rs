//! The permits that an executor holds.

use golem_defi::Order;
use golem_portfolio::OrderId;
use golem_safety::Permit;

use crate::trading_core::TradingCore;

/// One permit pays for one simulated fill or one attempt at a transaction. Where an open order needs another, after a restart or to
/// replace a transaction, only the engine can give it, and it may refuse.
#[derive(Debug, Default)]
pub struct Permits(Vec<(OrderId, Permit<Order>)>);

impl Permits {
    /// Keeps a new permit.
    pub fn insert(&mut self, id: OrderId, permit: Permit<Order>) {
        self.0.push((id, permit));
    }

    /// The permit for an open order, to be redeemed. Those of orders that have ended are
    /// dropped.
    pub fn take(&mut self, id: OrderId, core: &TradingCore) -> Option<Permit<Order>> {
        self.0.retain(|(held, _)| core.orders().get(*held).is_some());
        match self.0.iter().position(|(held, _)| *held == id) {
            Some(place) => Some(self.0.swap_remove(place).1),
            None => core.renew_permit(id),
        }
    }
}
