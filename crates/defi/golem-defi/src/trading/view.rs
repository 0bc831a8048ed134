//! What rules read of an account, real or a shadow's, besides prices and positions.

use golem_core::{Amount, Timestamp};
use golem_portfolio::{InstrumentId, LoanTerms, Range};
use serde::{Deserialize, Serialize};

use crate::expr::Measure;
use crate::planner::Account;

/// A rule does not hold on an infinity, and `health > 2` should hold with no loan.
const HEALTH_WITH_NO_DEBT: f64 = 1e9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct AccountView {
    pub(super) drawdown: f64,
    /// When each rule last sent an order. The real account's is by rule, and a shadow's by [`Rule::slot`](crate::Rule).
    pub(super) last_order: Vec<Option<Timestamp>>,
    /// By [`Measure`].
    pub(super) measures: [f64; Measure::ALL.len()],
    /// The share of equity in quote tokens that are in the wallet or lent.
    pub(super) idle: f64,
    /// The range that it provides liquidity in.
    pub(super) range: Option<Range>,
}

impl AccountView {
    /// The view of an account that holds only cash, for so many rules.
    pub(super) fn new(rules: usize) -> Self {
        let measures = Measure::ALL.map(|(_, measure)| match measure {
            Measure::RangeLow | Measure::RangeHigh | Measure::Peg => f64::NAN,
            Measure::Health => HEALTH_WITH_NO_DEBT,
            Measure::Provided
            | Measure::InRange
            | Measure::FeesOwed
            | Measure::Lent
            | Measure::Debt
            | Measure::Sheltered => 0.0,
        });
        Self { drawdown: 0.0, last_order: vec![None; rules], measures, idle: 1.0, range: None }
    }

    pub(super) fn get(&self, measure: Measure) -> f64 {
        self.measures[measure as usize]
    }

    /// Takes in an account's liquidity, loans and refuge.
    pub(super) fn measure(&mut self, account: &Account, lending: &LoanTerms, refuge: Option<InstrumentId>) {
        let (portfolio, valuation) = (account.portfolio(), account.valuation());
        let liquidity = portfolio.liquidity().first();
        let price = liquidity.map_or(f64::NAN, |position| portfolio.price_of(position.market().base));
        let worth = |[base, quote]: [f64; 2]| base * price + quote;
        let [low, high] =
            liquidity.map_or([f64::NAN; 2], |position| position.range.prices(position.market()));
        self.range = liquidity.map(|position| position.range);
        self.idle = valuation.share((portfolio.cash() + portfolio.lent()).to_f64());
        self.measures = Measure::ALL.map(|(_, measure)| match measure {
            Measure::Provided => {
                liquidity.map_or(0.0, |position| valuation.share(worth(position.holds(price))))
            }
            Measure::InRange => f64::from((low..high).contains(&price)),
            Measure::RangeLow => low,
            Measure::RangeHigh => high,
            Measure::FeesOwed => liquidity.map_or(0.0, |position| worth(position.owed.map(Amount::to_f64))),
            Measure::Lent => valuation.share(portfolio.lent().to_f64()),
            Measure::Debt => valuation.share(portfolio.debt().to_f64()),
            Measure::Health => portfolio.health(lending).min(HEALTH_WITH_NO_DEBT),
            Measure::Sheltered => valuation.share(valuation.in_refuge()),
            Measure::Peg => refuge.map_or(f64::NAN, |refuge| 1.0 / valuation.price(refuge)),
        });
    }
}
