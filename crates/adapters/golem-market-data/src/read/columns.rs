//! Which column is which: by a header's names, by the user's word, or by the order that exchanges use.

use csv::StringRecord;
use golem_core::Untrusted;

use super::names::{self, CLOSE_TIMES, Label, OPEN_TIMES, PRICES, SYMBOLS, UNNAMED};
use super::options::{ColumnMap, Field, ReadOptions};
use super::symbol::{self, Selection};
use super::timing::Stamp;
use super::{date, number};
use crate::error::ParseError;

pub(super) const MAP_THEM: &str = "say which column is which, by name or by place from 1, as in \
    --columns time=1,open=2,high=3,low=4,close=5,volume=6";
/// Other orders in which exchanges answer: whose each is, and the places of its open, high, low, close and volume.
const OTHER_ORDERS: [(&str, [usize; 5]); 3] = [
    ("open, close, high, low, as Bitfinex and KuCoin have them", [1, 3, 4, 2, 5]),
    ("low, high, open, close, as Coinbase has them", [3, 2, 1, 4, 5]),
    ("turnover, close, high, low, open, as Gate has them", [5, 3, 4, 2, 6]),
];

/// What a volume counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum VolumeUnit {
    #[default]
    Base,
    Quote,
    /// Quote tokens over the last 24 hours, however long the bar is.
    QuoteInADay,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Columns {
    /// The columns that could hold the time, best first.
    pub(super) times: Vec<usize>,
    /// A column that may hold the time of day, where another holds the date.
    pub(super) clock: Option<usize>,
    pub(super) stamp: Stamp,
    /// The offset in a header such as `Time (UTC+8)`.
    pub(super) zone: Option<String>,
    pub(super) prices: [Option<usize>; 4],
    pub(super) volume: Option<usize>,
    pub(super) volume_unit: VolumeUnit,
    /// The column that says which market a row is of.
    pub(super) symbol: Option<usize>,
}

pub(super) fn is_clock(cell: &str) -> bool {
    cell.trim().split_once(':').is_some_and(|(hour, _)| hour.len() <= 2)
}

/// The columns with any of these names, in the order of the names.
fn all_named<'a>(labels: &'a [Label], names: &'a str) -> impl Iterator<Item = usize> + 'a {
    names.split(' ').filter_map(|name| {
        let fits = |label: &Label| label.symbol.is_none() && label.plain == name;
        // Where `t` is the open, `T` is the close.
        labels.iter().position(|label| fits(label) && label.written == name).or(labels.iter().position(fits))
    })
}

/// The place of a column that the user gave.
fn place(given: &str, labels: &[Label], width: usize) -> Option<usize> {
    let exact = labels.iter().position(|label| label.written == given);
    let loose = || labels.iter().position(|label| label.written.to_lowercase() == given.to_lowercase());
    let number = || given.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < width);
    exact.or_else(loose).or_else(number)
}

/// Whether the header has every column that the user gave.
pub(super) fn fits(map: &ColumnMap, labels: &[Label]) -> bool {
    map.0.iter().all(|(_, given)| place(given, labels, labels.len()).is_some())
}

/// Whether a column of closes names the market that is wanted. A join of two tables leaves the other's columns bare.
pub(super) fn has_wanted_close(labels: &[Label], options: &ReadOptions) -> bool {
    let mut named = labels.iter().filter(|label| !label.is_close()).filter_map(Label::split);
    named.any(|(symbol, field)| field == Field::CLOSE && !symbol::best(&[&symbol], options).is_empty())
}

impl Columns {
    /// As much as the names of a header of one market say.
    pub(super) fn named(labels: &[Label]) -> Self {
        let find = |names: &str| all_named(labels, names).next();
        let mut prices = PRICES.map(find);
        // Alone among other names, `C` is a ticker.
        if prices.contains(&None) && find("t").is_none() {
            prices = prices.map(|column| {
                column.filter(|&at| !labels[at].plain.is_ascii() || labels[at].plain.len() > 1)
            });
        }
        let mut columns = Self { prices, clock: find("time"), symbol: find(SYMBOLS), ..Self::default() };
        columns.find_times(labels);
        let volume = |field: Field| labels.iter().position(|label| label.volume() == Some(field));
        (columns.volume, columns.volume_unit) = match (volume(Field::Volume), volume(Field::QuoteVolume)) {
            // Those who give a market capitalisation count volume in money too.
            (Some(base), None) if find("marketcap").is_some() => (Some(base), VolumeUnit::Quote),
            (None, Some(quote)) if find("totalvolume").is_some() => (Some(quote), VolumeUnit::QuoteInADay),
            (None, Some(quote)) => (Some(quote), VolumeUnit::Quote),
            (base, _) => (base, VolumeUnit::Base),
        };
        // CoinGecko's layout is known by its other columns too, since people rename the first.
        let is_coingecko = prices[0].is_none() && find("price").is_some() && find("totalvolume").is_some();
        if is_coingecko || find("snappedat").is_some() {
            columns.stamp = Stamp::Snapshot;
        } else if find("homenotional").is_some() {
            // BitMEX's `timestamp` is the close.
            columns.stamp = Stamp::Close;
        }
        columns
    }

