//! What a dollar token was worth over time, and other markets' prices beside a series.

use std::path::Path;

use golem_core::{Price, Span, Timestamp, text};
use golem_ta::Activity;
use golem_ta::{Bar, Ohlc};

use super::container;
use super::container::read_limited;
use super::options::ReadOptions;
use super::sheet::Sheet;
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
        Self::parse(&bytes, options).map_err(|fault| fault.in_file(&path.to_string_lossy()))
    }

    fn parse(bytes: &[u8], options: ReadOptions) -> Result<Self, ParseError> {
        let unpacked = container::unpack(bytes)?;
        let prices = match Sheet::with("answer", &text::decode(&unpacked)) {
            Some(sheet) => {
                let answer = sheet.column("answer")?;
                let whole = |number: f64| if number > 1e3 { number / 1e8 } else { number };
                sheet.rows(options, |cells| Ok(Some(whole(cells.number(answer, 1e-6..=1e10)?))))?
            }
            None => {
                let series = super::parse("", bytes, options)?;
                series.bars.iter().map(|bar| (bar.time + series.interval, bar.close.to_f64())).collect()
            }
        };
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
    /// Adds the prices of the next of a strategy's other markets, whose bars are as long as these. Returns how many
    /// bars have one.
    pub fn add_market(&mut self, other: &Self) -> usize {
        self.keep_time_through_gaps(other);
        let mut rest = other.bars.iter().peekable();
        self.add_prices(|open, _| {
            while rest.next_if(|bar| bar.time < open).is_some() {}
            rest.next_if(|bar| bar.time == open).map(Bar::prices)
        })
    }

    /// The same for its refuge, which is taken to stay at a dollar while the quote token moves.
    pub fn add_refuge(&mut self, peg: &Peg) -> usize {
        self.add_prices(|open, close| Some(Ohlc::between(peg.refuge_at(open)?, peg.refuge_at(close)?)))
    }

    /// Adds a bar with no price wherever another market traded in one of this one's gaps, so that its stops are read.
    fn keep_time_through_gaps(&mut self, other: &Self) {
        let mut fillers = Vec::new();
        for (place, pair) in self.bars.windows(2).enumerate() {
            let (before, after) = (pair[0], pair[1]);
            if after.time - before.time <= self.interval {
                continue;
            }
            let later = &other.bars[other.bars.partition_point(|bar| bar.time <= before.time)..];
            let inside =
                later.iter().map(|bar| bar.time).take_while(|&time| time + self.interval <= after.time);
            let on_grid =
                inside.filter(|&time| (time - before.time).seconds() % self.interval.seconds() == 0);
            fillers.extend(on_grid.map(|time| (place + 1, Bar::new(time, [before.close; 4]))));
        }
        if fillers.is_empty() {
            return;
        }
        let no_price = Activity { is_first_missing: true, ..Activity::default() };
        self.activity.resize_with(self.bars.len(), Activity::default);
        insert_all(&mut self.activity, fillers.iter().map(|(place, _)| (*place, no_price.clone())));
        for column in &mut self.further {
            insert_all(column, fillers.iter().map(|(place, _)| (*place, None)));
        }
        insert_all(&mut self.bars, fillers.into_iter());
    }

    /// `prices` is given the open and the close time of each bar in turn.
    fn add_prices(&mut self, mut prices: impl FnMut(Timestamp, Timestamp) -> Option<Ohlc>) -> usize {
        let column = Vec::from_iter(self.bars.iter().map(|bar| prices(bar.time, bar.time + self.interval)));
        let covered = column.iter().flatten().count();
        self.further.push(column);
        covered
    }
}

/// Puts each new item before the old one at its place. The places must be in order.
fn insert_all<T>(items: &mut Vec<T>, new: impl Iterator<Item = (usize, T)>) {
    let mut new = new.peekable();
    for (place, item) in std::mem::take(items).into_iter().enumerate() {
        while let Some((_, inserted)) = new.next_if(|(before, _)| *before == place) {
            items.push(inserted);
        }
        items.push(item);
    }
}
