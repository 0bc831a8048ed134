//! Whether a Golem would start with its windows full, and the prices that its machine is given for that.

use std::fmt::Write;
use std::sync::Arc;

use bardo_compute_api::{MOST_HISTORY_BARS, fitting_tick, history_bars_for};
use golem_core::format::duration;
use golem_core::{Price, Span, Timestamp};
use golem_defi::{Strategy, Trading};
use golem_evm::Rpc;
use golem_market_data::{Bar, Exchange};
use golem_portfolio::InstrumentId;
use golem_runtime::is_other_market;

use crate::core::{Core, timestamp};
use crate::golem::{GolemManifest, HostedGolem};
use crate::history::{ExchangeSource, PriceHistory};
use crate::settings::MOST_HOURS;
use crate::{ComputeSettings, Error};

/// Windows that fill by themselves within this time need no history.
const HARMLESS_WAIT: Span = Span::from_seconds(60);
/// The ticks that forecasts are calibrated on, also where no rule has a window.
const TICKS_FOR_FORECASTS: usize = 1_800;

/// What keeps a Golem from starting warm.
pub(crate) struct ColdStart {
    /// How long its windows would take to fill.
    wait: Span,
    cause: String,
}

impl ColdStart {
    /// Whether its rules would get to act within this much paid time.
    pub(crate) fn ends_within(&self, paid: Span) -> bool {
        self.wait < paid
    }

    pub(crate) fn describe(&self) -> String {
        format!("{}, so its rules would wait {} for their windows to fill", self.cause, duration(self.wait))
    }

    /// Why a purchase is refused, unless the buyer has accepted a wait that leaves the Golem time to act.
    pub(crate) fn obstacle(&self, is_accepted: bool, paid: Span) -> Option<String> {
        let remedy = match (self.ends_within(paid), is_accepted) {
            (true, true) => return None,
            (true, false) => "Nothing was charged. A cold start, which is --cold-start on the command line, buys it all the same".into(),
            (false, _) => format!("That is more than the {} that you would pay for, so nothing was charged", duration(paid)),
        };
        Some(format!("{}. {remedy}", self.describe()))
    }
}

/// One market's prices, and how long they leave its windows unfilled.
struct MarketHistory {
    bars: Vec<Bar>,
    wait: Span,
    /// Why there are no better ones.
    fault: Option<String>,
}

/// The closes of whole ticks, by their times.
fn closes(bars: &[Bar], length: Span, tick: Span, now: Timestamp) -> Vec<(Timestamp, Price)> {
    let all = bars.iter().map(|bar| (bar.time + length, bar.close));
    all.filter(|(time, _)| time.unix() % tick.seconds() == 0 && *time <= now).collect()
}

impl ComputeSettings {
    /// A local chain's prices are not the real market's, so there an exchange is asked only if one is named.
    pub(crate) fn open_history(&self, rpc: &Rpc) -> PriceHistory {
        let is_named = self.exchange.is_some() || self.exchange_url.is_some();
        let exchange = match (&self.price_source, is_named) {
            (Some(source), false) => return PriceHistory::new(Some(source.clone())),
            (None, false) if rpc.is_local() => None,
            _ => self.exchange.unwrap_or(Some(Exchange::Binance)),
        };
        PriceHistory::new(
            exchange.map(|exchange| Arc::new(ExchangeSource(exchange, self.exchange_url.clone())) as _),
        )
    }
}

/// The shortest tick, from `usual` up, at which history can fill a strategy's windows.
pub(crate) fn tick_for(strategy: &Strategy, usual: Span) -> Option<Span> {
    fitting_tick(usual, |tick| {
        Trading::new(strategy, tick, true, &[]).ok().map(|trading| trading.bars_needed())
    })
}

impl Core {
    pub(crate) fn has_history(&self) -> bool {
        self.settings.history.is_some() || self.history.has_source()
    }

