//! Candles from files as vendors and spreadsheets save them, from exchanges, and from a seeded simulation.
//!
//! A [`Series`] is in time order with no repeats, and holds no bar that its source did not: gaps are
//! counted, never filled. Where a file could mean two things, reading stops and names the option that
//! settles it.
//!
//! ```
//! use golem_market_data::{ReadOptions, Series};
//!
//! let text = "Datum;Open;High;Low;Close\n14.01.2024;2.578,19;2.578,69;2.470;2.472,87\n\
//!             13.01.2024;2.522,55;2.590;2.497,5;2.578,19\n";
//! let series = Series::parse("eth.csv", text.as_bytes(), ReadOptions::default())?;
//! assert_eq!(series.bars()[0].time.to_string(), "2024-01-13T00:00:00Z");
//! assert_eq!(series.bars()[1].close.to_string(), "2472.87");
//! # Ok::<(), golem_market_data::DataError>(())
//! ```

mod error;
mod fetch;
mod read;
mod series;
mod simulated;
mod spacing;

pub use error::DataError;
pub use fetch::{Download, Exchange, FetchError, FetchProgress, Fetched};
pub use golem_ta::{Activity, Bar, Interest, Leg, Ohlc, Volume};
pub use read::{
    BinaryDecoder, BinaryFormat, ColumnMap, ColumnMapError, DATA_EXTENSIONS, DateOrder, DecimalMark,
    DecodeFailure, DecodedTable, Peg, Rates, RawLog, ReadOptions, install_binary_decoder, read_limited,
};
pub use series::{Gap, Series};
pub use simulated::Simulation;
