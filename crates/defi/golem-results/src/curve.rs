//! Equity over time, for a strategy and for buy-and-hold.

use golem_core::{Amount, MoneyError, Price, Span};
use golem_oracle::Tally;
use golem_portfolio::{Costs, Market, Side};
use golem_ta::Bar;
use serde::{Deserialize, Serialize};

/// The course of an account's equity.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Curve {
    /// The latest equity.
    pub equity: f64,
    peak: f64,
    /// The deepest fall from a peak so far, from 0 to 1.
    pub max_drawdown: f64,
    returns: Tally,
}

impl Curve {
    /// An account that starts with this capital.
    pub fn new(capital: Amount) -> Self {
        Self {
            equity: capital.to_f64(),
            peak: capital.to_f64(),
            max_drawdown: 0.0,
            returns: Tally::default(),
        }
    }

    /// An account that starts where this one stands.
    pub fn restarted(&self) -> Self {
        Self { peak: self.equity, max_drawdown: 0.0, returns: Tally::default(), ..*self }
    }

    /// Takes the equity at each close in turn.
    #[inline]
    pub fn push(&mut self, equity: f64) {
        // Hosting can take equity below zero, where a return has no meaning.
        self.returns.add(if self.equity > 0.0 { (equity / self.equity - 1.0).max(-1.0) } else { 0.0 });
        self.equity = equity;
        if equity > self.peak {
            self.peak = equity;
        } else if equity < self.peak * (1.0 - self.max_drawdown) {
            self.max_drawdown = self.drawdown();
        }
    }

    /// The present fall from the peak, from 0 to 1.
    pub fn drawdown(&self) -> f64 {
        (1.0 - self.equity / self.peak).min(1.0)
    }

    /// The yearly Sharpe ratio, for closes this far apart.
    pub fn sharpe(&self, interval: Span) -> f64 {
        self.returns.sharpe() * Span::YEAR.over(interval).sqrt()
    }
}

/// Buy-and-hold, on the strategy's terms: it decides at the first close, and pays for its one trade.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BuyAndHold {
    market: Market,
    costs: Costs,
    cash: Amount,
    held: Amount,
    /// The same two as floats, since they are read at every close and change at one.
    floats: [f64; 2],
    bars: u64,
    /// Its equity.
    pub curve: Curve,
}

impl BuyAndHold {
    /// An account that has not bought yet.
    pub fn new(market: Market, capital: Amount, costs: Costs) -> Self {
        let (held, floats) = (Amount::zero(market.base), [capital.to_f64(), 0.0]);
        Self { market, costs, cash: capital, held, floats, bars: 0, curve: Curve::new(capital) }
    }

    /// Takes each bar in turn.
    #[inline]
    pub fn push(&mut self, bar: &Bar) {
        self.bars += 1;
        if self.bars == 2 {
            self.buy(bar.open);
        }
        let [cash, held] = self.floats;
        self.curve.push(cash + held * bar.close.to_f64());
    }

    fn buy(&mut self, price: Price) {
        if let Ok(fill) = self.costs.fill(self.market, Side::Buy, self.cash - self.costs.gas, price) {
            self.cash -= fill.paid + fill.gas;
            self.held = fill.received;
            self.floats = [self.cash, self.held].map(Amount::to_f64);
        }
    }

    /// What it is worth at this price, if there has been one.
    pub(crate) fn equity(&self, price: Option<Price>) -> Result<Amount, MoneyError> {
        price.map_or(Ok(self.cash), |price| Ok(self.cash + price.value(self.held, self.market.quote)?))
    }
}
