//! A lender's terms: quote tokens can be lent, or borrowed against base tokens.

use golem_core::{Amount, Price, Span};
use golem_ta::Interest;
use serde::{Deserialize, Serialize};

use crate::Books;

/// What a liquidator takes beyond what it repays.
const BONUS: f64 = 0.05;
/// From this health, a liquidator may repay only half of the debt.
const HALF_CLOSED: f64 = 0.95;

/// The defaults are those of WETH and USDC in Aave V3 on Base.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lending {
    /// The yearly rate on what is lent, where none is on record.
    pub supply_rate: f64,
    /// The same on what is owed.
    pub borrow_rate: f64,
    /// The debt, as a share of what is pledged, at which it can be liquidated.
    pub liquidation_threshold: f64,
    /// Below this health, the Golem repays.
    pub min_health: f64,
    /// It repays until health is this, and borrows no further.
    pub target_health: f64,
}

impl Default for Lending {
    fn default() -> Self {
        Self {
            supply_rate: 0.03,
            borrow_rate: 0.05,
            liquidation_threshold: 0.83,
            min_health: 1.4,
            target_health: 1.8,
        }
    }
}

impl Lending {
    pub(crate) fn assumed(&self, time: Span) -> Interest {
        let years = time.over(Span::YEAR);
        Interest { lent: self.supply_rate * years, debt: self.borrow_rate * years, pledged: 0.0 }
    }

    /// The debt at which what is pledged could be liquidated.
    pub(crate) fn capacity(&self, pledged: f64, price: f64) -> f64 {
        pledged * price * self.liquidation_threshold
    }

    /// Under 1, a loan can be liquidated. With no debt it is infinite.
    pub fn health(&self, books: &Books, price: f64) -> f64 {
        let debt = books.debt.to_f64();
        if debt > 0.0 { self.capacity(books.pledged.to_f64(), price) / debt } else { f64::INFINITY }
    }

    /// What a liquidator would repay and seize at this price, if it could.
    pub(crate) fn liquidation(&self, books: &Books, price: Price) -> Option<[Amount; 2]> {
        let (price, health) = (price.to_f64(), self.health(books, price.to_f64()));
        let most = books.debt.to_f64() / if health > HALF_CLOSED { 2.0 } else { 1.0 };
        let seized = (most * (1.0 + BONUS) / price).min(books.pledged.to_f64());
        (health < 1.0 && seized > 0.0).then(|| {
            let repaid = Amount::nearest(seized * price / (1.0 + BONUS), books.debt.token());
            [repaid.min(books.debt), Amount::nearest(seized, books.pledged.token()).min(books.pledged)]
        })
    }
}
