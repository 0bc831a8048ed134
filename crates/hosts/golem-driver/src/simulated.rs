//! The executor of backtests and replays: every order fills at the next bar's open.

use std::ops::ControlFlow;

use golem_core::Timestamp;
use golem_defi::Order;
use golem_facts::OrderUpdate;
use golem_portfolio::{Candles, Execution, OrderError, OrderEvent, OrderId};
use golem_safety::Permit;

use crate::driver::{Executor, MarketFeed, TradingSession};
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
        let core = session.core();
        let Some(open) = core.orders().open().first() else { return Ok(None) };
        let Some(candles) = self.feed.next_open(session) else { return Ok(None) };
        let time = candles.bar.time;
        let receipt = self.permits.take(open.id, core).ok_or(OrderError::Halted).and_then(|permit| {
            let simulator = core.trading().simulator();
            Ok(simulator.fill_at_open(&permit.redeem().kind, core.portfolio(), candles)?)
        });
        let event = match receipt {
            Ok(receipt) => OrderEvent::Filled(Box::new(Execution { time, receipt, gas: None })),
            Err(error) => OrderEvent::Failed(error),
        };
        Ok(Some((time, OrderUpdate::of(open, event))))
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
        self.feed.look(session)
    }
}
