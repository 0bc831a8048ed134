//! Round trips, and what they add up to.

use golem_core::format::{change, count, duration, grouped, money, percent};
use golem_core::{Amount, Price, Span, Timestamp, Token, Untrusted};
use serde::{Deserialize, Serialize};

/// A position in one market, from its first purchase until nothing is held, provided or owed there. Amounts are in the
/// quote token.
#[derive(Clone, Debug, PartialEq)]
pub struct RoundTrip {
    /// The market's base token.
    pub asset: Token,
    /// The time of its first fill or move.
    pub opened: Timestamp,
    /// That of its last, unless it is still open.
    pub closed: Option<Timestamp>,
    /// The name of the rule or the command that opened it.
    pub opened_by: Untrusted,
    /// That of the rule, the exit or the limit that closed it.
    pub closed_by: Option<Untrusted>,
    /// How many swaps it took.
    pub fills: u64,
    /// The mean price of its purchases, if it made any.
    pub entry_price: Option<f64>,
    /// The mean price of its sales, if it made any.
    pub exit_price: Option<f64>,
    /// The most money that was in it at once, at cost.
    pub size: Amount,
    /// What it made, net of fees, slippage, gas and interest. An open one is valued at the last close.
    pub profit: Amount,
    /// The profit over the size.
    pub net_return: f64,
    /// Its deepest loss at any bar's low, as a share of its size then. Zero if it was never behind.
    pub worst_excursion: f64,
    /// How long it lasted, or has so far.
    pub holding: Span,
}

impl RoundTrip {
    /// The name of their file.
    pub const FILE: &str = "round_trips.csv";
    /// The names of [`Self::cells`].
    pub const COLUMNS: [&str; 13] = [
        "asset",
        "opened",
        "closed",
        "opened_by",
        "closed_by",
        "fills",
        "entry_price",
        "exit_price",
        "size",
        "profit",
        "return",
        "worst_excursion",
        "holding_seconds",
    ];

    /// Its row, safe to open in a spreadsheet.
    pub fn cells(&self) -> [String; 13] {
        let price = |price: Option<f64>| {
            price.and_then(|price| Price::nearest(price, 10).ok()).map(|price| price.to_string())
        };
        [
            self.asset.to_string(),
            self.opened.to_string(),
            self.closed.map(|time| time.to_string()).unwrap_or_default(),
            self.opened_by.cell(),
            self.closed_by.as_ref().map(Untrusted::cell).unwrap_or_default(),
            self.fills.to_string(),
            price(self.entry_price).unwrap_or_default(),
            price(self.exit_price).unwrap_or_default(),
            self.size.to_string(),
            self.profit.to_string(),
            format!("{:.8}", self.net_return),
            format!("{:.8}", self.worst_excursion),
            self.holding.seconds().to_string(),
        ]
    }
}

/// The round trips that one rule, exit or limit closed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClosedBy {
    /// Its name.
    pub name: Untrusted,
    /// How many it closed.
    pub count: u64,
    /// How many of those made a profit.
    pub wins: u64,
    /// What they made together.
    pub profit: Amount,
}

/// The round trips that have closed. A return is a share of its trip's size, and a figure is `None` until there is a
/// trip to take it from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RoundTrips {
    /// How many have closed.
    pub count: u64,
    /// How many of those made a profit.
    pub wins: u64,
    /// How many are still open. They count in nothing else here.
    pub open: u64,
    /// What they made together.
    pub profit: Amount,
    /// The share that made a profit.
    pub win_rate: Option<f64>,
    /// What the winners made over what the others lost. `None` if nothing was lost.
    pub profit_factor: Option<f64>,
    /// The mean return.
    pub average_return: Option<f64>,
    /// That of the winners.
    pub average_win: Option<f64>,
    /// That of the others.
    pub average_loss: Option<f64>,
    /// The highest return.
    pub best: Option<f64>,
    /// The lowest.
    pub worst: Option<f64>,
    /// The deepest that any was behind while it was open.
    pub worst_excursion: Option<f64>,
    /// The mean of each one's deepest.
    pub average_excursion: Option<f64>,
    /// The mean time from opening to closing.
    pub average_holding_seconds: Option<Span>,
    /// The longest.
    pub longest_holding_seconds: Option<Span>,
    /// By whatever closed them.
    pub by_exit: Vec<ClosedBy>,
}

