//! What the chain showed at the latest look. It is not journalled: a restart soon sees it again.

use golem_core::{Price, Timestamp, Token};
use golem_portfolio::{HoldReason, Instrument, PriceBounds};
use golem_scene::{MarketPrice, PartedPrices};
use serde::{Deserialize, Serialize};

/// The market at the latest look, which may be long after the last bar closed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatestLook {
    /// When that was.
    pub time: Timestamp,
    /// Each of the strategy's instruments, in its order.
    pub prices: Vec<LatestPrice>,
    /// The quote token in dollars, if it is off its peg.
    pub lost_peg: Option<Price>,
    /// Why a stop could not be sent now, if it could not.
    pub exit_blocked: Option<HoldReason>,
}

impl LatestLook {
    /// The price of each of the strategy's instruments that has one, for screens.
    pub(crate) fn market_prices(&self, instruments: &[Instrument]) -> Vec<MarketPrice> {
        let shown = |(price, instrument): (&LatestPrice, &Instrument)| {
            let both = price.pool.zip(price.oracle).filter(|_| price.have_parted);
            Some(MarketPrice {
                market: instrument.market.to_string().into(),
                // An owner must not be shown the better of two prices as what they have.
                price: both
                    .map(|(pool, oracle)| PriceBounds::exactly(pool).including(oracle).low)
                    .or(price.mark)?,
                parted: both.map(|(pool, oracle)| PartedPrices { pool, oracle }),
            })
        };
        self.prices.iter().zip(instruments).filter_map(shown).collect()
    }
}

/// One instrument's price, in the quote token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatestPrice {
    /// Its base token.
    pub asset: Token,
    /// The price that a bar would close at, if there is one.
    pub mark: Option<Price>,
    /// The main pool's. A further market has no one pool.
    pub pool: Option<Price>,
    /// The oracle's. It may be stale.
    pub oracle: Option<Price>,
    /// Whether the two are too far apart for both to be right.
    pub have_parted: bool,
}
