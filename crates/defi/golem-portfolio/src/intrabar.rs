//! Prices from between two closes, which exits and loss limits act on.

use golem_core::Price;
use serde::{Deserialize, Serialize};

use crate::instrument::InstrumentId;

/// The lowest and the highest that a price can be taken to be. On a chain they are the pool's and the oracle's. A level
/// counts as crossed only when both have crossed it, so that pushing a pool sets nothing off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PriceBounds {
    /// The lowest.
    pub low: Price,
    /// The highest.
    pub high: Price,
}

impl PriceBounds {
    /// The bounds of a price that has one source.
    pub fn exactly(price: Price) -> Self {
        Self { low: price, high: price }
    }

    /// The same, widened to take in what another source says.
    pub fn including(self, price: Price) -> Self {
        Self {
            low: if price.to_f64() < self.low.to_f64() { price } else { self.low },
            high: if price.to_f64() > self.high.to_f64() { price } else { self.high },
        }
    }
}

/// Every instrument's price at one moment inside a bar.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IntrabarPrices {
    /// By [`InstrumentId`]. `None` for one that has no price at this moment.
    pub bounds: Vec<Option<PriceBounds>>,
    /// Whether a bar closes at these prices, so that a tick follows at once.
    #[serde(default)]
    pub is_at_close: bool,
    /// Where in a bar of history the moment is. `None` if the prices were seen on a chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulated: Option<PathPoint>,
}

/// A point on the way that prices are assumed to go through a bar of history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathPoint {
    /// 0 at the open, 1 at the low, 2 at the high and 3 at the close.
    pub progress: f64,
    /// How many earlier points of this bar have been acted on.
    pub number: usize,
}

impl IntrabarPrices {
    /// An instrument's price, if it has one.
    pub fn of(&self, instrument: InstrumentId) -> Option<PriceBounds> {
        *self.bounds.get(instrument.0)?
    }
}
