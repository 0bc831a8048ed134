//! One transaction: a swap, or a move of tokens into or out of a pool or a lender.

use std::fmt;

use golem_core::format::{money, number};
use golem_core::{Amount, Price};
use golem_safety::{Assess, Assessment, Risk};
use serde::{Deserialize, Serialize};

use crate::planner::Intent;
use crate::{Fill, Market, Range, Side, Swap};

/// Where tokens move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MoveKind {
    /// Into the pool.
    Provide,
    /// All of the position out of it, with its fees.
    Withdraw,
    /// Its fees alone.
    Collect,
    /// To the lender: quote tokens to earn, or base tokens as a pledge.
    Supply,
    /// Back from it.
    Redeem,
    /// Quote tokens, as a loan.
    Borrow,
    /// The same back.
    Repay,
}

impl fmt::Display for MoveKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// In an order, the most that may move. In a receipt, what did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// Where.
    pub kind: MoveKind,
    /// The base and the quote tokens, fees aside.
    pub tokens: [Amount; 2],
    /// The fees in each that come out of the pool.
    pub fees: [Amount; 2],
    /// For a move into or out of the pool.
    pub range: Option<Range>,
    /// The liquidity that it adds or removes.
    pub liquidity: u128,
    /// The market's price.
    pub price: Price,
    /// The transaction's cost.
    pub gas: Amount,
    /// What is pledged, lent and owed afterwards, where a chain has said.
    pub loans: Option<[Amount; 3]>,
}

impl Move {
    /// A move of these base and quote tokens, with no fees and no gas.
    pub fn new(kind: MoveKind, tokens: [Amount; 2], price: Price) -> Self {
        let none = tokens.map(|amount| Amount::zero(amount.token()));
        Self { kind, tokens, fees: none, range: None, liquidity: 0, price, gas: none[1], loans: None }
    }

    /// Whether the tokens leave the wallet.
    pub fn pays(&self) -> bool {
        matches!(self.kind, MoveKind::Provide | MoveKind::Supply | MoveKind::Repay)
    }

    /// The prices at the ends of its range.
    pub fn prices(&self) -> Option<[f64; 2]> {
        let [base, quote] = self.tokens.map(Amount::token);
        self.range.map(|range| range.prices(Market { base, quote }))
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |amounts: [Amount; 2]| {
            let some = Vec::from_iter(amounts.into_iter().filter(|amount| amount.is_positive()).map(money));
            (!some.is_empty()).then(|| some.join(" and "))
        };
        let fees = list(self.fees).map(|fees| format!("fees of {fees}"));
        let parts = Vec::from_iter(list(self.tokens).into_iter().chain(fees)).join(", with ");
        write!(f, "{} {}", self.kind, if parts.is_empty() { "nothing" } else { &parts })?;
        let prices = self.prices().filter(|_| self.kind == MoveKind::Provide);
        prices
            .into_iter()
            .try_for_each(|[low, high]| write!(f, " between {} and {}", number(low), number(high)))
    }
}

/// What an order does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "an order is rare, and must be `Copy`")]
pub enum Step {
    /// It trades one token for the other.
    Swap(Swap),
    /// It moves tokens.
    Move(Move),
}

/// The next transaction toward what a rule wants. The rest follows as soon as it has settled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// What it does.
    pub step: Step,
    pub(crate) then: Option<Intent>,
    pub(crate) assessment: Assessment,
}

impl Order {
    /// Whether it is part of getting out, which no guard but the oracle's holds up.
    pub fn is_exit(&self) -> bool {
        self.assessment.risk == Risk::Reduces
    }

    /// Its swap, if it is one.
    pub fn swap(&self) -> Option<&Swap> {
        if let Step::Swap(swap) = &self.step { Some(swap) } else { None }
    }

    /// The numbers that tell it from another.
    pub fn digest(&self) -> [i128; 2] {
        match self.step {
            Step::Swap(swap) => {
                let asset = swap.asset().symbol().bytes().fold(0, |code, byte| code << 8 | i128::from(byte));
                [asset << 8 | i128::from(swap.side == Side::Sell), swap.pay.units()]
            }
            Step::Move(Move { kind, tokens: [base, quote], range, .. }) => {
                let [lower, upper] = range.map_or([0; 2], |range| [range.lower, range.upper]);
                let place = i128::from(lower.cast_unsigned()) << 40 | i128::from(upper.cast_unsigned()) << 8;
                [place | (2 + kind as i128), base.units() ^ quote.units().rotate_left(64)]
            }
        }
    }
}

impl Assess for Order {
    fn assess(&self) -> Assessment {
        self.assessment
    }
}

/// What an order did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Receipt {
    /// It swapped.
    Fill(Fill),
    /// It moved tokens.
    Move(Move),
}

impl Receipt {
    /// What left the wallet, gas aside.
    pub fn paid(&self) -> impl Iterator<Item = Amount> + use<> {
        self.flow(true).into_iter().flatten()
    }

    /// What came into it.
    pub fn received(&self) -> impl Iterator<Item = Amount> + use<> {
        self.flow(false).into_iter().flatten()
    }

    fn flow(&self, is_out: bool) -> [Option<Amount>; 2] {
        match self {
            Self::Fill(fill) => [Some(if is_out { fill.paid } else { fill.received }), None],
            Self::Move(moved) => {
                [0, 1].map(|at| (moved.pays() == is_out).then(|| moved.tokens[at] + moved.fees[at]))
            }
        }
    }
}
