//! Swaps, and what they yield at a given price.

use std::fmt;

use golem_core::{Amount, MoneyError, Price, Share, Token};
use golem_safety::Limit;
use serde::{Deserialize, Serialize};

use crate::instrument::Market;
use crate::reasons::Infeasible;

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

/// What a trade costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Costs {
    /// The pool's share of what is paid in.
    pub fee: Share,
    /// How far the price moves against the trader.
    pub slippage: Share,
    /// The cost of one transaction, in the quote token.
    pub gas: Amount,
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

impl Costs {
    /// Simulates paying `pay` into a market that stands at `price`. All rounding favours the pool.
    pub fn fill(&self, market: Market, side: Side, pay: Amount, price: Price) -> Result<Fill, Infeasible> {
        let fill = self.exchange(market, side, pay, price).map_err(|_| Infeasible::TooLarge)?;
        let worth = if side == Side::Buy { fill.paid } else { fill.received };
        if (worth + fill.fee + fill.slippage).units() > MAX_ORDER {
            return Err(Infeasible::TooLarge);
        }
        if worth <= self.gas || !fill.received.is_positive() {
            return Err(Infeasible::BelowGas);
        }
        Ok(fill)
    }

    fn exchange(&self, market: Market, side: Side, paid: Amount, mid: Price) -> Result<Fill, MoneyError> {
        let Market { base, quote } = market;
        let net = paid.share(self.fee.rest());
        let (price, received, fee, slippage);
        match side {
            Side::Buy => {
                price = mid.raised(self.slippage)?;
                received = price.quantity(net, base)?;
                fee = paid - net;
                slippage = price.value(received, quote)? - mid.value(received, quote)?;
            }
            Side::Sell => {
                price = mid.lowered(self.slippage)?;
                received = price.value(net, quote)?;
                let gross = price.value(paid, quote)?;
                fee = gross - received;
                slippage = mid.value(paid, quote)? - gross;
            }
        }
        Ok(Fill { side, paid, received, price, fee, slippage, gas: self.gas })
    }
}
