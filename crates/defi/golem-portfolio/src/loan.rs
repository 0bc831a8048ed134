//! Balances with a lender, and its terms. Quote tokens can be lent, or borrowed against base tokens.

use golem_core::{Amount, Price, Span};
use golem_ta::Interest;
use serde::{Deserialize, Serialize};

use crate::instrument::Market;

/// What a liquidator takes beyond what it repays.
pub(crate) const LIQUIDATION_BONUS: f64 = 0.05;
/// Above this health, a liquidator may repay only half of the debt.
const HALF_CLOSE_HEALTH: f64 = 0.95;
/// A loan whose debt or collateral is worth fewer dollars than this can be liquidated whole at any health under 1.
const SMALL_LOAN: f64 = 2_000.0;

/// The balances with the lender of one market, interest included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loan {
    /// The base tokens that back the debt.
    pub collateral: Amount,
    /// The quote tokens that are lent.
    pub lent: Amount,
    /// The quote tokens that are owed.
    pub debt: Amount,
}

impl Loan {
    /// Nothing lent, owed or posted.
    pub fn none(market: Market) -> Self {
        let nothing = Amount::zero(market.quote);
        Self { collateral: Amount::zero(market.base), lent: nothing, debt: nothing }
    }

    /// Whether all three balances are zero.
    pub fn is_empty(&self) -> bool {
        !(self.collateral.is_positive() || self.lent.is_positive() || self.debt.is_positive())
    }

    /// The market that it is in.
    pub fn market(&self) -> Market {
        Market { base: self.collateral.token(), quote: self.debt.token() }
    }

    /// Whether interest and a liquidator alone could have turned this into `later`, with no hand of the owner's.
    pub fn could_become(&self, later: &Self, price: Price) -> bool {
        // A lender's rounding can take a unit or two off a balance.
        let could_grow = |old: Amount, new: Amount| {
            (old.units() - 2..=old.units() + old.units() / 4).contains(&new.units())
        };
        let seized = (self.collateral - later.collateral).to_f64() * price.to_f64();
        let repaid = (self.debt - later.debt).to_f64();
        // A liquidator takes all of the collateral only when it is worth little more than the debt. The lender then writes
        // off the rest of the debt, however much that is.
        let ratios =
            if later.collateral.is_positive() { 0.7..1.5 } else { 0.0..1.0 + 2.0 * LIQUIDATION_BONUS };
        let is_liquidated = later.debt < self.debt && seized > 0.0 && ratios.contains(&(seized / repaid));
        let has_only_grown =
            could_grow(self.collateral, later.collateral) && could_grow(self.debt, later.debt);
        could_grow(self.lent, later.lent) && (is_liquidated || has_only_grown)
    }
}

/// A lender's terms, and the Golem's guard against liquidation. The defaults are those of WETH and USDC in
/// Aave V3 on Base.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoanTerms {
    /// The yearly rate on what is lent, where none is on record.
    pub supply_rate: f64,
    /// The yearly rate on what is owed, where none is on record.
    pub borrow_rate: f64,
    /// The debt, as a share of the collateral's value, at which it can be liquidated.
    pub liquidation_threshold: f64,
    /// Below this health, the Golem repays.
    pub min_health: f64,
    /// It repays until health is this, and borrows no further.
    pub target_health: f64,
    /// Whether a small loan is liquidated whole, and a debt with no collateral left is written off, as since Aave 3.3.
    #[serde(default)]
    pub clears_dust: bool,
}

impl Default for LoanTerms {
    fn default() -> Self {
        Self {
            supply_rate: 0.03,
            borrow_rate: 0.05,
            liquidation_threshold: 0.83,
            min_health: 1.4,
            target_health: 1.8,
            clears_dust: true,
        }
    }
}

impl LoanTerms {
    pub(crate) fn assumed_interest(&self, time: Span) -> Interest {
        let years = time.over(Span::YEAR);
        Interest { lent: self.supply_rate * years, debt: self.borrow_rate * years, collateral: 0.0 }
    }

    /// The debt at which this much collateral could be liquidated.
    pub fn capacity(&self, collateral: Amount, price: f64) -> f64 {
        collateral.to_f64() * price * self.liquidation_threshold
    }

    /// The health factor. Under 1, the loan can be liquidated. With no debt it is infinite.
    pub fn health(&self, loan: &Loan, price: f64) -> f64 {
        let debt = loan.debt.to_f64();
        if debt > 0.0 { self.capacity(loan.collateral, price) / debt } else { f64::INFINITY }
    }

    /// The loan as a liquidator would leave it at this price, if one could act.
    pub(crate) fn liquidated(&self, loan: &Loan, price: Price) -> Option<Loan> {
        let price = price.to_f64();
        let health = self.health(loan, price);
        if health >= 1.0 || !loan.collateral.is_positive() {
            return None;
        }
        let (debt, collateral) = (loan.debt.to_f64(), loan.collateral.to_f64());
        let is_small = loan.market().is_in_dollars() && debt.min(collateral * price) < SMALL_LOAN;
        let is_whole = health <= HALF_CLOSE_HEALTH || (is_small && self.clears_dust);
        let repayable = if is_whole { debt } else { debt / 2.0 };
        let seized = repayable * (1.0 + LIQUIDATION_BONUS) / price;
        let repaid =
            Amount::nearest(seized.min(collateral) * price / (1.0 + LIQUIDATION_BONUS), loan.debt.token());
        // What is lent would be collateral too.
        if self.clears_dust && seized >= collateral && !loan.lent.is_positive() {
            return Some(Loan::none(loan.market()));
        }
        let seized = Amount::nearest(seized.min(collateral), loan.collateral.token());
        Some(Loan {
            collateral: loan.collateral - seized.min(loan.collateral),
            lent: loan.lent,
            debt: loan.debt - repaid.min(loan.debt),
        })
    }
}