    /// The operator's file is of the first market, and is used unless the source would do better.
    fn market_history(&self, trading: &Trading, instrument: InstrumentId) -> MarketHistory {
        let (tick, now) = (trading.interval(), timestamp(self.now()));
        let next_close = Timestamp::from_unix(now.unix().div_euclid(tick.seconds()) * tick.seconds());
        let on_chain = (instrument == InstrumentId(0)).then(|| self.ether_price().ok()).flatten();
        let judge = |length: Span, mut bars: Vec<Bar>, mut fault: Option<String>| {
            // The Golem would refuse these, as those of some other market.
            if let Some((last, price)) = bars.last().zip(on_chain)
                && is_other_market(last.close, price)
            {
                fault = Some(format!("they end at {}, and the pool is at {price}", last.close));
                bars.clear();
            }
            let closes = closes(&bars, length, tick, next_close - tick);
            MarketHistory { wait: trading.wait_after(instrument, &closes, next_close), bars, fault }
        };
        let file = self.settings.history.as_deref().filter(|_| instrument == InstrumentId(0));
        let from_file = file.map(|path| match self.history.in_file(path) {
            Ok((length, bars)) if tick.seconds() % length.seconds() == 0 => judge(length, bars, None),
            Ok((length, _)) => {
                judge(length, Vec::new(), Some(format!("its bars of {length} make no tick of {tick}")))
            }
            Err(cause) => {
                (self.log)(&format!("golems.history: {cause}"));
                judge(tick, Vec::new(), Some("its file cannot be read".into()))
            }
        });
        let from_file = match from_file {
            Some(file)
                if !self.history.has_source() || (file.wait.seconds() == 0 && file.fault.is_none()) =>
            {
                return file;
            }
            file => file,
        };
        let (length, parts) = history_bars_for(tick);
        let count = trading.closes_to_refill().max(TICKS_FOR_FORECASTS).saturating_mul(parts);
        let market = trading.strategy().instruments()[instrument.0].market;
        let (bars, fault) = self.history.latest(market, (length, count), now);
        let fetched = judge(length, bars, fault);
        from_file.filter(|file| file.wait < fetched.wait).unwrap_or(fetched)
    }

    /// `None` if the windows of each of its markets would be full at its first tick, or very soon after.
    pub(crate) fn cold_start(&self, strategy: &Strategy, tick: Span) -> Result<Option<ColdStart>, Error> {
        let trading =
            Trading::new(strategy, tick, true, &[]).map_err(|error| Error::Input(error.to_string()))?;
        let next_close = timestamp(self.now());
        let instruments = (0..strategy.instruments().len()).map(InstrumentId);
        let worst = instruments
            .filter(|&instrument| trading.wait_after(instrument, &[], next_close) > HARMLESS_WAIT)
            .map(|instrument| (instrument, self.market_history(&trading, instrument)))
            .max_by_key(|(_, history)| history.wait);
        let Some((instrument, history)) = worst.filter(|(_, history)| history.wait > HARMLESS_WAIT) else {
            return Ok(None);
        };
        let market = strategy.instruments()[instrument.0].market;
        let cause = match (tick_for(strategy, tick), history.fault) {
            _ if !self.has_history() => "this service has no price history".into(),
            (Some(longer), _) if longer != tick => {
                format!(
                    "this service's history does not reach far enough at a tick of {tick}, though it does at {longer}"
                )
            }
            (None, _) => format!("this service keeps {MOST_HISTORY_BARS} bars of history at most"),
            (_, Some(fault)) => format!("this service cannot get the recent prices of {market} ({fault})"),
            (_, None) => format!("this service has too few recent prices of {market}"),
        };
        Ok(Some(ColdStart { wait: history.wait, cause }))
    }

    /// Refuses a purchase whose Golem would spend its paid time waiting.
    pub(crate) fn check_starts_warm(
        &self,
        strategy: &Strategy,
        manifest: &GolemManifest,
        hours: u64,
    ) -> Result<(), Error> {
        let cold = self.cold_start(strategy, manifest.tick)?;
        let obstacle = cold.and_then(|cold| cold.obstacle(manifest.cold_start, self.paid_time(hours)));
        obstacle.map_or(Ok(()), |obstacle| Err(Error::refused(409, "no_history", obstacle)))
    }

    pub(crate) fn paid_time(&self, hours: u64) -> Span {
        Span::from_seconds(self.settings.hour.seconds() * hours.min(MOST_HOURS) as i64)
    }

    /// The prices of one of a Golem's markets, as CSV. It is refused while they would start the Golem colder than it was
    /// sold, so that its machine tries again, and its buyer is refunded if that never passes.
    pub(crate) fn history_for(&self, golem: &HostedGolem, instrument: InstrumentId) -> Result<String, Error> {
        let text = self.read(|txn| txn.document(&golem.name, "strategy"))?.unwrap_or_default();
        let strategy = self.check_strategy(&text, &golem.manifest)?;
        let none = || Error::refused(404, "not_found", "there is no history");
        if instrument.0 >= strategy.instruments().len() {
            return Err(none());
        }
        let trading = Trading::new(&strategy, golem.manifest.tick, true, &[]).map_err(|_| none())?;
        let history = self.market_history(&trading, instrument);
        if history.wait > HARMLESS_WAIT && golem.born.is_none() && !golem.manifest.cold_start {
            let cause = history.fault.unwrap_or_else(|| "they are too few or too old".into());
            return Err(Error::refused(
                409,
                "no_history",
                format!("it has no prices to warm up on: {cause}"),
            ));
        }
        if history.bars.len() < 2 {
            return Err(none());
        }
        let mut csv = String::from("timestamp,open,high,low,close\n");
        for Bar { time, open, high, low, close, .. } in history.bars {
            writeln!(csv, "{},{open},{high},{low},{close}", time.unix()).expect("a string takes any text");
        }
        Ok(csv)
    }
}
