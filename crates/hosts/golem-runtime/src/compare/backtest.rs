//! The backtest that a Golem is compared with: its own engine and inputs, with simulated fills and nothing in their way.

use std::convert::Infallible;
use std::ops::ControlFlow;

use golem_context::{Severity, Steer};
use golem_core::{Price, Timestamp};
use golem_defi::{Adjustment, Order};
use golem_driver::{HistoricalFeed, MarketFeed, SimulatedExecutor, TradingCore, TradingSession, execute};
use golem_facts::{Fact, OrderUpdate, Setup};
use golem_heartbeat::{Command, Input};
use golem_market_data::{Activity, Bar, Ohlc};
use golem_portfolio::{Candles, InstrumentId, IntrabarPrices, OrderId, Posting};
use golem_safety::Permit;

use crate::entry::{Genesis, JournalInput};
use crate::error::Error;
use crate::state::State;

/// An engine whose facts are kept until they are taken.
struct Session {
    state: State,
    facts: Vec<Fact>,
}

impl Session {
    fn apply(&mut self, time: Timestamp, input: JournalInput) {
        self.facts.extend(self.state.apply(time, input, None).facts);
        self.state.core.outbox.events.clear();
    }
}

impl TradingSession for Session {
    type Error = Infallible;

    fn core(&self) -> &TradingCore {
        &self.state.core
    }

    fn take_permit(&mut self) -> Option<(OrderId, Permit<Order>)> {
        self.state.core.take_permit()
    }

    fn observe(&mut self, time: Timestamp, candles: Candles) -> Result<(), Infallible> {
        self.apply(time, JournalInput::Market(candles));
        Ok(())
    }

    fn observe_intrabar(&mut self, time: Timestamp, prices: IntrabarPrices) {
        self.apply(time, JournalInput::Intrabar(prices));
    }

    fn update_order(&mut self, time: Timestamp, update: OrderUpdate) {
        self.apply(time, JournalInput::Order(update));
    }
}

/// The one bar that orders fill in at present. With none, they wait.
struct OneBar(Option<Candles>);

impl MarketFeed<Session> for OneBar {
    type Ending = ();

    fn wait(&mut self, _: &mut Session) -> Result<ControlFlow<()>, Infallible> {
        Ok(ControlFlow::Break(()))
    }

    fn look(&mut self, session: &mut Session) -> Result<Option<(Timestamp, Candles)>, Infallible> {
        Ok(self.0.clone().map(|candles| (session.state.now(), candles)))
    }
}

impl HistoricalFeed<Session> for OneBar {
    fn next_open(&mut self, _: &Session) -> Option<&Candles> {
        self.0.as_ref()
    }
}

pub(super) struct Backtest {
    session: Session,
    executor: SimulatedExecutor<OneBar>,
    /// A chain trades without a break, so there each bar opens at the close before it, also after downtime.
    pub(super) is_on_chain: bool,
}

impl Backtest {
    pub(super) fn new(genesis: &Genesis) -> Result<Self, Error> {
        let setup = Setup { live: false, ..genesis.setup };
        let state = State::new(&Genesis { setup, origin: None, ..genesis.clone() })?;
        Ok(Self {
            session: Session { state, facts: Vec::new() },
            executor: SimulatedExecutor::new(OneBar(None)),
            is_on_chain: genesis.origin.is_some(),
        })
    }

    /// The facts since this was last called.
    pub(super) fn take_facts(&mut self) -> Vec<Fact> {
        std::mem::take(&mut self.session.facts)
    }

    /// Fills what is open at the start of a bar, and then any exit that the bar reaches.
    pub(super) fn trade_through(&mut self, candles: &Candles) {
        let prices = |market: InstrumentId, last: Option<Price>| {
            let prices = candles.prices(market)?;
            Some(last.map_or(prices, |last| opening_at(last, prices)))
        };
        self.executor.feed.0 = if self.is_on_chain { self.candles(prices) } else { Some(candles.clone()) };
        let Ok(()) = execute(&mut self.session, &mut self.executor);
        let Ok(_) = self.executor.look(&mut self.session);
    }

