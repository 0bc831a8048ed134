//! A download's rows, progress and errors.

use std::time::Duration;

use golem_core::Timestamp;
use golem_ta::Bar;

/// Why a download stopped. The pages before it are kept.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    /// What was asked for is wrong, and asking again would not help.
    #[error("{0}")]
    Request(String),
    /// The exchange could not be reached, refused, or answered nonsense.
    #[error("{0}")]
    Exchange(String),
    /// The file could not be written.
    #[error("cannot write the file: {0}")]
    File(#[from] std::io::Error),
}

/// How a download is going.
#[derive(Clone, Debug, PartialEq)]
pub enum FetchProgress {
    /// Everything before this time is on disk, which is this share of what was left to do.
    Reached(Timestamp, f64),
    /// A request failed for this reason, and will be sent again after this long.
    Waiting(String, Duration),
}

/// One row of the file, with its numbers as the exchange wrote them.
#[derive(Clone, Debug)]
pub(super) struct Candle {
    pub(super) time: Timestamp,
    /// Open, high, low, close and volume.
    pub(super) cells: [String; 5],
}

impl Candle {
    pub(super) fn bar(&self) -> Option<Bar> {
        let price = |column: usize| self.cells[column].parse().ok();
        let bar = Bar::new(self.time, [price(0)?, price(1)?, price(2)?, price(3)?]);
        Some(bar.with_volume(self.cells[4].parse::<f64>().ok().into()))
    }
}