    fn find_times(&mut self, labels: &[Label]) {
        self.times = all_named(labels, OPEN_TIMES).collect();
        if self.times.is_empty() {
            self.times = all_named(labels, CLOSE_TIMES).collect();
            self.stamp = if self.times.is_empty() { Stamp::Open } else { Stamp::Close };
        }
        if self.times.is_empty() {
            let unnamed = UNNAMED.iter().flat_map(|name| all_named(labels, name));
            let likely = labels.iter().position(Label::is_time).into_iter().chain(unnamed);
            self.times.extend(likely.filter(|&column| Some(column) != self.prices[3]).take(1));
        }
        self.zone = self.times.first().and_then(|&time| labels[time].zone());
    }

    pub(super) fn is_whole(&self) -> bool {
        !self.times.is_empty() && self.prices[3].is_some()
    }

    /// Whether another column has the same name as the close.
    pub(super) fn has_several_closes(&self, labels: &[Label]) -> bool {
        let same_as = |close: usize| labels.iter().filter(|label| label.plain == labels[close].plain).count();
        self.prices[3].is_some_and(|close| same_as(close) > 1)
    }

    /// Takes the prices of one symbol from a table with columns for each. Returns whether it is such a table.
    pub(super) fn take_symbol(
        &mut self,
        labels: &[Label],
        selection: &mut Selection,
        options: &ReadOptions,
    ) -> Result<bool, ParseError> {
        let split = Vec::from_iter(labels.iter().map(Label::split));
        let mut symbols: Vec<&str> = Vec::new();
        for (symbol, field) in split.iter().flatten() {
            if matches!(field, Field::Price(_)) && !symbols.contains(&symbol.as_str()) {
                symbols.push(symbol);
            }
        }
        // A lone `USD_price` says nothing of which market it is, where another column does.
        let symbol = match symbols[..] {
            _ if !split.iter().flatten().any(|(_, field)| *field == Field::CLOSE) => return Ok(false),
            [only] if self.symbol.is_some() => only,
            _ => symbols[selection.pick(&symbols, "symbols", options)?],
        };
        let find = |field: Field| split.iter().position(|known| *known == Some((symbol.to_owned(), field)));
        self.prices = [0, 1, 2, 3].map(|price| find(Field::Price(price)));
        self.volume = find(Field::Volume).or(self.volume.filter(|_| symbols.len() == 1));
        // Yahoo writes a coin as `ETH-USD`, and counts its volume in dollars.
        let is_yahoo = symbol.ends_with("-USD") && labels.iter().any(|label| label.symbol.is_some());
        if find(Field::Volume).is_some() {
            self.volume_unit = if is_yahoo { VolumeUnit::Quote } else { VolumeUnit::Base };
        }
        Ok(true)
    }

    /// Takes the close from a table whose columns are headed by a symbol alone, or that has only one of numbers.
    pub(super) fn take_bare_column(
        &mut self,
        labels: &[Label],
        row: &StringRecord,
        selection: &mut Selection,
        options: &ReadOptions,
    ) -> Result<(), ParseError> {
        let could_be_close = |&at: &usize| {
            let (label, cell) = (&labels[at], row.get(at).unwrap_or_default().trim());
            let is_other =
                label.is_time() || label.volume().is_some() || UNNAMED.contains(&label.plain.as_str());
            let is_wanted = !symbol::best(&[&label.written], options).is_empty();
            !is_other && (is_wanted || number::is_numeric(cell) || number::is_missing(cell))
        };
        let candidates = Vec::from_iter((0..labels.len()).filter(could_be_close));
        let headings = Vec::from_iter(candidates.iter().map(|&at| labels[at].written.as_str()));
        let has_other_prices = labels.iter().any(|label| {
            label.plain.len() > 1 && PRICES[..3].iter().any(|names| names::is_among(names, &label.plain))
        });
        if self.times.is_empty() || has_other_prices {
            return Ok(());
        }
        if let [only] = headings[..] {
            selection.notes.push(format!("`{}` was taken as the close", Untrusted::excerpt(only)));
            selection.notes.extend(symbol::mismatch(only, options));
            self.prices[3] = Some(candidates[0]);
        } else if !symbol::best(&headings, options).is_empty() {
            self.prices[3] = Some(candidates[selection.pick(&headings, "symbols", options)?]);
            self.volume = None;
        }
        Ok(())
    }

