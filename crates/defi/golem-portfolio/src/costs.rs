//! What a trade costs, and the one function that prices a simulated fill.
//!
//! Between two ticks a Uniswap pool trades as a constant-product pool whose quote tokens are its liquidity times the
//! root of the price. That is its *virtual reserve*. A purchase of x then fills, on average, at the price times
//! 1 + x / reserve, and a sale at the price over that.

use golem_core::{Amount, MoneyError, Price, Share, Token};
use serde::{Deserialize, Serialize};

use crate::candles::Candles;
use crate::instrument::{InstrumentId, Market};
use crate::reasons::Infeasible;
use crate::swap::{Fill, MAX_ORDER, Side};

/// The share of a virtual reserve that moves the price by 1%: the root of 1.01, less 1.
const DEPTH_OVER_RESERVE: f64 = 0.004_987_562_112_089;

/// What a trade costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Costs {
    /// The pool's share of what is paid in.
    pub fee: Share,
    /// How far the price moves against the trader, whatever the order's size.
    pub slippage: Share,
    /// The purchase that moves the price by 1%, in the quote token. With none, size does not matter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub depth: Option<Amount>,
    /// The cost of one transaction, in the quote token.
    pub gas: Amount,
}

impl Costs {
    /// Costs whose slippage is the same for an order of any size.
    pub fn flat(fee: Share, slippage: Share, gas: Amount) -> Self {
        Self { fee, slippage, depth: None, gas }
    }

    /// Those of a 0.05% pool of ether on Base. An order of 10,000 dollars slips by 0.02%.
    pub fn usual(quote: Token) -> Self {
        let (gas, depth) = match quote.symbol() {
            "ETH" | "WETH" => (0.000_005, 100.0),
            "BTC" | "WBTC" | "CBBTC" => (0.000_000_2, 3.0),
            _ => (0.02, 250_000.0),
        };
        Self {
            fee: Share::nearest(0.0005),
            slippage: Share::default(),
            depth: Some(Amount::nearest(depth, quote)),
            gas: Amount::nearest(gas, quote),
        }
    }

    /// The costs of an instrument in one bar. A pool's own liquidity, where that is on record, replaces the stated depth.
    #[inline]
    pub fn in_bar(&self, candles: &Candles, instrument: InstrumentId) -> Self {
        let liquidity = candles.activity.as_ref().and_then(|activity| activity.liquidity);
        let Some(liquidity) = liquidity.filter(|_| instrument.0 == 0 && self.depth.is_some()) else {
            return *self;
        };
        let depth = liquidity * candles.bar.open.to_f64().sqrt() * DEPTH_OVER_RESERVE;
        let depth = Some(Amount::nearest(depth, self.gas.token())).filter(|depth| depth.is_positive());
        Self { depth: depth.or(self.depth), ..*self }
    }

    /// The pool's virtual reserve of quote tokens, unless slippage is flat.
    #[inline]
    pub fn reserve(&self) -> Option<f64> {
        self.depth.map(|depth| depth.to_f64() / DEPTH_OVER_RESERVE)
    }

    /// The fill price over the market's, for an order of this worth after its fee.
    #[inline]
    pub fn price_ratio(&self, side: Side, worth: f64) -> f64 {
        let flat = self.slippage.to_f64();
        let rise = self.reserve().map_or(1.0, |reserve| 1.0 + worth / reserve);
        if side == Side::Buy { (1.0 + flat) * rise } else { (1.0 - flat) / rise }
    }

    /// Simulates paying `pay` into a market that stands at `price`. Amounts are rounded in the pool's favour.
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
                price = mid.times(self.price_ratio(side, net.to_f64()))?;
                received = price.quantity(net, base)?;
                fee = paid - net;
                slippage = price.value(received, quote)? - mid.value(received, quote)?;
            }
            Side::Sell => {
                price = mid.times(self.price_ratio(side, net.to_f64() * mid.to_f64()))?;
                received = price.value(net, quote)?;
                let gross = price.value(paid, quote)?;
                fee = gross - received;
                slippage = mid.value(paid, quote)? - gross;
            }
        }
        Ok(Fill { side, paid, received, price, fee, slippage, gas: self.gas })
    }
}
