//! The exits that are in force, as an owner is shown them, and how near the price is to one.

use golem_core::{Timestamp, Token};
use golem_portfolio::{InstrumentId, IntrabarPrices};
use golem_safety::Limit;
use serde::{Deserialize, Serialize};

use super::Trading;
use crate::expr::Inputs;
use crate::strategy::{PRICE_EXITS, Rule};

/// An exit that rests on an open position.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RestingExit {
    /// The token that it would sell.
    pub asset: Token,
    /// Which exit it is. It prints as its key in a strategy.
    pub kind: Limit,
    /// The price at which it sells, unless it goes by time.
    pub price: Option<f64>,
    /// The time at which it sells, if it goes by time.
    pub time: Option<Timestamp>,
    /// Whether it has been set off, and its sale is not yet done.
    pub is_triggered: bool,
}

impl Trading {
    /// The exits of every open position.
    pub fn resting_exits(&self) -> Vec<RestingExit> {
        let mut exits = Vec::new();
        for ((trade, terms), instrument) in
            self.trades.iter().zip(&self.exit_terms).zip(&self.strategy.instruments)
        {
            let Some(trade) = trade else { continue };
            let exit = |kind, price, time| {
                let is_triggered = trade.fired == Some(kind);
                RestingExit { asset: instrument.base(), kind, price, time, is_triggered }
            };
            let levels = PRICE_EXITS.into_iter().zip(trade.levels(terms));
            exits.extend(levels.filter_map(|(kind, price)| Some(exit(kind, Some(price?), None))));
            exits.extend(trade.deadline(terms).map(|time| exit(Limit::After, None, Some(time))));
        }
        exits
    }

    /// A rule that would sell if the bar closed at these prices, in a market that has fallen by at least `fall` since the last
    /// close. Windows are as of that close.
    pub fn rule_that_would_sell(&self, prices: &IntrabarPrices, fall: f64) -> Option<&Rule> {
        let valuation = self.account.valuation();
        let equity = self.equity_at(|id| Some(prices.of(id)?.high.to_f64()));
        (0..self.strategy.instruments.len()).map(InstrumentId).find_map(|market| {
            let price = prices.of(market)?.high.to_f64();
            let has_fallen = valuation.worth(market) > 0.0 && price <= valuation.price(market) * (1.0 - fall);
            let inputs = Inputs {
                market,
                price,
                shadow_position: None,
                valuation: Some(valuation),
                drawdown: (1.0 - equity / self.peak).max(0.0),
                terms: self.terms.values(),
                measures: &self.real.measures,
            };
            // A rule that waits between its orders hides none below it.
            let decides = |rule: &&Rule| {
                let holds = rule.when.as_ref().is_none_or(|when| when.value(&inputs) == 1.0);
                rule.instrument == market && holds && (rule.every.is_none() || rule.only_reduces())
            };
            let first = has_fallen.then(|| self.strategy.rules.iter().find(decides))??;
            (first.only_reduces() && first.verb.only_trades()).then_some(first)
        })
    }

    /// The share by which prices would have to move from these to reach the nearest exit, or to take equity down to
    /// `loss_floor`. It is zero or less once either source of a price is there.
    pub fn distance_to_exit(&self, prices: &IntrabarPrices, loss_floor: Option<f64>) -> Option<f64> {
        let to_levels = self.resting_exits().into_iter().filter_map(|exit| {
            let (level, bounds) = (exit.price?, prices.of(self.portfolio().id_of(exit.asset))?);
            Some(match exit.kind {
                Limit::TakeProfit => level / bounds.high.to_f64() - 1.0,
                _ => 1.0 - level / bounds.low.to_f64(),
            })
        });
        let to_floor = loss_floor.and_then(|floor| {
            const STEP: f64 = 0.01;
            let equity_after = |fall: f64| {
                self.equity_at(|id: InstrumentId| Some(prices.of(id)?.low.to_f64() * (1.0 - fall)))
            };
            let (equity, lost) = (equity_after(0.0), equity_after(0.0) - equity_after(STEP));
            (lost > 0.0).then(|| STEP * (equity - floor) / lost)
        });
        to_levels.chain(to_floor).reduce(f64::min)
    }
}
