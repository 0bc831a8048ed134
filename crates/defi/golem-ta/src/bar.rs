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
}
