//! Swaps, and their fills.

use std::fmt;

use golem_core::{Amount, MoneyError, Price, Share, Token};
use golem_safety::Limit;
use serde::{Deserialize, Serialize};

/// The largest order, in quote units. Ten million orders' costs then still add up within the books.
pub const MAX_ORDER: i128 = 10i128.pow(30);

/// Which way an order goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Pay the quote token, receive the base.
    Buy,
    /// Pay the base token, receive the quote.
    Sell,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Buy { "buy" } else { "sell" })
    }
}

/// An order to pay an exact amount of one token for as much of the other as it buys.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Swap {
    /// Which way.
    pub side: Side,
    /// What is paid in, fee included.
    pub pay: Amount,
    /// What that yields at the price it was decided at.
    pub expected: Amount,
    /// The limit that made it smaller than the rule wanted, if one did.
    pub capped_by: Option<Limit>,
}

impl Swap {
    /// What it buys or sells.
    pub fn asset(&self) -> Token {
        if self.side == Side::Buy { self.expected.token() } else { self.pay.token() }
    }
}

/// What an order did. Costs are in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fill {
    /// Which way.
    pub side: Side,
    /// What left the wallet, gas aside.
    pub paid: Amount,
    /// What came in.
    pub received: Amount,
    /// The price it traded at, after slippage and before the fee.
    pub price: Price,
    /// The pool's fee.
    pub fee: Amount,
    /// What the worse price cost.
    pub slippage: Amount,
    /// A simulated transaction's cost. A real one pays in ether, which is booked apart.
    pub gas: Amount,
}

impl Fill {
    /// A swap that has happened, from the amounts that moved. `mid` is the pool's price when it was sent, and
    /// `fee` the pool's share. Its gas is paid in ether, and booked apart.
    pub fn observed(
        side: Side,
        paid: Amount,
        received: Amount,
        mid: Price,
        fee: Share,
    ) -> Result<Self, MoneyError> {
        let net = paid.share(fee.rest());
        let (base, quote) = if side == Side::Buy { (received, net) } else { (net, received) };
        let (price, token) = (Price::nearest(quote.to_f64() / base.to_f64(), 12)?, quote.token());
        let (fee, slippage) = match side {
            Side::Buy => (paid - net, net - mid.value(received, token)?),
            Side::Sell => (mid.value(paid - net, token)?, mid.value(net, token)? - received),
        };
        Ok(Self { side, paid, received, price, fee, slippage, gas: Amount::zero(token) })
    }

    /// The same fill, with this cost for its transaction.
    pub fn with_gas(self, gas: Amount) -> Self {
        Self { gas, ..self }
    }

    /// The base tokens bought or sold.
    pub fn quantity(&self) -> Amount {
        if self.side == Side::Buy { self.received } else { self.paid }
    }
}
