//! The executor of backtests and replays: a rule's order fills at the next bar's open, and an exit's at its level.

use std::ops::ControlFlow;

use golem_core::Timestamp;
use golem_defi::Order;
use golem_facts::OrderUpdate;
use golem_portfolio::{Candles, Execution, OrderError, OrderEvent, OrderId, OrderKind};
use golem_safety::Permit;

use crate::driver::{Executor, MarketFeed, TradingSession, execute};
use crate::permits::Permits;

/// A feed that knows the period that is to come.
pub trait HistoricalFeed<S: TradingSession>: MarketFeed<S> {
    /// The next period, if its open has been reached. Orders stay open until then, and after the last.
    fn next_open(&mut self, session: &S) -> Option<&Candles>;
}

/// A history, and simulated fills at its opens.
#[derive(Debug)]
pub struct SimulatedExecutor<F> {
    /// The history.
    pub feed: F,
    permits: Permits,
}

impl<F> SimulatedExecutor<F> {
    /// Fills orders on this history.
    pub fn new(feed: F) -> Self {
        Self { feed, permits: Permits::default() }
    }
}

impl<S: TradingSession, F: HistoricalFeed<S>> Executor<S> for SimulatedExecutor<F> {
    fn submit(&mut self, id: OrderId, permit: Permit<Order>) {
        self.permits.insert(id, permit);
    }

    #[inline]
    fn poll(&mut self, session: &mut S) -> Result<Option<(Timestamp, OrderUpdate)>, S::Error> {
        if session.core().orders().open().is_empty() {
            return Ok(None);
        }
        let Some(candles) = self.feed.next_open(session) else { return Ok(None) };
        InsideBar { candles, permits: &mut self.permits }.poll(session)
    }
}

/// Fills orders in one bar. Nobody knows when in the bar a price came, so each fill has the time of its open.
struct InsideBar<'a> {
    candles: &'a Candles,
    permits: &'a mut Permits,
}

impl<S: TradingSession> Executor<S> for InsideBar<'_> {
    fn submit(&mut self, id: OrderId, permit: Permit<Order>) {
        self.permits.insert(id, permit);
    }

    #[inline]
    fn poll(&mut self, session: &mut S) -> Result<Option<(Timestamp, OrderUpdate)>, S::Error> {
        let (core, time) = (session.core(), self.candles.bar.time);
        let Some(open) = core.orders().open().first() else { return Ok(None) };
        let fill = |order: &OrderKind| core.trading().fill_in_bar(order, self.candles);
        let (grant, bar) = (core.tracker().applied_grant(), (time, core.trading().interval()));
        // The hold is recorded first, whether the order is then cut down or given up.
        if let Some(grant) = grant.filter(|_| open.hold().is_none())
            && let Ok(whole) = fill(&open.order.kind)
            && let Some(reason) = grant.objection(bar, &whole, core.portfolio())
        {
            return Ok(Some((time, OrderUpdate::of(open, OrderEvent::Held(reason)))));
        }
        let receipt = self.permits.take(open.id, core).ok_or(OrderError::Halted).and_then(|permit| {
            let order = permit.redeem().kind;
            match grant {
                Some(grant) => grant.fill(bar, &order, core.portfolio(), fill),
                None => Ok(fill(&order)?),
            }
        });
        let event = match receipt {
            Ok(receipt) => OrderEvent::Filled(Box::new(Execution { time, receipt, gas: None })),
            Err(error) => OrderEvent::Failed(error),
        };
        Ok(Some((time, OrderUpdate::of(open, event))))
    }
}

impl InsideBar<'_> {
    /// Takes the session through each price in the bar at which an exit or a loss limit acts.
    fn run_exits<S: TradingSession>(&mut self, session: &mut S) -> Result<(), S::Error> {
        let time = self.candles.bar.time;
        while let Some(prices) =
            session.core().trading().next_prices_inside(self.candles, session.core().loss_floor(time))
        {
            session.observe_intrabar(time, prices);
            execute(session, self)?;
        }
        Ok(())
    }
}

impl<S: TradingSession, F: MarketFeed<S>> MarketFeed<S> for SimulatedExecutor<F> {
    type Ending = F::Ending;

    #[inline]
    fn wait(&mut self, session: &mut S) -> Result<ControlFlow<F::Ending>, S::Error> {
        self.feed.wait(session)
    }

    #[inline]
    fn look(&mut self, session: &mut S) -> Result<Option<(Timestamp, Candles)>, S::Error> {
        let period = self.feed.look(session)?;
        if let Some((_, candles)) = period.as_ref().filter(|_| session.core().acts_inside_bars()) {
            InsideBar { candles, permits: &mut self.permits }.run_exits(session)?;
        }
        Ok(period)
    }
}
