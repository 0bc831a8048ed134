//! The driver's loop, without the ticks at which no rule can want an order.

use golem_defi::{PriceColumns, RuleColumns, TermColumn};
use golem_driver::{FactSink, MarketFeed, TradingCore, TradingSession, execute};
use golem_heartbeat::ActionDomain;

use crate::backtest::Backtest;

/// While an exit or a loss limit may cut a quiet stretch short, the rules are read only so far ahead.
const GUARDED_STRETCH: usize = 64;

/// A history's prices, and the terms of the strategy that is being run.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    pub(super) prices: &'a PriceColumns,
    pub(super) terms: &'a [&'a TermColumn],
}

/// Where a quiet stretch ends.
enum Stop {
    /// This bar needs the driver.
    Before(usize),
    /// This bar has been gone through, and a limit calls for a tick at its close.
    AtClose(usize),
}

pub(super) fn equity_of(core: &TradingCore) -> f64 {
    core.trading().standing().equity
}

/// Runs a core that has the rules alone, and adds the equity at each close that is lived to `equity`.
pub(super) fn drive(
    backtest: &Backtest<'_>,
    core: TradingCore,
    columns: Columns<'_>,
    on_fact: impl FactSink,
    equity: &mut Vec<f64>,
) -> TradingCore {
    let lived = backtest.range.clone();
    let rules = RuleColumns::new(backtest.strategy, columns.prices, columns.terms, lived.clone());
    let (mut session, mut market) = backtest.host(core, on_fact, |_, _| {});
    loop {
        let Ok(()) = execute(&mut session, &mut market);
        let next = market.feed.next_bar();
        let stop = if next <= lived.start {
            columns.skip_warm_up(&mut session.core, next, lived.start)
        } else {
            let stop = columns.skip(&mut session.core, &rules, next, lived.end, equity);
            let (Stop::Before(bar) | Stop::AtClose(bar)) = stop;
            equity.truncate(bar - lived.start);
            stop
        };
        let (Stop::Before(bar) | Stop::AtClose(bar)) = stop;
        market.feed.skip_to(bar);
        let Ok(period) = match stop {
            Stop::Before(_) => market.look(&mut session),
            Stop::AtClose(_) => market.feed.look(&mut session),
        };
        let Some((time, candles)) = period else { return session.core };
        session.core.engine_mut().domain_mut().read_terms(columns.terms, bar);
        let Ok(()) = session.observe(time, candles);
        if bar >= lived.start {
            equity.push(equity_of(&session.core));
        }
    }
}

impl Columns<'_> {
    /// Nobody is alive to read a rule before the first bar that is lived.
    fn skip_warm_up(&self, core: &mut TradingCore, from: usize, start: usize) -> Stop {
        let end = self.prices.next_pause(from..start);
        if core.trading().exits_need_every_bar() { self.pass(core, from, end) } else { Stop::Before(end) }
    }

    /// It may add the equity of bars that turn out not to be quiet.
    fn skip(
        &self,
        core: &mut TradingCore,
        rules: &RuleColumns<'_>,
        mut from: usize,
        end: usize,
        equity: &mut Vec<f64>,
    ) -> Stop {
        if !core.engine().is_idle() {
            return Stop::Before(from);
        }
        let limits = *core.engine().limits();
        if !limits.bounds_loss() && !core.trading().exits_need_every_bar() {
            let known = equity.len();
            let bar = rules.skip_quiet(core.trading(), &limits, from..end, equity);
            core.engine_mut().domain_mut().pass_over(&equity[known..]);
            return Stop::Before(bar);
        }
        loop {
            let horizon = end.min(from + GUARDED_STRETCH);
            let quiet_until = rules.skip_quiet(core.trading(), &limits, from..horizon, equity);
            match self.pass(core, from, quiet_until) {
                Stop::Before(bar) if bar == horizon && bar < end => from = bar,
                stop => return stop,
            }
        }
    }

    /// Shows the exits and the limits each of these bars, until one of them would act.
    fn pass(&self, core: &mut TradingCore, from: usize, end: usize) -> Stop {
        for (bar, (close, candles)) in (from..end).zip(&self.prices.periods()[from..]) {
            if core.trading().next_prices_inside(candles, core.loss_floor(candles.bar.time)).is_some() {
                return Stop::Before(bar);
            }
            let engine = core.engine_mut();
            engine.domain_mut().read_terms(self.terms, bar);
            if !engine.pass(*close, candles) {
                return Stop::AtClose(bar);
            }
        }
        Stop::Before(end)
    }
}
