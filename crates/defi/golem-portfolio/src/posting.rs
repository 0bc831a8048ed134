//! Every change to a portfolio that is not an order's receipt.

use std::fmt;

use golem_core::{Amount, Price, Timestamp, Token, Untrusted};
use serde::{Deserialize, Serialize};

use crate::liquidity::LiquidityPosition;
use crate::loan::Loan;
use crate::position::Position;

/// A transaction's hash. It prints as `0x` and 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TxHash(pub [u8; 32]);

impl fmt::Display for TxHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&const_hex::encode_prefixed(self.0))
    }
}

/// What a real transaction cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GasPayment {
    /// The transaction.
    pub hash: TxHash,
    /// What was paid, in the chain's own token.
    pub amount: Amount,
    /// What that was worth in the quote token, at the price of the chain's token when it was booked.
    pub worth: Amount,
}

/// An entry in the books. Amounts are in the quote token unless they say otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Posting {
    /// Tokens came in from outside, or went out. That is no profit or loss.
    Transfer {
        /// The tokens. Below zero for a withdrawal.
        amount: Amount,
        /// What they were worth at the latest price.
        worth: Amount,
        /// The transaction, if the chain's logs named one.
        hash: Option<TxHash>,
        /// When they moved, if that is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        time: Option<Timestamp>,
        /// The position that they had left, if they are coming back to it. They keep its entry price and its age.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        returns_to: Option<Box<Position>>,
    },
    /// A market stood at this price between two closes, when something was done in it that is booked next.
    Marked {
        /// When.
        time: Timestamp,
        /// The market's base token.
        token: Token,
        /// Its price.
        price: Price,
    },
    /// At birth a vault or a used key held this much more than the strategy's capital, or less. Nothing moved.
    OpeningBalance(Amount),
    /// A transaction that filled no order was mined.
    Gas {
        /// When.
        time: Timestamp,
        /// What it was for.
        purpose: Untrusted,
        /// What it cost.
        payment: GasPayment,
    },
    /// A reorg took such a transaction out of the chain.
    GasReversed(GasPayment),
    /// Hosting was paid for.
    Hosting(Amount),
    /// A model was paid for.
    Inference(Amount),
    /// A liquidity position's uncollected fees have grown to these base and quote tokens.
    PoolFees {
        /// The new totals.
        owed: [Amount; 2],
        /// Whether the growth was estimated from candles.
        is_estimated: bool,
    },
    /// Interest has brought a loan to these balances.
    Interest {
        /// The new balances.
        loan: Loan,
        /// The price at which interest on the collateral is valued.
        price: Price,
        /// Whether the rate was assumed.
        is_estimated: bool,
    },
    /// A liquidator repaid debt and took collateral.
    Liquidation {
        /// The base tokens that it took.
        seized: Amount,
        /// The debt that it repaid, with any that the lender then wrote off.
        repaid: Amount,
        /// The balances that it left.
        loan: Loan,
        /// The price then.
        price: Price,
        /// The close of its bar, if it was simulated.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        close: Option<Price>,
    },
    /// The owner changed a market's liquidity or loan by hand. The change in value counts as a transfer.
    Restated {
        /// The liquidity that the chain shows.
        liquidity: Option<Box<LiquidityPosition>>,
        /// The balances that the lender shows.
        loan: Loan,
    },
}