impl RoundTrips {
    /// A few lines, or none if no position was ever opened.
    pub fn words(&self) -> Vec<String> {
        let open = (self.open > 0).then(|| format!("{} still open", grouped(self.open as f64, 0)));
        let Some((win_rate, average)) = self.win_rate.zip(self.average_return) else {
            return Vec::from_iter(open.map(|open| format!("none closed, {open}")));
        };
        let sign = if self.profit.is_positive() { "+" } else { "" };
        let closed = format!("{} for {sign}{}", count(self.count, "trip"), money(self.profit));
        let factor = self.profit_factor.map(|factor| format!("profit factor {}", grouped(factor, 2)));
        let share = |name: &str, share: Option<f64>| Some(format!("{name} {}", change(share?)));
        let time = |name: &str, span: Option<Span>| match span? {
            span if span == Span::default() => Some(format!("{name} under a bar")),
            span => Some(format!("{name} {}", duration(span))),
        };
        let lines = [
            vec![Some(closed), open],
            vec![Some(format!("win rate {}", percent(win_rate))), factor],
            vec![
                share("average", Some(average)),
                share("win", self.average_win),
                share("loss", self.average_loss),
            ],
            vec![
                share("best", self.best),
                share("worst", self.worst),
                share("worst excursion", self.worst_excursion.map(|depth| -depth)),
            ],
            vec![
                time("average holding time", self.average_holding_seconds),
                time("longest", self.longest_holding_seconds),
            ],
        ];
        lines.map(|parts| Vec::from_iter(parts.into_iter().flatten()).join(", ")).into()
    }
}

/// The sums over winners, or over the others.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Outcomes {
    count: u64,
    profit: f64,
    returns: f64,
}

/// Running totals over closed round trips.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TripTotals {
    won: Outcomes,
    lost: Outcomes,
    best: Option<f64>,
    worst: Option<f64>,
    worst_excursion: f64,
    excursions: f64,
    seconds_held: i64,
    longest: Span,
    by_exit: Vec<ClosedBy>,
}

impl TripTotals {
    /// Counts a trip, unless it is still open.
    pub(crate) fn add(&mut self, trip: &RoundTrip) {
        let Some(name) = &trip.closed_by else { return };
        let is_win = trip.profit.is_positive();
        let outcomes = if is_win { &mut self.won } else { &mut self.lost };
        outcomes.count += 1;
        outcomes.profit += trip.profit.to_f64();
        outcomes.returns += trip.net_return;
        self.best = Some(self.best.map_or(trip.net_return, |best| best.max(trip.net_return)));
        self.worst = Some(self.worst.map_or(trip.net_return, |worst| worst.min(trip.net_return)));
        self.worst_excursion = self.worst_excursion.max(trip.worst_excursion);
        self.excursions += trip.worst_excursion;
        self.seconds_held += trip.holding.seconds();
        self.longest = self.longest.max(trip.holding);
        match self.by_exit.iter_mut().find(|exit| exit.name == *name) {
            Some(exit) => {
                exit.count += 1;
                exit.wins += u64::from(is_win);
                exit.profit += trip.profit;
            }
            None => {
                let (name, wins) = (name.clone(), u64::from(is_win));
                self.by_exit.push(ClosedBy { name, count: 1, wins, profit: trip.profit });
            }
        }
    }

    pub(crate) fn result(self, open: u64, quote: Token) -> RoundTrips {
        let (won, lost) = (self.won, self.lost);
        let count = won.count + lost.count;
        let mean = |sum: f64, count: u64| (count > 0).then(|| sum / count as f64);
        RoundTrips {
            count,
            wins: won.count,
            open,
            profit: self.by_exit.iter().fold(Amount::zero(quote), |sum, exit| sum + exit.profit),
            win_rate: mean(won.count as f64, count),
            profit_factor: (lost.profit < 0.0).then(|| won.profit / -lost.profit),
            average_return: mean(won.returns + lost.returns, count),
            average_win: mean(won.returns, won.count),
            average_loss: mean(lost.returns, lost.count),
            best: self.best,
            worst: self.worst,
            worst_excursion: (count > 0).then_some(self.worst_excursion),
            average_excursion: mean(self.excursions, count),
            average_holding_seconds: mean(self.seconds_held as f64, count)
                .map(|seconds| Span::from_seconds(seconds.round() as i64)),
            longest_holding_seconds: (count > 0).then_some(self.longest),
            by_exit: self.by_exit,
        }
    }
}