    /// For rows with no header: time, open, high, low, close and volume, as Binance, Kraken and freqtrade have them.
    pub(super) fn unnamed(rows: &[StringRecord]) -> Self {
        let cell = |at: usize| rows[0].get(at).unwrap_or_default().trim();
        // pandas numbers its rows, and MetaTrader has the time of day in a column of its own.
        let time = usize::from(cell(0) == "0" && date::parse(cell(1), None).is_ok());
        let clock = Some(time + 1).filter(|&at| is_clock(cell(at)));
        let first = clock.unwrap_or(time) + 1;
        let mut columns = Self { times: vec![time], clock, ..Self::default() };
        match rows[0].len().saturating_sub(first) {
            1 => columns.prices[3] = Some(first),
            0 | 2 | 3 => {}
            cells => {
                columns.prices = [0, 1, 2, 3].map(|price| Some(first + price));
                // Kraken's API puts a mean price before the volume.
                let has_mean =
                    cells == 7 && share_enclosed(rows, [first + 4, first + 1, first + 2, first + 3]) > 0.5;
                columns.volume = (cells > 4).then_some(first + 4 + usize::from(has_mean));
            }
        }
        columns
    }

    /// Changes to the one other exchange's order that fits every row, if the usual order does not.
    pub(super) fn find_order(&mut self, rows: &[StringRecord], notes: &mut Vec<String>) {
        let fits = |(_, [open, high, low, close, _]): &(&str, [usize; 5])| {
            share_enclosed(rows, [*open, *high, *low, *close]) == 1.0
        };
        if self.prices[0] == Some(1)
            && share_enclosed(rows, [1, 2, 3, 4]) < 0.8
            && let [(words, [prices @ .., volume])] =
                Vec::from_iter(OTHER_ORDERS.into_iter().filter(fits))[..]
        {
            self.prices = prices.map(Some);
            self.volume = Some(volume).filter(|&volume| volume < rows[0].len());
            notes.push(format!("the columns after the time were read as {words}"));
        }
    }

    /// Takes the columns that the user gave, in place of any that were found.
    pub(super) fn follow(
        &mut self,
        map: &ColumnMap,
        labels: &[Label],
        width: usize,
    ) -> Result<(), ParseError> {
        for (field, given) in &map.0 {
            let at = place(given, labels, width).ok_or_else(|| {
                let found = match labels {
                    [] => format!("its {width} columns have no header"),
                    _ => {
                        format!("it has {}", symbol::list(labels.iter().map(|label| label.written.as_str())))
                    }
                };
                ParseError::new(format!(
                    "--columns: there is no column `{}`; {found}",
                    Untrusted::excerpt(given)
                ))
            })?;
            match field {
                Field::OpenTime | Field::CloseTime => {
                    self.stamp = if *field == Field::OpenTime { Stamp::Open } else { Stamp::Close };
                    (self.times, self.zone) = (vec![at], labels.get(at).and_then(Label::zone));
                }
                Field::Price(price) => self.prices[*price] = Some(at),
                Field::Volume => (self.volume, self.volume_unit) = (Some(at), VolumeUnit::Base),
                Field::QuoteVolume => (self.volume, self.volume_unit) = (Some(at), VolumeUnit::Quote),
                Field::Symbol => self.symbol = Some(at),
            }
        }
        Ok(())
    }
}

/// The share of rows whose high and low enclose the open and close, if those are in these places.
fn share_enclosed(rows: &[StringRecord], places: [usize; 4]) -> f64 {
    let is_enclosed = |row: &&StringRecord| match places.map(|at| row.get(at).and_then(number::value)) {
        [Some(open), Some(high), Some(low), Some(close)] => low <= open.min(close) && open.max(close) <= high,
        _ => false,
    };
    rows.iter().filter(is_enclosed).count() as f64 / rows.len() as f64
}
