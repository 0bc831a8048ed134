//! A made-up past for the local chain's markets, which its Compute service warms Golems up on.

use std::sync::{Mutex, PoisonError};

use bardo_compute::PriceSource;
use bardo_devnet::{Conditions, Devnet};
use golem_core::{Price, Span, Timestamp};
use golem_defi::Market;
use golem_market_data::{Bar, Simulation};

/// How far back the slow walk goes. Before that it stands still.
const HOURS: usize = 5 * 365 * 24;

/// What the chain's markets have done since it started.
#[derive(Default)]
struct Timeline {
    /// When its first price was set, and how long each lasts.
    start: Option<(Timestamp, Span)>,
    /// Each trouble that was rehearsed, from when it began.
    rehearsals: Vec<(Timestamp, Conditions)>,
}

/// The local markets' prices at any time. Before the chain started, they are its own path backwards, times a slow walk.
pub(crate) struct MarketPast {
    /// The prices of the last seconds before the start, and those from the start on.
    before: Vec<Price>,
    path: Vec<Price>,
    /// Whether it goes back and forth along the path, or stays at its end.
    repeats: bool,
    /// By the hours before the start, a factor that begins at one.
    slow_walk: Vec<f64>,
    timeline: Mutex<Timeline>,
}

/// Where a walk back and forth along so many places is after some steps.
fn bounce(steps: usize, places: usize) -> usize {
    let last = places - 1;
    last - last.abs_diff(steps % (2 * last).max(1))
}

impl MarketPast {
    pub(crate) fn new(seed: u64, before: Vec<Price>, path: Vec<Price>, repeats: bool) -> Self {
        let walk = Simulation::new(seed.wrapping_add(1), HOURS).run("past");
        let first = walk.bars()[0].open.to_f64();
        let slow_walk = walk.bars().iter().map(|bar| bar.open.to_f64() / first).collect();
        Self { before, path, repeats, slow_walk, timeline: Mutex::default() }
    }

    /// The prices of the last seconds before the start.
    pub(crate) fn before(&self) -> &[Price] {
        &self.before
    }

    /// The price of ETH after so many steps along its path.
    pub(crate) fn price_at(&self, step: usize) -> Price {
        self.path[if self.repeats { bounce(step, self.path.len()) } else { step.min(self.path.len() - 1) }]
    }

    pub(crate) fn begin(&self, now: Timestamp, pace: Span) {
        self.timeline.lock().unwrap_or_else(PoisonError::into_inner).start = Some((now, pace));
    }

    pub(crate) fn rehearse(&self, now: Timestamp, conditions: Conditions) {
        self.timeline.lock().unwrap_or_else(PoisonError::into_inner).rehearsals.push((now, conditions));
    }

    fn slow_factor(&self, seconds_back: usize) -> f64 {
        let at = |hour: usize| self.slow_walk[hour.min(HOURS - 1)];
        let (hour, part) = (seconds_back / 3_600, (seconds_back % 3_600) as f64 / 3_600.0);
        at(hour) * (1.0 - part) + at(hour + 1) * part
    }

    /// The dollar price of ETH, or of BTC, so many seconds after the start.
    fn dollars(&self, is_ether: bool, seconds: i64, pace: Span) -> f64 {
        let back = seconds.min(0).unsigned_abs() as usize;
        let quick = match self.before.len() {
            _ if !is_ether => Devnet::BTC_PRICE,
            _ if back == 0 => self.price_at((seconds / pace.seconds()) as usize).to_f64(),
            0 => self.path[0].to_f64(),
            known => self.before[known - 1 - bounce(back - 1, known)].to_f64(),
        };
        quick * self.slow_factor(back.saturating_sub(self.before.len()))
    }
}

impl PriceSource for MarketPast {
    fn bars(&self, market: Market, length: Span, from: Timestamp, to: Timestamp) -> Result<Vec<Bar>, String> {
        let timeline = self.timeline.lock().unwrap_or_else(PoisonError::into_inner);
        let (start, pace) = timeline.start.unwrap_or((to, length));
        let price = |time: Timestamp| {
            let rehearsed = timeline.rehearsals.iter().rfind(|(since, _)| *since <= time);
            let Conditions { fall, peg, .. } =
                rehearsed.map_or(Conditions::CALM, |(_, conditions)| *conditions);
            let dollars = match market.base.symbol() {
                "USDT" => 1.0,
                symbol => {
                    self.dollars(symbol.ends_with("ETH"), (time - start).seconds(), pace) * (1.0 - fall)
                }
            };
            Price::nearest(dollars / peg, 7).map_err(|error| error.to_string())
        };
        let bar = |time: Timestamp| {
            let (open, close) = (price(time)?, price(time + length)?);
            let (high, low) = if open.to_f64() > close.to_f64() { (open, close) } else { (close, open) };
            Ok(Bar::new(time, [open, high, low, close]))
        };
        let opens = std::iter::successors(Some(from), |time| Some(*time + length));
        opens.take_while(|time| *time + length <= to).map(bar).collect()
    }
}
