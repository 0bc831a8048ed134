//! The loop.

use std::ops::ControlFlow;

use golem_core::Timestamp;
use golem_defi::Order;
use golem_facts::OrderUpdate;
use golem_portfolio::{Candles, IntrabarPrices, OrderId};
use golem_safety::Permit;

use crate::trading_core::TradingCore;

/// A core, and wherever its facts go.
pub trait TradingSession {
    /// Why it, its feed or its executor cannot go on.
    type Error;

    /// The core, as it stands.
    fn core(&self) -> &TradingCore;

    /// The next permit that the core has issued.
    fn take_permit(&mut self) -> Option<(OrderId, Permit<Order>)>;

    /// Gives the core a period that closed at this time.
    fn observe(&mut self, time: Timestamp, candles: Candles) -> Result<(), Self::Error>;

    /// Gives the core prices from between two closes, for its exits and loss limits to act on.
    fn observe_intrabar(&mut self, time: Timestamp, prices: IntrabarPrices);

    /// Gives the core news of an order.
    fn update_order(&mut self, time: Timestamp, update: OrderUpdate);
}

/// Carries out orders.
pub trait Executor<S: TradingSession> {
    /// Takes the permit for an order that has just been approved.
    fn submit(&mut self, id: OrderId, permit: Permit<Order>);

    /// Does what can be done now for the open orders, and returns the next thing that has happened to one. It takes
    /// them in the order of [`OrderBook::open`](golem_portfolio::OrderBook::open), which puts sales first.
    fn poll(&mut self, session: &mut S) -> Result<Option<(Timestamp, OrderUpdate)>, S::Error>;
}

/// Where prices come from, and how time passes.
pub trait MarketFeed<S: TradingSession> {
    /// Why a run ends.
    type Ending;

    /// Waits until there may be more to do, or ends the run.
    fn wait(&mut self, session: &mut S) -> Result<ControlFlow<Self::Ending>, S::Error>;

    /// Looks at the market. If a period has closed, returns it with the time of its close.
    fn look(&mut self, session: &mut S) -> Result<Option<(Timestamp, Candles)>, S::Error>;
}

/// Runs a Golem until its feed ends the run. It begins with any orders that the last run left open.
#[inline]
pub fn run<S, M>(session: &mut S, market: &mut M) -> Result<M::Ending, S::Error>
where
    S: TradingSession,
    M: MarketFeed<S> + Executor<S>,
{
    loop {
        execute(session, market)?;
        if let ControlFlow::Break(ending) = market.wait(session)? {
            return Ok(ending);
        }
        if let Some((time, candles)) = market.look(session)? {
            session.observe(time, candles)?;
        }
    }
}

/// Passes permits to the executor and its news back to the core, until neither has any more. The news of one order
/// can bring the permit for another: the next step of an action that takes several transactions.
#[inline]
pub fn execute<S: TradingSession>(session: &mut S, executor: &mut impl Executor<S>) -> Result<(), S::Error> {
    loop {
        while let Some((id, permit)) = session.take_permit() {
            executor.submit(id, permit);
        }
        match executor.poll(session)? {
            Some((time, update)) => session.update_order(time, update),
            None => return Ok(()),
        }
    }
}
