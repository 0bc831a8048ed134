//! What a bar's prices do not say: what a pool traded in it, what loans grew by, and other markets' prices.

use serde::{Deserialize, Serialize};

use crate::bar::Ohlc;

/// Swaps through a stretch of a pool's prices. Amounts are in whole tokens, for estimating fees.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leg {
    /// The square roots of the lowest and the highest price.
    pub roots: [f64; 2],
    /// The base and the quote tokens that were paid in, fee included.
    pub paid: [f64; 2],
    /// The liquidity that they met.
    pub liquidity: f64,
}

/// The share by which each balance at a lender grew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interest {
    /// Quote tokens that were lent.
    pub lent: f64,
    /// Quote tokens that were owed.
    pub debt: f64,
    /// Base tokens that were posted as collateral.
    pub collateral: f64,
}

/// What is on record for one bar. What is not must be estimated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// The pool's swaps.
    pub legs: Option<Vec<Leg>>,
    /// The pool's liquidity in range at the bar's open, in the units of [`Leg::liquidity`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub liquidity: Option<f64>,
    /// Interest since the bar before.
    pub interest: Option<Interest>,
    /// The prices of each instrument after the first, if it had a bar.
    pub others: Vec<Option<Ohlc>>,
    /// Whether only those others traded. The bar then only keeps the time, and repeats the last close.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_first_missing: bool,
}
