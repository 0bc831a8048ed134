//! Recent prices for Golems to warm up on. They are brought up to date whenever a quote or a machine needs them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use bardo_compute_api::MOST_HISTORY_BARS;
use golem_core::{Span, Timestamp};
use golem_defi::Market;
use golem_market_data::{Bar, Download, Exchange, ReadOptions, Series};

/// A source that has failed is left alone for this long, so that buyers do not queue behind it.
const REST: Duration = Duration::from_secs(15);

/// Where a service gets the past prices of a market.
pub trait PriceSource: Send + Sync {
    /// The bars of this length that open at or after `from` and close by `to`, oldest first.
    fn bars(&self, market: Market, length: Span, from: Timestamp, to: Timestamp) -> Result<Vec<Bar>, String>;
}

/// An exchange's public candles, at its usual address or at this one.
pub(crate) struct ExchangeSource(pub(crate) Exchange, pub(crate) Option<String>);

impl PriceSource for ExchangeSource {
    fn bars(&self, market: Market, length: Span, from: Timestamp, to: Timestamp) -> Result<Vec<Bar>, String> {
        let base = match market.base.symbol() {
            "WETH" => "ETH",
            "cbBTC" | "CBBTC" | "WBTC" => "BTC",
            symbol => symbol,
        };
        // Coinbase has one book for dollars and USDC.
        let quote = match self.0 {
            Exchange::Binance => market.quote.symbol(),
            Exchange::Coinbase => "USD",
        };
        let mut download = Download::new(self.0, &format!("{base}/{quote}"), length, to);
        download.from = Some(from);
        download.url = self.1.clone().unwrap_or(download.url);
        download.bars().map_err(|error| error.to_string())
    }
}

/// What is known of one market in bars of one length.
#[derive(Default)]
struct KnownBars {
    bars: Vec<Bar>,
    /// The earliest time that has been asked for.
    since: Option<Timestamp>,
    /// When the source last failed, and why.
    failure: Option<(Instant, String)>,
}

impl KnownBars {
    /// Asks only for what is missing at either end.
    fn extend(
        &mut self,
        (from, to): (Timestamp, Timestamp),
        length: Span,
        ask: impl Fn(Timestamp, Timestamp) -> Result<Vec<Bar>, String>,
    ) -> Result<(), String> {
        let oldest = to - Span::from_seconds(length.seconds() * MOST_HISTORY_BARS as i64);
        self.bars.retain(|bar| bar.time >= oldest);
        let Some((since, last)) = self.since.zip(self.bars.last().map(|bar| bar.time)) else {
            self.bars = ask(from, to)?;
            self.since = Some(from);
            return Ok(());
        };
        if last + length < to {
            self.bars.extend(ask(last + length, to)?);
        }
        if from < since {
            self.bars.splice(..0, ask(from, since)?);
            self.since = Some(from);
        }
        Ok(())
    }
}

/// The length of a file's bars, and the latest of them.
type FileBars = (Span, Vec<Bar>);
/// A file's length, and when it was last written.
type FileVersion = (u64, SystemTime);

/// A source, and what it has said. There is an entry for each market that the chain lists, in a few lengths of bar.
#[derive(Default)]
pub(crate) struct PriceHistory {
    source: Option<Arc<dyn PriceSource>>,
    known: Mutex<BTreeMap<String, Arc<Mutex<KnownBars>>>>,
    file: Mutex<Option<(FileVersion, FileBars)>>,
}

impl PriceHistory {
    pub(crate) fn new(source: Option<Arc<dyn PriceSource>>) -> Self {
        Self { source, ..Self::default() }
    }

    pub(crate) fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// Up to `count` bars that end at `now`. If the source has failed they are what was known before, with the cause.
    pub(crate) fn latest(
        &self,
        market: Market,
        (length, count): (Span, usize),
        now: Timestamp,
    ) -> (Vec<Bar>, Option<String>) {
        let Some(source) = &self.source else { return (Vec::new(), None) };
        let to = Timestamp::from_unix(now.unix().div_euclid(length.seconds()) * length.seconds());
        let reach = Span::from_seconds(length.seconds() * count.min(MOST_HISTORY_BARS) as i64);
        let from = (to - reach).max(Timestamp::default());
        let mut all = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = all.entry(format!("{market} {length}")).or_default().clone();
        drop(all);
        let mut known = entry.lock().unwrap_or_else(PoisonError::into_inner);
        if known.failure.as_ref().is_none_or(|(when, _)| when.elapsed() > REST) {
            let extended = known.extend((from, to), length, |from, to| source.bars(market, length, from, to));
            known.failure = extended.err().map(|cause| (Instant::now(), cause));
        }
        let bars = known.bars.iter().filter(|bar| bar.time >= from).copied().collect();
        (bars, known.failure.as_ref().map(|(_, cause)| cause.clone()))
    }

    /// The operator's own file, which is read again only once it has changed.
    pub(crate) fn in_file(&self, path: &Path) -> Result<FileBars, String> {
        let version = path.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?)));
        let mut known = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, bars)) = known.as_ref().filter(|(read, _)| Some(*read) == version) {
            return Ok(bars.clone());
        }
        let series = Series::read(path, ReadOptions::default()).map_err(|error| error.to_string())?;
        let bars = (series.interval(), series.last(MOST_HISTORY_BARS).bars().to_vec());
        *known = version.map(|version| (version, bars.clone()));
        Ok(bars)
    }
}