    /// The same for a bar that has yet to close, and has come to these prices.
    pub(super) fn trade_up_to(&mut self, prices: &[Option<Price>]) {
        self.executor.feed.0 = self.candles(|market, last| Some(Ohlc::between(last?, prices[market.0]?)));
        let Ok(_) = self.executor.look(&mut self.session);
    }

    /// Fills the open orders at these prices.
    pub(super) fn fill_at(&mut self, prices: &[Option<Price>]) {
        self.executor.feed.0 =
            self.candles(|market, _| prices[market.0].map(|price| Ohlc::between(price, price)));
        let Ok(()) = execute(&mut self.session, &mut self.executor);
    }

    /// Takes an input of the Golem's, unless it is of a chain, of an order or of a pause.
    pub(super) fn follow(&mut self, time: Timestamp, input: JournalInput) {
        match input {
            JournalInput::Genesis(..)
            | JournalInput::Epoch(_)
            | JournalInput::Intrabar(_)
            | JournalInput::Order(_)
            | JournalInput::Chain(_)
            | JournalInput::Alert(..)
            | JournalInput::Announce(..)
            | JournalInput::Command(Command::Pause) => return,
            // A critical steer is a pause too.
            JournalInput::Steer(steer) => {
                let severity = steer.severity.min(Severity::High);
                self.session.apply(time, JournalInput::Steer(Steer { severity, ..steer }));
            }
            JournalInput::Begin
            | JournalInput::Market(_)
            | JournalInput::Command(_)
            | JournalInput::Revise(_)
            | JournalInput::Refill(_)
            | JournalInput::Hasten
            | JournalInput::Inherit(_)
            | JournalInput::Equip(_)
            | JournalInput::Reported(..)
            | JournalInput::Import(_)
            | JournalInput::Join(_)
            | JournalInput::Post(_) => self.session.apply(time, input),
        }
        if self.is_on_chain && !self.session.state.open_orders().is_empty() {
            let holdings = self.session.state.portfolio().holdings();
            self.fill_at(&Vec::from_iter(holdings.iter().map(|holding| holding.price)));
        }
    }

    /// Takes the Golem's deposits and withdrawals too, as far as it has the tokens.
    pub(super) fn follow_posting(&mut self, posting: &Posting) {
        let (Posting::Transfer { amount, .. } | Posting::OpeningBalance(amount)) = *posting else { return };
        let portfolio = self.session.state.portfolio();
        let amount = -(-amount).min(portfolio.balance(amount.token()));
        let worth = portfolio.worth(amount);
        let transfer = Posting::Transfer { amount, worth, hash: None, time: None, returns_to: None };
        self.session.state.step(Input::Adjust(Adjustment::Post(transfer)));
        self.session.facts.extend(self.session.state.take_facts());
    }

    /// A bar that opens now. `prices` is given each market and its last close.
    fn candles(&self, prices: impl Fn(InstrumentId, Option<Price>) -> Option<Ohlc>) -> Option<Candles> {
        let holdings = self.session.state.portfolio().holdings().iter().enumerate();
        let mut markets = holdings.map(|(place, holding)| prices(InstrumentId(place), holding.price));
        let Ohlc { open, high, low, close } = markets.next()??;
        let activity = Activity { others: markets.collect(), ..Activity::default() };
        let bar = Bar::new(self.session.state.now(), [open, high, low, close]);
        Some(Candles { activity: Some(Box::new(activity)), ..bar.into() })
    }
}

fn opening_at(open: Price, prices: Ohlc) -> Ohlc {
    let (high, low) = (Ohlc::between(open, prices.high).high, Ohlc::between(open, prices.low).low);
    Ohlc { open, high, low, close: prices.close }
}
