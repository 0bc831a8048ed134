//! An order: what it asks for, what it did, and where it stands.

mod book;
mod state;

use std::fmt;

pub use book::{OpenOrder, OrderBook};
use golem_core::{Amount, Price, Token, Untrusted};
use serde::{Deserialize, Serialize};
pub use state::{Execution, IllegalTransition, OrderEvent, OrderState, PriceTrigger};

use crate::movement::Move;
use crate::swap::{Fill, Side, Swap};

/// Names an order. Ids count up from 1 through a whole line of Golems.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OrderId(pub u64);

impl fmt::Display for OrderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What one transaction is to do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "orders are rare beside ticks, and are simpler to pass by copy")]
pub enum OrderKind {
    /// Trade one token for the other.
    Swap(Swap),
    /// Move tokens into or out of a pool or a lender.
    Move(Move),
}

impl OrderKind {
    /// The base token of the market that it is in.
    pub fn asset(&self) -> Token {
        match self {
            Self::Swap(swap) => swap.asset(),
            Self::Move(moved) => moved.market().base,
        }
    }

    /// The numbers that stand for it in the decision hash.
    pub fn digest(&self) -> [i128; 2] {
        match self {
            Self::Swap(swap) => {
                let symbol = swap.asset().symbol().bytes().fold(0, |code, byte| code << 8 | i128::from(byte));
                [symbol << 8 | i128::from(swap.side == Side::Sell), swap.pay.units()]
            }
            Self::Move(Move { kind, tokens: [base, quote], range, .. }) => {
                let [lower, upper] = range.map_or([0; 2], |range| [range.lower, range.upper]);
                let ticks = i128::from(lower.cast_unsigned()) << 40 | i128::from(upper.cast_unsigned()) << 8;
                [ticks | (2 + *kind as i128), base.units() ^ quote.units().rotate_left(64)]
            }
        }
    }
}

/// An order that has passed the owner's limits, as the journal keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacedOrder {
    /// What it is to do.
    pub kind: OrderKind,
    /// Whether it makes a position smaller. Such an order goes first, and skips the guards that hold purchases.
    pub is_exit: bool,
    /// Whether it was sized on the cash or the room that open sales would free.
    pub needs_sales: bool,
    /// The name of the rule, the setting or the command that sent it.
    pub sender: Untrusted,
    /// That rule's place in the strategy, if it was a rule.
    pub rule: Option<usize>,
    /// The order before it, if it is a later step of an action that takes several transactions.
    pub follows: Option<OrderId>,
    /// Its market's price, if it was decided on a price from between two closes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger_price: Option<Price>,
}

/// What an order did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(
    clippy::large_enum_variant,
    reason = "receipts are rare beside ticks, and are simpler to pass by copy"
)]
pub enum Receipt {
    /// It swapped.
    Fill(Fill),
    /// It moved tokens.
    Move(Move),
}

impl Receipt {
    /// What it did to the wallet's base and quote tokens, gas aside.
    pub fn wallet_change(&self) -> [Amount; 2] {
        match self {
            Self::Fill(fill) if fill.side == Side::Buy => [fill.received, -fill.paid],
            Self::Fill(fill) => [-fill.paid, fill.received],
            Self::Move(moved) => moved.wallet_change(),
        }
    }

    /// The base token of the market that it was in.
    pub fn asset(&self) -> Token {
        self.wallet_change()[0].token()
    }

    /// The price that it was done at.
    pub fn price(&self) -> Price {
        match self {
            Self::Fill(fill) => fill.price,
            Self::Move(moved) => moved.price,
        }
    }
}
