//! A make-believe position that pays the same costs, and fills as late, as the real one.
//!
//! It keeps shares of equity and no amounts, and is always as large as the real account. So a rule that
//! has lost nearly everything in the shadow can still show an edge that begins later.

use golem_core::Timestamp;
use golem_safety::Limits;
use serde::{Deserialize, Serialize};

use super::sizing::Intent;
use super::{Holder, Trading};

/// See the module's documentation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shadow {
    holder: Holder,
    /// The share of equity to buy at the next open, or below zero to sell.
    pending: f64,
}

impl Shadow {
    pub(super) fn new(rules: usize) -> Self {
        Self { holder: Holder { position: 0.0, drawdown: 0.0, last_order: vec![None; rules] }, pending: 0.0 }
    }

    pub(super) fn holder(&self) -> &Holder {
        &self.holder
    }

    pub(super) fn order(
        &mut self,
        trading: &Trading,
        rule: Option<usize>,
        intent: Intent,
        now: Timestamp,
        limits: &Limits,
    ) {
        let (equity, position) = (trading.trading_equity(), self.holder.position);
        let largest = limits.max_order.map_or(1.0, |most| most.to_f64() / equity);
        let room = (limits.max_position.unwrap_or(1.0) - position).min(largest).max(0.0);
        let trade = match intent {
            Intent::Raise(share) => (share - position).min(room),
            Intent::Buy(amount) => (amount / equity).min(room),
            Intent::Lower(share) => share - position,
            Intent::Sell(amount) => -(amount / equity).min(position),
        };
        if trade.abs() * equity > trading.strategy.costs.gas.to_f64() {
            self.pending = trade;
        }
        // Even with nothing to spend, so that a spent rule does not hide those below it on every tick.
        rule.into_iter().for_each(|rule| self.holder.last_order[rule] = Some(now));
    }

    pub(super) fn advance(&mut self, trading: &Trading) -> f64 {
        let trade = std::mem::take(&mut self.pending);
        let (mut held, mut cash) = (self.holder.position, 1.0 - self.holder.position);
        let Some(bar) = trading.bar.filter(|_| held > 0.0 || trade != 0.0) else {
            return 0.0;
        };
        // Holdings are counted at the last close, where equity was 1.
        if trade != 0.0 {
            let costs = trading.strategy.costs;
            let (kept, slippage) = (costs.fee.rest().to_f64(), costs.slippage.to_f64());
            let open = bar.open.to_f64() / trading.previous_close;
            held += if trade > 0.0 { trade * kept / (open * (1.0 + slippage)) } else { trade };
            cash -= if trade > 0.0 { trade } else { trade * kept * open * (1.0 - slippage) };
            cash -= (costs.gas.to_f64() / trading.trading_equity()).min(1.0);
        }
        let worth = held * trading.close / trading.previous_close;
        let equity = (cash + worth).max(1e-9);
        self.holder.position = (worth / equity).clamp(0.0, 1.0);
        self.holder.drawdown = (1.0 - (1.0 - self.holder.drawdown) * equity).max(0.0);
        equity - 1.0
    }
}
