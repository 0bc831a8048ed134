//! A portfolio as floats. Rules and limits read these on every tick, and the books change on few.

use golem_core::Price;
use serde::{Deserialize, Serialize};

use super::Portfolio;
use crate::instrument::InstrumentId;

/// Under this share of the capital, what is left is dust, and says nothing of how the Golem is doing.
const DUST: f64 = 1e-6;
/// So is less than one quote token, up to this share. Beside a few cents, one transaction's gas would be a drawdown.
const SMALL_CHANGE: f64 = 1e-3;

/// Turns actual equity into what it would be had nothing been deposited or withdrawn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Rebase {
    /// Equity without transfers, as of the last one.
    earned: f64,
    /// Actual equity just after that transfer.
    actual: f64,
    /// What a later change of one in actual equity does to `earned`.
    weight: f64,
}

impl Rebase {
    /// For a portfolio that has just booked a transfer, and whose equity without transfers was `earned`.
    pub(super) fn new(earned: f64, portfolio: &Portfolio) -> Self {
        let after = Valuation::of(portfolio);
        let working = after.trading_equity();
        let capital = portfolio.capital.to_f64();
        let dust = (DUST * capital).max((SMALL_CHANGE * capital).min(1.0));
        let weight = if working > dust { earned.max(0.0) / working } else { 0.0 };
        Self { earned, actual: working - after.outside_costs, weight }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Mark {
    /// Base tokens, wherever they are.
    quantity: f64,
    /// NaN until the instrument has had a price.
    price: f64,
    is_refuge: bool,
}

impl Mark {
    #[inline]
    fn worth(&self) -> f64 {
        // `max` turns an unknown price into zero.
        self.quantity * self.price.max(0.0)
    }
}

/// What a portfolio and each of its holdings are worth, in whole quote tokens. It is a cache: whoever changes the
/// portfolio must refresh it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Valuation {
    /// By [`InstrumentId`].
    marks: Vec<Mark>,
    /// Quote tokens wherever they are, less debt.
    quote: f64,
    at_risk: f64,
    in_refuge: f64,
    outside_costs: f64,
    rebase: Option<Rebase>,
}

impl Valuation {
    /// Values a portfolio at its latest prices.
    pub fn of(portfolio: &Portfolio) -> Self {
        let marks = portfolio.holdings.iter().map(|holding| Mark {
            quantity: holding.position.quantity.to_f64(),
            price: holding.price.map_or(f64::NAN, Price::to_f64),
            is_refuge: holding.instrument.is_refuge,
        });
        let mut valuation = Self {
            marks: marks.collect(),
            quote: 0.0,
            at_risk: 0.0,
            in_refuge: 0.0,
            outside_costs: 0.0,
            rebase: None,
        };
        valuation.refresh(portfolio, None);
        valuation
    }

    /// Follows new prices. Only a pool's tokens change with them.
    #[inline]
    pub fn reprice(&mut self, portfolio: &Portfolio) {
        for (mark, holding) in self.marks.iter_mut().zip(&portfolio.holdings) {
            mark.price = holding.price.map_or(f64::NAN, Price::to_f64);
        }
        if portfolio.liquidity.is_empty() { self.add_up() } else { self.refresh(portfolio, None) }
    }

    /// Follows any change to the books and the prices.
    pub fn recount(&mut self, portfolio: &Portfolio) {
        for (mark, holding) in self.marks.iter_mut().zip(&portfolio.holdings) {
            mark.quantity = holding.position.quantity.to_f64();
            mark.price = holding.price.map_or(f64::NAN, Price::to_f64);
        }
        self.refresh(portfolio, None);
    }

    /// Follows a change to the books, in which at most this instrument's tokens have moved.
    pub fn refresh(&mut self, portfolio: &Portfolio, changed: Option<InstrumentId>) {
        if let Some(id) = changed {
            self.marks[id.0].quantity = portfolio.holdings[id.0].position.quantity.to_f64();
        }
        let mut quote = portfolio.loans.iter().fold(portfolio.cash, |sum, loan| sum + loan.lent - loan.debt);
        for position in &portfolio.liquidity {
            let id = portfolio.id_of(position.market().base);
            let mark = &mut self.marks[id.0];
            let [pooled_base, pooled_quote] = position.tokens(mark.price.max(0.0));
            mark.quantity = (portfolio.holdings[id.0].position.quantity + pooled_base).to_f64();
            quote += pooled_quote;
        }
        self.quote = quote.to_f64();
        self.outside_costs = portfolio.costs.outside_cash().to_f64();
        self.rebase = portfolio.rebase;
        self.add_up();
    }

    #[inline]
    fn add_up(&mut self) {
        (self.at_risk, self.in_refuge) = (0.0, 0.0);
        for mark in &self.marks {
            *if mark.is_refuge { &mut self.in_refuge } else { &mut self.at_risk } += mark.worth();
        }
    }

    /// An instrument's latest price, or NaN if it has had none.
    #[inline]
    pub fn price(&self, instrument: InstrumentId) -> f64 {
        self.marks[instrument.0].price
    }

    /// What an instrument's base tokens are worth.
    #[inline]
    pub fn worth(&self, instrument: InstrumentId) -> f64 {
        self.marks[instrument.0].worth()
    }

    /// What the base tokens of all instruments but the refuge are worth.
    pub fn at_risk(&self) -> f64 {
        self.at_risk
    }

    /// What is in the refuge.
    pub fn in_refuge(&self) -> f64 {
        self.in_refuge
    }

    /// What the rules have to work with. Hosting, models and real gas are paid from elsewhere.
    #[inline]
    pub fn trading_equity(&self) -> f64 {
        self.quote + self.at_risk + self.in_refuge
    }

    /// Equity net of every cost, with deposits and withdrawals taken out, so that neither is a gain or a loss.
    #[inline]
    pub fn equity(&self) -> f64 {
        let actual = self.trading_equity() - self.outside_costs;
        self.rebase.map_or(actual, |rebase| rebase.earned + (actual - rebase.actual) * rebase.weight)
    }

    /// What [`Self::equity`] would be at other prices. An instrument with none keeps its own.
    #[inline]
    pub fn equity_at(&self, portfolio: &Portfolio, price: impl Fn(InstrumentId) -> Option<f64>) -> f64 {
        let mut change = 0.0;
        for (place, (mark, holding)) in self.marks.iter().zip(&portfolio.holdings).enumerate() {
            let Some(price) = price(InstrumentId(place)).filter(|price| !price.is_nan()) else { continue };
            let marked = mark.price.max(0.0);
            change += match portfolio.liquidity_in(holding.instrument.market) {
                None => mark.quantity * (price - marked),
                Some(position) => {
                    let worth = |price: f64| {
                        let [base, quote] = position.tokens(price);
                        (holding.position.quantity + base).to_f64() * price + quote.to_f64()
                    };
                    worth(price) - worth(marked)
                }
            };
        }
        self.equity() + change * self.rebase.map_or(1.0, |rebase| rebase.weight)
    }

    /// A worth as a share of trading equity, or zero if there is no equity.
    #[inline]
    pub fn share(&self, worth: f64) -> f64 {
        let equity = self.trading_equity();
        if equity > 0.0 { worth / equity } else { 0.0 }
    }

    /// The share of trading equity that is at risk.
    #[inline]
    pub fn exposure(&self) -> f64 {
        self.share(self.at_risk)
    }
}
