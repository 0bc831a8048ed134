//! A portfolio's running totals of costs and earnings.

use golem_core::Amount;
use serde::{Deserialize, Serialize};

/// Everything that has been paid. Amounts are in the quote token, but for `native_gas`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostsPaid {
    /// Swap fees.
    pub fees: Amount,
    /// What fills at worse prices than the market's have cost.
    pub slippage: Amount,
    /// Transactions, simulated and real.
    pub gas: Amount,
    /// The part of `gas` that was not paid from cash.
    pub gas_outside_cash: Amount,
    /// What real transactions have cost in the chain's own token, if there have been any.
    pub native_gas: Option<Amount>,
    /// Hosting, which is paid from the running-cost credit.
    pub hosting: Amount,
    /// Models, which are paid from the same credit.
    pub inference: Amount,
}

impl CostsPaid {
    /// Fees, slippage and gas together.
    pub fn trading(&self) -> Amount {
        self.fees + self.slippage + self.gas
    }

    /// The costs that lower equity and leave cash alone.
    pub fn outside_cash(&self) -> Amount {
        self.hosting + self.inference + self.gas_outside_cash
    }
}

/// What providing liquidity, lending and borrowing have come to, in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Earnings {
    /// Pool fees that have been collected, each valued then.
    pub pool_fees: Amount,
    /// What closed liquidity positions gave back less than holding their tokens would have.
    pub impermanent_loss: Amount,
    /// How many liquidity positions have been opened.
    pub ranges_opened: u64,
    /// Whether any pool fees were estimated from candles.
    pub fees_are_estimated: bool,
    /// Interest received.
    pub interest_earned: Amount,
    /// Interest charged.
    pub interest_charged: Amount,
    /// Whether any interest was at an assumed rate.
    pub interest_is_estimated: bool,
    /// What liquidations have cost.
    pub liquidation_loss: Amount,
}
