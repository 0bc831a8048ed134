//! One period of trading.

use golem_core::{Price, Timestamp};
use serde::{Deserialize, Serialize};

/// A candle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bar {
    /// When it opened.
    pub time: Timestamp,
    /// The first price.
    pub open: Price,
    /// The highest.
    pub high: Price,
    /// The lowest.
    pub low: Price,
    /// The last.
    pub close: Price,
}

impl Bar {
    /// A bar that opened at `time`, from its open, high, low and close.
    pub fn new(time: Timestamp, [open, high, low, close]: [Price; 4]) -> Self {
        Self { time, open, high, low, close }
    }

    /// Its prices, without its time.
    #[inline]
    pub fn prices(&self) -> Ohlc {
        Ohlc { open: self.open, high: self.high, low: self.low, close: self.close }
    }
}

/// The four prices of a period whose time is known from elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ohlc {
    /// The first price.
    pub open: Price,
    /// The highest.
    pub high: Price,
    /// The lowest.
    pub low: Price,
    /// The last.
    pub close: Price,
}

impl Ohlc {
    /// A period of which only the first and the last price are known.
    pub fn between(open: Price, close: Price) -> Self {
        let (low, high) = if open.to_f64() <= close.to_f64() { (open, close) } else { (close, open) };
        Self { open, high, low, close }
    }
}
