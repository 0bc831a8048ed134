//! Moving tokens into or out of a pool or a lender.

use std::fmt;

use golem_core::format::{money, number};
use golem_core::{Amount, Price};
use serde::{Deserialize, Serialize};

use crate::instrument::Market;
use crate::liquidity::Range;
use crate::loan::Loan;
use crate::value::pair_value;

/// Where tokens move. The Annex contract numbers them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MoveKind {
    /// Adds liquidity to a pool.
    Provide,
    /// Removes all of a liquidity position, with its fees.
    Withdraw,
    /// Collects a liquidity position's fees, and leaves the rest.
    Collect,
    /// Lends quote tokens, or posts base tokens as collateral.
    Supply,
    /// Withdraws tokens that were lent or posted.
    Redeem,
    /// Borrows quote tokens.
    Borrow,
    /// Repays quote tokens that were borrowed.
    Repay,
    /// Repays quote tokens by selling collateral, in one flash swap. Nothing passes through the wallet.
    Deleverage,
}

impl fmt::Display for MoveKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// In an order, the most that may move. In a receipt, what did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// Where the tokens go.
    pub kind: MoveKind,
    /// The base and the quote tokens, fees aside.
    pub tokens: [Amount; 2],
    /// The fees in each that come out of the pool.
    pub fees: [Amount; 2],
    /// The range, for a move into or out of a pool.
    pub range: Option<Range>,
    /// The liquidity that it adds or removes.
    pub liquidity: u128,
    /// The market's price.
    pub price: Price,
    /// A simulated transaction's cost. A real one pays in ether, which is booked apart.
    pub gas: Amount,
    /// The balances with the lender afterwards, where a chain has reported them.
    pub loan: Option<Loan>,
}

impl Move {
    /// A move of these base and quote tokens, with no fees and no gas.
    pub fn new(kind: MoveKind, tokens: [Amount; 2], price: Price) -> Self {
        let none = tokens.map(|amount| Amount::zero(amount.token()));
        Self { kind, tokens, fees: none, range: None, liquidity: 0, price, gas: none[1], loan: None }
    }

    /// The market that it is in.
    pub fn market(&self) -> Market {
        Market { base: self.tokens[0].token(), quote: self.tokens[1].token() }
    }

    /// Whether the tokens leave the wallet.
    pub fn pays(&self) -> bool {
        matches!(self.kind, MoveKind::Provide | MoveKind::Supply | MoveKind::Repay)
    }

    /// What it does to the wallet's base and quote tokens, gas aside.
    pub fn wallet_change(&self) -> [Amount; 2] {
        [0, 1].map(|side| match self.kind {
            MoveKind::Provide | MoveKind::Supply | MoveKind::Repay => -self.tokens[side],
            MoveKind::Withdraw | MoveKind::Collect | MoveKind::Redeem | MoveKind::Borrow => {
                self.tokens[side] + self.fees[side]
            }
            MoveKind::Deleverage => Amount::zero(self.tokens[side].token()),
        })
    }

    /// What a sale of collateral fetched less than the market's price, the pool's fee included. Zero for other moves.
    pub fn slippage(&self) -> Amount {
        let [sold, repaid] = self.tokens;
        match self.kind {
            MoveKind::Deleverage => pair_value([sold, -repaid], self.price),
            _ => Amount::zero(repaid.token()),
        }
    }

    /// The prices at the ends of its range.
    pub fn prices(&self) -> Option<[f64; 2]> {
        self.range.map(|range| range.prices(self.market()))
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == MoveKind::Deleverage {
            let [sold, repaid] = self.tokens.map(money);
            return write!(f, "repay {repaid} by selling {sold} of collateral");
        }
        let list = |amounts: [Amount; 2]| {
            let some = Vec::from_iter(amounts.into_iter().filter(|amount| amount.is_positive()).map(money));
            (!some.is_empty()).then(|| some.join(" and "))
        };
        let fees = list(self.fees).map(|fees| format!("fees of {fees}"));
        let parts = Vec::from_iter(list(self.tokens).into_iter().chain(fees)).join(", with ");
        write!(f, "{} {}", self.kind, if parts.is_empty() { "nothing" } else { &parts })?;
        match self.prices() {
            Some([low, high]) if self.kind == MoveKind::Provide => {
                write!(f, " between {} and {}", number(low), number(high))
            }
            _ => Ok(()),
        }
    }
}
