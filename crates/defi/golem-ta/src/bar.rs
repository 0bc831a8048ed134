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
    /// How much was traded. A bar without it is stored as it always was.
    #[serde(default, skip_serializing_if = "Volume::is_unknown")]
    pub volume: Volume,
}

impl Bar {
    /// A bar that opened at `time`, from its open, high, low and close.
    pub fn new(time: Timestamp, [open, high, low, close]: [Price; 4]) -> Self {
        Self { time, open, high, low, close, volume: Volume::UNKNOWN }
    }

    /// The same bar with this volume.
    pub fn with_volume(self, volume: Volume) -> Self {
        Self { volume, ..self }
    }

    /// Its prices, without its time.
    #[inline]
    pub fn prices(&self) -> Ohlc {
        Ohlc { open: self.open, high: self.high, low: self.low, close: self.close }
    }
}

/// The whole base tokens that were traded in a bar, if its source says. It takes eight bytes, because a price file
/// holds millions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Option<f64>", into = "Option<f64>")]
pub struct Volume(f64);

// It is never NaN.
impl Eq for Volume {}

impl Volume {
    /// The source does not say.
    pub const UNKNOWN: Self = Self(-1.0);

    /// So many whole base tokens. A number that cannot be a volume gives [`Self::UNKNOWN`].
    #[inline]
    pub fn new(tokens: f64) -> Self {
        if tokens.is_finite() && tokens >= 0.0 { Self(tokens) } else { Self::UNKNOWN }
    }

    /// The whole base tokens, if they are known.
    #[inline]
    pub fn get(self) -> Option<f64> {
        (self.0 >= 0.0).then_some(self.0)
    }

    /// Whether the source does not say.
    pub fn is_unknown(&self) -> bool {
        self.get().is_none()
    }
}

impl Default for Volume {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl From<Option<f64>> for Volume {
    fn from(tokens: Option<f64>) -> Self {
        tokens.map_or(Self::UNKNOWN, Self::new)
    }
}

impl From<Volume> for Option<f64> {
    fn from(volume: Volume) -> Self {
        volume.get()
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
