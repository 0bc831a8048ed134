//! Which column is which, by the names that vendors give them.

use crate::error::ParseError;

/// Names for the time that a bar opens, best first. CoinMarketCap's `timestamp` is the close.
const TIME: [&str; 20] = [
    "timeopen",
    "opentime",
    "snappedat",
    "unix",
    "unixtimestamp",
    "unixtime",
    "starttime",
    "timestamp",
    "datetime",
    "date",
    "eventdate",
    "time",
    "gmttime",
    "datum",
    "fecha",
    "data",
    "day",
    "start",
    "ts",
    "t",
];
const PRICES: [&[&str]; 4] = [
    &["open", "o", "eröffn", "apertura", "ouv"],
    &["high", "h", "hoch", "máximo", "plushaut"],
    &["low", "l", "tief", "mínimo", "plusbas"],
    &["close", "closelast", "closing", "c", "price", "last", "zuletzt", "último", "dernier", "adjclose"],
];

#[derive(Clone, Debug)]
pub(super) struct Columns {
    /// The columns that could hold the time, best first. There is at least one.
    pub(super) times: Vec<usize>,
    /// A column that may hold the time of day, where another holds the date.
    pub(super) clock: Option<usize>,
    pub(super) prices: [Option<usize>; 4],
    pub(super) snapshots: bool,
    /// The offset in a header such as `Time (UTC+8)`.
    pub(super) zone: Option<String>,
}

/// Drops case, punctuation, units in brackets and the word "price": `Close Price (USD)` is `close`.
fn plain(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or_default();
    let name: String =
        name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    let mut name = name.as_str();
    for suffix in ["utc", "usd", "ms", "price"] {
        name = name.strip_suffix(suffix).filter(|rest| !rest.is_empty()).unwrap_or(name);
    }
    name.strip_prefix("price").filter(|rest| !rest.is_empty()).unwrap_or(name).to_owned()
}

impl Columns {
    /// Time, open, high, low and close, as Binance, Kraken and freqtrade order them.
    pub(super) fn unnamed() -> Self {
        Self { times: vec![0], clock: None, prices: [1, 2, 3, 4].map(Some), snapshots: false, zone: None }
    }

    /// The same with the time of day in a column of its own, as MetaTrader has it.
    pub(super) fn unnamed_with_clock() -> Self {
        Self { clock: Some(1), prices: [2, 3, 4, 5].map(Some), ..Self::unnamed() }
    }

    /// Reads a header. `Ok(None)` means that the line is not one.
    pub(super) fn named<'a>(header: impl Iterator<Item = &'a str>) -> Result<Option<Self>, ParseError> {
        let header: Vec<&str> = header.collect();
        let names: Vec<String> = header.iter().map(|name| plain(name)).collect();
        let find = |name: &&str| names.iter().position(|known| known == name);
        let prices = PRICES.map(|spellings| spellings.iter().find_map(find));
        let mut times: Vec<usize> = TIME.iter().filter_map(find).collect();
        // yfinance heads its dates `Price`, and pandas leaves them unnamed.
        if times.is_empty() && prices[3].is_some() {
            let unnamed = ["price", "", "unnamed0", "index"].iter().filter_map(find);
            times.extend(unnamed.filter(|&column| Some(column) != prices[3]).take(1));
        }
        let looks_like_one = prices.iter().flatten().count() >= 3;
        match (times.first(), prices[3]) {
            (Some(_), Some(close)) if names.get(close + 1) == Some(&names[close]) => {
                Err(ParseError::new("the header has several columns of closes")
                    .help("export one market to a file"))
            }
            (Some(&time), Some(_)) => {
                let snapshots = names[time] == "snappedat";
                let unit = header[time]
                    .split(['(', ')', '[', ']'])
                    .nth(1)
                    .unwrap_or_default()
                    .to_uppercase()
                    .replace(' ', "");
                let zone = ["UTC+", "UTC-", "GMT+", "GMT-"]
                    .iter()
                    .any(|start| unit.starts_with(start))
                    .then_some(unit);
                Ok(Some(Self { zone, clock: find(&"time"), times, prices, snapshots }))
            }
            (_, None) if looks_like_one => Err(ParseError::new("the header has no `close` column")),
            (None, _) if looks_like_one => {
                Err(ParseError::new("the header has no `date`, `time` or `timestamp` column"))
            }
            _ => Ok(None),
        }
    }
}
