//! How each exchange is asked for candles, and how it answers.

use std::fmt;
use std::time::Duration;

use golem_core::{Price, Span, Timestamp, Untrusted};
use serde_json::value::RawValue;

use super::types::{Candle, FetchError};

const BINANCE_INTERVALS: [&str; 15] =
    ["1s", "1m", "3m", "5m", "15m", "30m", "1h", "2h", "4h", "6h", "8h", "12h", "1d", "3d", "1w"];
const COINBASE_INTERVALS: [&str; 6] = ["1m", "5m", "15m", "1h", "6h", "1d"];

/// An exchange that gives out candles with no account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exchange {
    /// Binance spot.
    Binance,
    /// Coinbase Exchange.
    Coinbase,
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

pub(super) struct Request {
    pub(super) path: String,
    pub(super) query: Vec<(&'static str, String)>,
    /// The request asks for bars that open before this.
    pub(super) until: Timestamp,
}

impl Exchange {
    pub(super) fn url(self) -> &'static str {
        match self {
            Self::Binance => "https://data-api.binance.vision",
            Self::Coinbase => "https://api.exchange.coinbase.com",
        }
    }

    /// The least time between requests, well within each exchange's limit.
    pub(super) fn pause(self) -> Duration {
        Duration::from_millis(if self == Self::Binance { 50 } else { 125 })
    }

    fn page_size(self) -> i64 {
        if self == Self::Binance { 1_000 } else { 300 }
    }

    /// How much time one page covers.
    pub(super) fn reach(self, interval: Span) -> Span {
        Span::from_seconds(interval.seconds() * self.page_size())
    }

    pub(super) fn request(
        self,
        market: &str,
        interval: Span,
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Request, FetchError> {
        let offered: &[&str] = if self == Self::Binance { &BINANCE_INTERVALS } else { &COINBASE_INTERVALS };
        let name = offered.iter().find(|name| name.parse() == Ok(interval)).ok_or_else(|| {
            FetchError::Request(format!("{self} has no {interval} bars; choose from {}", offered.join(", ")))
        })?;
        let tokens: Vec<String> = market.split(['/', '-', '_']).map(str::to_ascii_uppercase).collect();
        let plain = tokens
            .iter()
            .all(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        if !plain || tokens.len() > 2 || (self == Self::Coinbase && tokens.len() < 2) {
            return Err(FetchError::Request(format!(
                "`{}` is not a market; write it like ETH/USD",
                Untrusted::excerpt(market)
            )));
        }
        Ok(match self {
            // Binance skips ahead to the first candles that exist, so the window need not be cut.
            Self::Binance => Request {
                path: "/api/v3/klines".into(),
                query: vec![
                    ("symbol", tokens.concat()),
                    ("interval", (*name).into()),
                    ("startTime", (from.unix() * 1_000).to_string()),
                    ("endTime", (to.unix() * 1_000 - 1).to_string()),
                    ("limit", self.page_size().to_string()),
                ],
                until: to,
            },
            Self::Coinbase => {
                let until = to.min(from + self.reach(interval));
                Request {
                    path: format!("/products/{}/candles", tokens.join("-")),
                    query: vec![
                        ("granularity", interval.seconds().to_string()),
                        ("start", from.to_string()),
                        ("end", (until - Span::from_seconds(1)).to_string()),
                    ],
                    until,
                }
            }
        })
    }

    pub(super) fn candles(self, body: &str) -> Result<Vec<Candle>, FetchError> {
        // Coinbase counts seconds, and puts the low and high before the open.
        let (unit, order) =
            if self == Self::Binance { (1_000, [1, 2, 3, 4, 5]) } else { (1, [3, 2, 1, 4, 5]) };
        let candle = |row: &Vec<&RawValue>| {
            let cell = |column: usize| Some(row.get(column)?.get().trim_matches('"'));
            let time = Timestamp::from_unix(cell(0)?.parse::<i64>().ok()? / unit);
            let cells = order.map(|column| cell(column).unwrap_or_default().to_owned());
            let sound = cells[..4].iter().all(|price| price.parse::<Price>().is_ok())
                && (cells[4].is_empty() || cells[4].parse::<f64>().is_ok());
            sound.then_some(Candle { time, cells })
        };
        let rows: Option<Vec<Vec<&RawValue>>> = serde_json::from_str(body).ok();
        let candles = rows.and_then(|rows| rows.iter().map(candle).collect());
        candles.ok_or_else(|| {
            FetchError::Exchange(format!("{self} did not answer with candles: {}", Untrusted::excerpt(body)))
        })
    }
}
