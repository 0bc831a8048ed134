//! The present prices, and what stands between a position and a loss.

use golem_core::format::{duration, number};
use golem_core::{Price, Span, Timestamp, Untrusted};
use serde::{Deserialize, Serialize};

/// Prices that are older than this are not called the present ones.
const FRESH: Span = Span::from_seconds(45);

/// What only a Golem's host or its chain can say of the present. No fact records it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outlook {
    /// When the prices were read from the chain. A replay has no such time.
    pub priced_at: Option<Timestamp>,
    /// Each market's price.
    pub prices: Vec<MarketPrice>,
    /// Where a pool and its oracle have parted, equity is at the lower of the two. This is what the higher would make it.
    pub equity_at_best: Option<Untrusted>,
    /// The exits in force, in words, with their levels.
    pub exits: Vec<Untrusted>,
    /// The same for the limits.
    pub limits: Vec<Untrusted>,
    /// Whether the strategy has any stop, exit or loss limit. An older Golem does not say.
    pub has_stop: Option<bool>,
    /// Why no stop of a running Golem could act now, if none could.
    pub exit_blocked: Option<Untrusted>,
    /// Which limit has stopped it and what ends that, if one has.
    pub halt: Option<Untrusted>,
    /// How long it is until every window of the rules is full, unless they are.
    #[serde(rename = "warm_up_seconds")]
    pub warm_up: Option<Span>,
    /// Each open order, in words.
    pub open_orders: Vec<Untrusted>,
    /// What it does with its position when its line ends, as a clause.
    pub end_of_line: Option<Untrusted>,
    /// For a Golem that is not running: what the chain shows that its books do not, or why it could not be asked.
    pub chain_note: Option<Untrusted>,
}

/// One market's price, in the quote token.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MarketPrice {
    /// The market, as `ETH/USDC`.
    pub market: Untrusted,
    /// The price that equity is worked out at.
    pub price: Price,
    /// The pool's and the oracle's, if they have parted.
    pub parted: Option<PartedPrices>,
}

/// Prices that disagree.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PartedPrices {
    /// The pool's.
    pub pool: Price,
    /// The oracle's.
    pub oracle: Price,
}

impl MarketPrice {
    fn words(&self) -> String {
        let figure = |price: Price| number(price.to_f64());
        match self.parted {
            Some(PartedPrices { pool, oracle }) => {
                format!("{} {} in the pool, but {} by the oracle", self.market, figure(pool), figure(oracle))
            }
            None => format!("{} {}", self.market, figure(self.price)),
        }
    }
}

impl Outlook {
    /// The age of the prices, if they are too old to be called the present ones.
    pub fn staleness(&self, now: Timestamp) -> Option<Span> {
        self.priced_at.map(|read| now - read).filter(|&age| age > FRESH)
    }

    /// The prices and their age in words, if there are any.
    pub fn describe_prices(&self, now: Timestamp) -> Option<String> {
        self.prices_aged(self.staleness(now))
    }

    /// The same when nothing will read them again, so that even fresh ones give their age.
    pub fn describe_last_prices(&self, now: Timestamp) -> Option<String> {
        self.prices_aged(self.priced_at.map(|read| (now - read).max(Span::from_seconds(1))))
    }

    fn prices_aged(&self, age: Option<Span>) -> Option<String> {
        let age = match (age, self.priced_at) {
            (Some(age), _) => format!(", as of {} ago", duration(age)),
            (None, Some(_)) => ", now".into(),
            (None, None) => ", at the last close".into(),
        };
        let prices = Vec::from_iter(self.prices.iter().map(MarketPrice::words));
        (!prices.is_empty()).then(|| prices.join("; ") + &age)
    }

    /// The exits, the limits, the warm-up and the open orders, each under a label.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let joined = |all: &[Untrusted]| {
            (!all.is_empty()).then(|| Vec::from_iter(all.iter().map(ToString::to_string)).join("; "))
        };
        let facts = [
            ("At best", self.equity_at_best.as_ref().map(ToString::to_string)),
            ("Chain", self.chain_note.as_ref().map(ToString::to_string)),
            ("Orders", joined(&self.open_orders)),
            ("Exits", joined(&self.exits)),
            ("Limits", joined(&self.limits).or((!self.exits.is_empty()).then(|| "none".into()))),
            ("Rules", self.warm_up.map(|left| format!("warming up, {} left", duration(left)))),
        ];
        facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }
}
