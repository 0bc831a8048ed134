//! What is in a Golem's Annex: the contract that holds its liquidity and loans, which only its owner's account can
//! call.

use alloy_primitives::{Address, U256};
use golem_core::{Amount, Price};
use golem_evm::to_amount;
use golem_portfolio::{LiquidityPosition, Loan, Range};
use golem_venues::Venue;

use crate::abi::Annex;
use crate::account::wallet::Account;

/// What an Annex holds at one block.
#[derive(Clone, Copy, Debug)]
pub struct AnnexState {
    pub(super) range: Option<Range>,
    liquidity: u128,
    fees: [Amount; 2],
    /// The collateral, what is lent, and the debt.
    pub loan: Loan,
    /// The loan's health factor, as the lender reports it.
    pub health: f64,
}

impl AnnexState {
    pub(crate) fn new(venue: &Venue, standing: Annex::Standing) -> Self {
        let [lower, upper] = orient_ticks(venue, [standing.lower.as_i32(), standing.upper.as_i32()]);
        Self {
            range: (standing.liquidity > 0).then_some(Range { lower, upper }),
            liquidity: standing.liquidity,
            fees: pair_amounts(venue, standing.fees),
            loan: loan_amounts(venue, standing.loans),
            health: f64::from(standing.health) / 1e18,
        }
    }

    /// Its liquidity, with the pool at this price.
    pub fn liquidity_at(&self, price: Price) -> Option<LiquidityPosition> {
        self.range.map(|range| LiquidityPosition::found(range, self.liquidity, self.fees, price.to_f64()))
    }

    /// Whether it holds and owes nothing.
    pub fn is_empty(&self) -> bool {
        self.range.is_none() && self.loan.is_empty()
    }
}

/// Converts ticks that rise with the base token's price to the pool's own, or back.
pub(crate) fn orient_ticks(venue: &Venue, [lower, upper]: [i32; 2]) -> [i32; 2] {
    if venue.is_base_first() { [lower, upper] } else { [-upper, -lower] }
}

pub(crate) fn pair_amounts(venue: &Venue, [base, quote]: [U256; 2]) -> [Amount; 2] {
    [to_amount(base, venue.base), to_amount(quote, venue.quote)]
}

pub(crate) fn loan_amounts(venue: &Venue, [collateral, lent, debt]: [U256; 3]) -> Loan {
    Loan {
        collateral: to_amount(collateral, venue.base),
        lent: to_amount(lent, venue.quote),
        debt: to_amount(debt, venue.quote),
    }
}

impl Account {
    /// Its Annex, if its grant lets it do more than swap.
    pub fn annex(&self) -> Option<Address> {
        Some(self.grant.terms()?.market.annex).filter(|annex| !annex.is_zero())
    }
}
