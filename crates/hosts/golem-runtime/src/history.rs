//! Earlier prices from a file, which fill the windows of a Golem on a chain: at its birth, and whenever they lack any.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use golem_core::{Price, Span, Timestamp};
use golem_market_data::{Bar, ReadOptions, Series};
use golem_portfolio::InstrumentId;

use crate::error::Error;

/// The most bars that are taken from a file.
const MOST_BARS: usize = 100_000;
/// A file whose prices are further than this factor from the chain's is of some other market.
const OTHER_MARKET: f64 = 3.0;
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// A file of recent prices of the market that is listed first. It need not exist yet.
#[derive(Clone, Debug)]
pub struct HistoryFile {
    /// Where it is.
    pub path: PathBuf,
    /// How to read it.
    pub options: ReadOptions,
    /// The files of the further markets, in the strategy's order. They are read whenever the first is.
    pub others: Vec<PathBuf>,
    /// Whether a service brings them up to date, so that there is nothing for the owner to do.
    pub is_kept_fresh: bool,
}

impl HistoryFile {
    /// An owner's own file, of the first market alone.
    pub fn new(path: PathBuf, options: ReadOptions) -> Self {
        Self { path, options, others: Vec::new(), is_kept_fresh: false }
    }
}

/// A file's length, and when it was last written.
type Version = (u64, Option<SystemTime>);

/// Notices a history file that has appeared or changed.
pub(crate) struct HistoryWatcher {
    pub(crate) file: HistoryFile,
    last_look: Option<Instant>,
    seen: Option<Version>,
}

impl HistoryWatcher {
    pub(crate) fn new(file: HistoryFile) -> Self {
        Self { file, last_look: None, seen: None }
    }

    /// Whether the file is there, and is not as it was at the last look.
    pub(crate) fn has_changed(&mut self) -> bool {
        if self.last_look.is_some_and(|last| last.elapsed() < LOOK_EVERY) {
            return false;
        }
        self.last_look = Some(Instant::now());
        let version = self.file.path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        std::mem::replace(&mut self.seen, version) != version && version.is_some()
    }

    /// An instrument's closes before `next_close`, by their times. There are none if its file is missing, or is a pipe, which
    /// could hold up the heartbeat. `price` is the chain's, of the first market.
    pub(crate) fn closes(
        &self,
        instrument: InstrumentId,
        tick: Span,
        next_close: Timestamp,
        price: Price,
    ) -> Result<BTreeMap<Timestamp, Price>, Error> {
        let path = std::iter::once(&self.file.path).chain(&self.file.others).nth(instrument.0);
        let Some(path) = path.filter(|path| path.is_file()) else { return Ok(BTreeMap::new()) };
        let series = Series::read(path, self.file.options.clone());
        let series = series.map_err(|error| Error::Input(error.to_string()))?;
        let bars = match instrument {
            InstrumentId(0) => closed_bars(&series, tick, next_close - tick, price)?,
            _ => joined_bars(&series, tick, next_close - tick)?,
        };
        Ok(bars.into_iter().map(|bar| (bar.time + tick, bar.close)).collect())
    }
}

/// The start of the bar that holds a time.
pub(crate) fn floor(time: Timestamp, tick: Span) -> Timestamp {
    Timestamp::from_unix(time.unix().div_euclid(tick.seconds()) * tick.seconds())
}

/// A history's bars that have closed by `now`, joined into bars of one tick.
fn joined_bars(series: &Series, tick: Span, now: Timestamp) -> Result<Vec<Bar>, Error> {
    let interval = series.interval();
    if tick.seconds() % interval.seconds() != 0 {
        return Err(Error::Input(format!(
            "{} has bars of {interval}, which do not make up a tick of {tick}",
            series.name()
        )));
    }
    let period = |bar: &Bar| floor(bar.time, tick);
    let join = |parts: &[Bar]| {
        let (first, last) = (parts.first()?, parts.last()?);
        let high = parts.iter().map(|bar| bar.high).max_by(|a, b| a.to_f64().total_cmp(&b.to_f64()))?;
        let low = parts.iter().map(|bar| bar.low).min_by(|a, b| a.to_f64().total_cmp(&b.to_f64()))?;
        let (time, closed) = (period(first), last.time + interval);
        (closed >= time + tick && closed <= now).then(|| Bar::new(time, [first.open, high, low, last.close]))
    };
    let mut bars: Vec<Bar> = series.bars().chunk_by(|a, b| period(a) == period(b)).filter_map(join).collect();
    bars.drain(..bars.len().saturating_sub(MOST_BARS));
    Ok(bars)
}

/// Whether a history's last price is too far from the chain's to be of the same market.
pub fn is_other_market(last: Price, on_chain: Price) -> bool {
    (last.to_f64() / on_chain.to_f64()).ln().abs() > OTHER_MARKET.ln()
}

/// The same as [`joined_bars`] for the first market, whose `price` on the chain they must be near.
pub(crate) fn closed_bars(
    series: &Series,
    tick: Span,
    now: Timestamp,
    price: Price,
) -> Result<Vec<Bar>, Error> {
    let bars = joined_bars(series, tick, now)?;
    match bars.last() {
        Some(last) if is_other_market(last.close, price) => Err(Error::Input(format!(
            "the history ends at a price of {}, and the pool's is {price}; is it of this market?",
            last.close
        ))),
        _ => Ok(bars),
    }
}
