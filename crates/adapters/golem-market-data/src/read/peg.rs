//! What a dollar token was worth over time.

use std::path::Path;

use golem_core::{Price, Span, Timestamp};
use golem_ta::Ohlc;

use super::container::read_limited;
use super::options::ReadOptions;
use super::sheet::Sheet;
use super::symbol::Selection;
use super::{candles, document};
use crate::error::ParseError;
use crate::{DataError, Series};

/// Chainlink sets a dollar token's feed at least daily.
const STALE: Span = Span::from_seconds(26 * 3_600);

/// A dollar token's price in dollars. Each stands until the next.
#[derive(Clone, Debug)]
pub struct Peg(Vec<(Timestamp, f64)>);

impl Peg {
    /// Reads a Chainlink feed's rounds, with `updatedAt` and `answer`, or any file of candles.
    pub fn read(path: &Path, options: ReadOptions) -> Result<Self, DataError> {
        let bytes = read_limited(path, Series::MAX_BYTES)?;
        Self::parse(&bytes, &options).map_err(|fault| fault.in_file(&path.to_string_lossy()))
    }

    fn parse(bytes: &[u8], options: &ReadOptions) -> Result<Self, ParseError> {
        let prices: Vec<(Timestamp, f64)> =
            document::open(bytes, options, Selection::default(), |document| {
                let Some(sheet) = Sheet::with("answer", document.text) else {
                    let series = candles::series("", document, options)?;
                    let closes =
                        series.bars.iter().map(|bar| (bar.time.after(series.interval), bar.close.to_f64()));
                    return Ok(closes.collect());
                };
                let answer = sheet.column("answer")?;
                let whole = |number: f64| if number > 1e3 { number / 1e8 } else { number };
                sheet.rows(options, |cells| Ok(Some(whole(cells.number(answer, 1e-6..=1e10)?))))
            })?;
        match prices.iter().any(|(_, price)| (0.9..1.1).contains(price)) {
            true => Ok(Self(prices)),
            false => Err(ParseError::new("has no price near 1")
                .help("it should be the quote token's price in dollars")),
        }
    }

    fn refuge_at(&self, time: Timestamp) -> Option<Price> {
        let (set, price) = self.0[self.0.partition_point(|round| round.0 <= time).checked_sub(1)?];
        Price::nearest(1.0 / price, 9).ok().filter(|_| time - set <= STALE)
    }
}

impl Series {
    /// Adds the prices of a strategy's refuge, which is taken to stay at a dollar while the quote token moves.
    /// Returns how many bars have one.
    pub fn add_refuge(&mut self, peg: &Peg) -> usize {
        self.add_prices(|open, close| Some(Ohlc::between(peg.refuge_at(open)?, peg.refuge_at(close)?)))
    }
}
