//! Why a Golem's result differs from its backtest's.
//!
//! The journal is read once. A backtest takes the same bars, edits and deposits, and each trader's trades are logged beside
//! what stood in the Golem's way. The gap comes from the two sets of books, and its causes from the trades, so that
//! what they leave unexplained is a real check.

mod attribution;
mod backtest;
mod cause;
mod legs;
mod obstacles;
mod result;

use std::path::Path;

pub use cause::GapCause;
use golem_context::Severity;
use golem_core::{Amount, Price, Timestamp};
use golem_facts::Fact;
use golem_heartbeat::Command;
use golem_portfolio::{InstrumentId, Portfolio, Posting};
pub use result::{ComparedFill, Comparison, GapByCause, TradePair};

use self::backtest::Backtest;
use self::cause::Split;
use self::legs::{LegLog, Trader};
use crate::entry::{Announcement, Consequences, JournalInput};
use crate::error::Error;
use crate::journal::Journal;
use crate::recovery;

/// A journal that is being read.
struct Reading {
    backtest: Backtest,
    log: LegLog,
    /// The latest price that the Golem has seen in each market.
    prices: Vec<Option<Price>>,
    first_tick: Option<Timestamp>,
    ticks: u64,
}

impl Reading {
    fn see_row(&mut self, Consequences { time, facts, .. }: Consequences, input: JournalInput) {
        let is_close = matches!(input, JournalInput::Market(_));
        self.see_input(time, &input);
        for fact in &facts {
            self.log.see(Trader::Golem, time, fact);
            match fact {
                Fact::Decided(_) => {
                    (self.first_tick, self.ticks) = (self.first_tick.or(Some(time)), self.ticks + 1)
                }
                Fact::Posted(posting) => self.backtest.follow_posting(posting),
                _ => {}
            }
        }
        if is_close {
            self.log.carry_orders_over(time);
        }
        self.backtest.follow(time, input);
        self.log_backtest(time);
    }

    fn see_input(&mut self, time: Timestamp, input: &JournalInput) {
        let obstacles = &mut self.log.obstacles;
        // A warm-up's closes are from before it ran.
        if self.ticks > 0 {
            obstacles.see_time(time);
        }
        match input {
            JournalInput::Command(Command::Pause) => obstacles.set_paused(true),
            JournalInput::Steer(steer) if steer.severity == Severity::Critical => obstacles.set_paused(true),
            JournalInput::Command(Command::Resume) => obstacles.set_paused(false),
            JournalInput::Announce(Announcement::Stopped | Announcement::Running, _) => {
                obstacles.see_downtime()
            }
            JournalInput::Intrabar(prices) => self.see_prices(|market| Some(prices.of(market)?.high)),
            JournalInput::Market(candles) => {
                self.backtest.trade_through(candles);
                self.log_backtest(time);
                self.log.end_bar();
                self.log.obstacles.close_bar(time, candles);
                self.see_prices(|market| Some(candles.prices(market)?.close));
            }
            _ => {}
        }
    }

    /// Since the last close, the Golem may have met an exit, or on a file filled its orders at the next open.
    fn finish_bar(&mut self, closed_at: Timestamp) {
        if self.backtest.is_on_chain {
            self.backtest.trade_up_to(&self.prices);
        } else if let Some(open) = self.log.open_of_unfinished_bar() {
            self.see_prices(|market| open[market.0]);
            self.backtest.fill_at(&self.prices);
        }
        self.log_backtest(closed_at);
        self.log.carry_orders_over(Timestamp::from_unix(i64::MAX));
        self.log.end_bar();
    }

    fn see_prices(&mut self, price: impl Fn(InstrumentId) -> Option<Price>) {
        for (place, latest) in self.prices.iter_mut().enumerate() {
            *latest = price(InstrumentId(place)).or(*latest);
        }
    }

    fn log_backtest(&mut self, time: Timestamp) {
        for fact in self.backtest.take_facts() {
            self.log.see(Trader::Backtest, time, &fact);
        }
    }

    /// A trader's portfolio at the latest prices, and its equity.
    fn standing(&self, trader: Trader, time: Timestamp) -> Result<(Portfolio, Amount), Error> {
        let mut portfolio = self.log.books(trader).portfolio.clone();
        for (holding, price) in self.log.books(trader).portfolio.holdings().iter().zip(&self.prices) {
            if let Some(price) = *price {
                portfolio.post(&Posting::Marked { time, token: holding.instrument.base(), price });
            }
        }
        let equity =
            portfolio.equity().map_err(|error| Error::Input(format!("equity {error} for the books")))?;
        Ok((portfolio, equity))
    }
}

impl Comparison {
    /// Reads a Golem's whole journal, without disturbing a host that is running it.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let journal = Journal::open(folder)?;
        let (genesis, outline) =
            (recovery::genesis(&journal.store)?, journal.beginning()?.tracker.outline().clone());
        let (title, is_on_chain) = (outline.title.clone(), genesis.origin.is_some());
        let mut reading = Reading {
            backtest: Backtest::new(&genesis)?,
            prices: vec![None; outline.instruments.len()],
            log: LegLog::new(outline, is_on_chain),
            first_tick: None,
            ticks: 0,
        };
        journal.store.rows::<Error>(1..=journal.store.head()?, |row| {
            let (consequences, input) = Consequences::read_with_input(&journal.store, row)?;
            reading.see_row(consequences, input);
            Ok(())
        })?;
        let Some((start, end)) = reading.first_tick.zip(reading.log.obstacles.closed_at) else {
            return Err(Error::Input(format!(
                "the Golem in {} has had no tick to compare yet",
                folder.display()
            )));
        };
        reading.finish_bar(end);

        let (backtest, backtest_equity) = reading.standing(Trader::Backtest, end)?;
        let (live, live_equity) = reading.standing(Trader::Golem, end)?;
        let gap = (live_equity - live.deposits()) - (backtest_equity - backtest.deposits());
        let prices = Vec::from_iter(reading.prices.iter().map(|price| price.map_or(0.0, Price::to_f64)));
        let attribution = attribution::attribute(&reading.log.legs, &prices);
        let market = attribution.gap + Split::only(GapCause::LiquidityAndLoans, reading.log.liquidation_gap);
        let causes = GapByCause::new(market, &backtest, &live);
        Ok(Self {
            title,
            start,
            end,
            bars: reading.ticks,
            backtest_equity,
            live_equity,
            gap,
            causes,
            unexplained: gap - causes.total(),
            trades: attribution.trades(&reading.log.legs, gap.token()),
        })
    }
}
