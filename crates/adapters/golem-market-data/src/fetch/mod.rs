//! Downloads candles from an exchange into a CSV file, a page at a time.

mod client;
mod exchange;
mod store;
mod types;

use std::path::Path;

use client::{Client, Patience};
pub use exchange::Exchange;
use golem_core::{Span, Timestamp};
use golem_ta::Bar;
use store::Store;
use types::Candle;
pub use types::{FetchError, FetchProgress};

/// What a finished download did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetched {
    /// Rows that the file already had.
    pub kept: u64,
    /// Rows that were added.
    pub added: u64,
}

/// What to download.
#[derive(Clone, Debug)]
pub struct Download {
    /// Where from.
    pub exchange: Exchange,
    /// The exchange's address, without a path.
    pub url: String,
    /// The market, as `ETH/USDT` or in the exchange's own spelling.
    pub market: String,
    /// The length of a bar.
    pub interval: Span,
    /// The first bar opens at or after this. Without it, a new file starts a year before `to`, and an
    /// existing one keeps its start.
    pub from: Option<Timestamp>,
    /// The last bar closes at or before this. Pass no later than the present, or it may be unfinished.
    pub to: Timestamp,
}

impl Download {
    /// A download from the exchange's public address.
    pub fn new(exchange: Exchange, market: &str, interval: Span, to: Timestamp) -> Self {
        Self { exchange, url: exchange.url().into(), market: market.into(), interval, from: None, to }
    }

    /// Downloads into `path`. If an earlier download left rows there, this one carries on after them.
    pub fn run(&self, path: &Path, mut progress: impl FnMut(FetchProgress)) -> Result<Fetched, FetchError> {
        let from = self.from.unwrap_or(self.to - Span::YEAR).max(Timestamp::default());
        if self.to - from < self.interval {
            return Err(FetchError::Request(format!(
                "no whole {} bar lies between {} and {}",
                self.interval, from, self.to
            )));
        }
        let mut store = Store::open(path)?;
        let mut client = Client::new(self.exchange.pause(), Patience::LONG)?;
        let mut page =
            |from, to, progress: &mut dyn FnMut(FetchProgress)| self.page(&mut client, from, to, progress);
        let (kept, mut cursor) = (store.rows(), from);
        if let Some((first, last)) = store.ends() {
            let other = |what: &str| {
                FetchError::Request(format!("{} {what}; download to another file", path.display()))
            };
            // Asking for the last row again proves that the file holds this market, bar length and exchange.
            let (again, _) = page(last.time, last.time + self.interval, &mut progress)?;
            if !again.first().is_some_and(|candle| store::same(candle, &last)) {
                return Err(other("holds another market, bar length or exchange"));
            }
            let just_before =
                self.from.map_or(first, |from| from.max(first - self.exchange.reach(self.interval)));
            if first - just_before >= self.interval && !page(just_before, first, &mut progress)?.0.is_empty()
            {
                return Err(other(&format!("begins at {first}, and rows can only be added at its end")));
            }
            cursor = last.time + self.interval;
        }
        let start = cursor;
        while self.to - cursor >= self.interval {
            let (candles, next) = page(cursor, self.to, &mut progress)?;
            store.append(&candles)?;
            cursor = next;
            progress(FetchProgress::Reached(cursor, (cursor - start).over(self.to - start)));
        }
        if store.rows() == 0 {
            return Err(FetchError::Request(format!(
                "{} has no candles of that market from {} to {}",
                self.exchange, from, self.to
            )));
        }
        Ok(Fetched { kept, added: store.rows() - kept })
    }

    /// Downloads into memory, and gives up soon on an exchange that fails.
    pub fn bars(&self) -> Result<Vec<Bar>, FetchError> {
        let mut client = Client::new(self.exchange.pause(), Patience::SHORT)?;
        let (mut bars, mut cursor) = (Vec::new(), self.from.unwrap_or(self.to - Span::YEAR));
        while self.to - cursor >= self.interval {
            let (candles, next) = self.page(&mut client, cursor, self.to, &mut |_| ())?;
            bars.extend(candles.iter().filter_map(Candle::bar));
            cursor = next;
        }
        Ok(bars)
    }

    /// One request's finished candles within `from..to`, in order, and where the next request starts.
    fn page(
        &self,
        client: &mut Client,
        from: Timestamp,
        to: Timestamp,
        progress: &mut dyn FnMut(FetchProgress),
    ) -> Result<(Vec<Candle>, Timestamp), FetchError> {
        let request = self.exchange.request(&self.market, self.interval, from, to)?;
        let url = format!("{}{}", self.url.trim_end_matches('/'), request.path);
        let mut candles = self.exchange.candles(&client.get(&url, &request.query, progress)?)?;
        candles.retain(|candle| {
            candle.time >= from && candle.time < request.until && candle.time + self.interval <= to
        });
        candles.sort_by_key(|candle| candle.time);
        candles.dedup_by_key(|candle| candle.time);
        let after_last = candles.last().map(|last| last.time + self.interval);
        let next = after_last.filter(|_| self.exchange == Exchange::Binance).unwrap_or(request.until);
        Ok((candles, next))
    }
}
