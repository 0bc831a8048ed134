//! An engine that turns all that it does into facts.

use golem_context::ModelTerms;
use golem_core::{MoneyError, Span, Timestamp, Untrusted};
use golem_defi::{Adjustment, Diagnostic, Order, Strategy, Trading};
use golem_facts::{Books, Fact, OrderUpdate, OutlineChange, Setup};
use golem_heartbeat::{Durable, Effect, EffectId, Engine, Event, Faculties, Input, Outbox, Script};
use golem_portfolio::{
    Candles, IntrabarPrices, OpenOrder, OrderBook, OrderError, OrderEvent, OrderId, Portfolio, Receipt,
};
use golem_results::{MindReport, Summary, Tracker};
use golem_safety::Permit;
use serde::{Deserialize, Serialize};

use crate::outlining::outline;
use crate::recording::{self, Context};

/// Whatever is shown each fact: with its time, and the tracker that has just taken it.
pub trait FactSink: FnMut(Timestamp, &Fact, &Tracker) {}

impl<F: FnMut(Timestamp, &Fact, &Tracker)> FactSink for F {}

/// Checks that a Golem with this strategy could pay for these models, or says why it could not.
pub fn check_can_pay(strategy: &Strategy, terms: &ModelTerms) -> Result<(), String> {
    match strategy.market() {
        market if market.is_in_dollars() || terms.is_free() => Ok(()),
        market => Err(format!(
            "the model is priced in dollars, and this market is quoted in {}; use a model with no price",
            market.quote
        )),
    }
}

/// The engine, and the fold of its facts. Executors read orders and balances from the fold, as any reader would.
#[derive(Serialize, Deserialize)]
pub struct TradingCore {
    engine: Engine<Trading>,
    tracker: Tracker,
    /// The time of the last input. An input from before it counts as simultaneous with it.
    now: Timestamp,
    /// The engine's events and its question to a model. The host clears the events once it has told them.
    #[serde(skip)]
    pub outbox: Outbox<Trading>,
}

impl TradingCore {
    /// A core for bars of this length, with no Golem alive yet. `watched` names other markets to predict.
    pub fn new(
        setup: Setup,
        strategy: &Strategy,
        interval: Span,
        watched: &[Untrusted],
    ) -> Result<Self, Diagnostic> {
        let mut settings = strategy.settings();
        settings.seed = setup.seed;
        settings.always_succeed = !setup.live;
        settings.faculties = if setup.rules_only { Faculties::NONE } else { Faculties::ALL };
        settings.faculties.oracle |= strategy.uses_forecasts();
        let trading =
            Trading::new(strategy, interval, settings.faculties.oracle, watched)?.recording_postings();
        let trading = if setup.live { trading.on_chain() } else { trading };
        Ok(Self {
            tracker: Tracker::new(outline(&trading, setup, OutlineChange::Start)),
            engine: Engine::new(trading, settings),
            now: Timestamp::default(),
            outbox: Outbox::default(),
        })
    }

    /// The same core for a host that reads only its orders and its equity, so that it keeps no record of each tick,
    /// and its decision hash leaves its orders out.
    pub fn without_results(mut self) -> Self {
        self.outbox = Outbox::without_routine();
        self.tracker.keep_only_books();
        self
    }

    /// The engine.
    #[inline]
    pub fn engine(&self) -> &Engine<Trading> {
        &self.engine
    }

    /// The engine, for a host that skips ticks. What is done through it leaves no fact, so it must move no token.
    #[inline]
    pub fn engine_mut(&mut self) -> &mut Engine<Trading> {
        &mut self.engine
    }

    /// The engine's domain.
    #[inline]
    pub fn trading(&self) -> &Trading {
        self.engine.domain()
    }

    /// The fold of its facts.
    #[inline]
    pub fn tracker(&self) -> &Tracker {
        &self.tracker
    }

    /// The portfolio that its facts add up to.
    #[inline]
    pub fn portfolio(&self) -> &Portfolio {
        &self.tracker.books().portfolio
    }

    /// Its orders.
    #[inline]
    pub fn orders(&self) -> &OrderBook {
        &self.tracker.books().orders
    }

    /// The time of the last input.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Moves its time on to that of the next input.
    #[inline]
    pub fn advance_to(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
    }

    /// The result so far. It fails if equity has outgrown the books.
    pub fn summary(&self) -> Result<Summary, MoneyError> {
        self.tracker.summary(&MindReport::of(&self.engine))
    }

    /// The running strategy, as this version describes it.
    pub fn describe_strategy(&self) -> Fact {
        Fact::Strategy(Box::new(outline(self.trading(), self.tracker.outline().setup, OutlineChange::Start)))
    }

    /// The next permit that the engine has issued.
    #[inline]
    pub fn take_permit(&mut self) -> Option<(OrderId, Permit<Order>)> {
        self.outbox.effects.pop().map(|Effect::Act { id, permit }| (OrderId(id.0), permit))
    }

    /// Another permit for an open order, unless a loss limit now forbids it.
    pub fn renew_permit(&self, id: OrderId) -> Option<Permit<Order>> {
        self.engine.renew_permit(EffectId(id.0))
    }

    /// Records a fact that does not come from the engine.
    #[inline]
    pub fn record(&mut self, now: Timestamp, fact: &Fact, sink: &mut impl FactSink) {
        self.advance_to(now);
        self.tracker.see(self.now, fact);
        sink(self.now, fact, &self.tracker);
    }

    /// Takes a period that has closed, and decides a tick.
    #[inline]
    pub fn observe(&mut self, now: Timestamp, candles: Candles, sink: &mut impl FactSink) {
        let fact = Fact::Market(candles);
        self.record(now, &fact, sink);
        let Fact::Market(candles) = fact else { unreachable!("it was made just above") };
        self.step(now, Input::Observed(candles), sink);
    }

    /// Takes prices from between two closes, and sends what an exit or a loss limit calls for. At a close, the tick does that.
    pub fn observe_intrabar(&mut self, now: Timestamp, prices: IntrabarPrices, sink: &mut impl FactSink) {
        let is_at_close = prices.is_at_close;
        self.step(now, Input::Adjust(Adjustment::Intrabar(prices)), sink);
        if !is_at_close {
            self.step(now, Input::Hasten, sink);
        }
    }

    /// Whether it has an exit or a loss limit, its archetype's among them.
    #[inline]
    pub fn acts_inside_bars(&self) -> bool {
        self.trading().has_exits() || self.engine.limits().bounds_loss()
    }

    /// The equity at which a loss limit would stop trading at this time.
    #[inline]
    pub fn loss_floor(&self, now: Timestamp) -> Option<f64> {
        self.engine.loss_floor(now).map(|(_, floor)| floor)
    }

    /// Takes any input but a period or an order's outcome, which have methods of their own.
    #[inline]
    pub fn step(&mut self, now: Timestamp, input: Input<Trading>, sink: &mut impl FactSink) {
        self.advance_to(now);
        let first = self.outbox.events.len();
        self.engine.step(self.now, input, &mut self.outbox);
        self.record_step(first, None, sink);
    }

    /// Takes an executor's news of an order. News that its state does not allow is dropped, unless a chain has moved
    /// tokens, which are always booked.
    pub fn update_order(&mut self, now: Timestamp, update: OrderUpdate, sink: &mut impl FactSink) {
        let open = self.orders().get(update.id);
        let is_open = open.is_some();
        let is_legal = open.is_some_and(|open| open.state.after(&update.event).is_ok());
        if !is_legal && !matches!(update.event, OrderEvent::Filled(_) | OrderEvent::Reorged(..)) {
            return;
        }
        let has_failed = matches!(update.event, OrderEvent::Failed(_));
        let stranded =
            open.filter(|_| has_failed).map(|sale| self.purchases_needing(sale)).unwrap_or_default();

        let fact = Fact::Order(update);
        self.record(now, &fact, sink);
        let Fact::Order(OrderUpdate { id, sender, event }) = fact else {
            unreachable!("it was made just above")
        };
        match event {
            OrderEvent::Filled(execution) if is_open => {
                if let Some(payment) = execution.gas {
                    self.step(now, Input::Adjust(Adjustment::OrderGas(payment)), sink);
                }
                if self.trading().has_exits() {
                    self.step(now, Input::Adjust(Adjustment::FillTime(execution.time)), sink);
                }
                self.end_order(id, Ok(execution.receipt), sink);
            }
            OrderEvent::Filled(execution) => {
                self.step(now, Input::Adjust(Adjustment::LateFill { sender, execution }), sink);
            }
            OrderEvent::Reorged(execution, before) => {
                self.step(now, Input::Adjust(Adjustment::Reorg { sender, execution, before }), sink);
            }
            OrderEvent::Failed(error) => self.end_order(id, Err(error.to_string().into()), sink),
            OrderEvent::Approved(_)
            | OrderEvent::Rested(_)
            | OrderEvent::Held(_)
            | OrderEvent::Requeued
            | OrderEvent::Sent(_) => {}
        }
        for failure in stranded {
            self.update_order(now, failure, sink);
        }
    }

    /// The failure of each purchase that was sized on this order, if it is a sale. Without the sale they could take
    /// the portfolio past `max_position`, so their rules decide afresh at the next tick.
    fn purchases_needing(&self, sale: &OpenOrder) -> Vec<OrderUpdate> {
        let stranded = self.orders().open().iter().filter(|open| open.depends_on(sale) && !open.was_sent);
        stranded.map(|open| OrderUpdate::of(open, OrderEvent::Failed(OrderError::SaleFailed))).collect()
    }

    fn end_order(&mut self, id: OrderId, result: Result<Receipt, Untrusted>, sink: &mut impl FactSink) {
        let (first, effect) = (self.outbox.events.len(), EffectId(id.0));
        self.outbox.effects.retain(|Effect::Act { id, .. }| *id != effect);
        self.engine.step(self.now, Input::Outcome { id: effect, result }, &mut self.outbox);
        self.record_step(first, Some(id), sink);
    }

    /// Records the engine's postings, and its events from `first` on.
    #[inline]
    fn record_step(&mut self, first: usize, filled: Option<OrderId>, sink: &mut impl FactSink) {
        let Self { engine, tracker, now, outbox } = self;
        let mut record = |tracker: &mut Tracker, fact: &Fact| {
            tracker.see(*now, fact);
            sink(*now, fact, tracker);
        };
        if let Some(postings) = engine.domain_mut().take_postings() {
            postings.for_each(|posting| record(tracker, &Fact::Posted(posting)));
        }
        let mut filled_by = None;
        for (_, event) in &outbox.events[first..] {
            match event {
                Event::Settled { by, .. } => filled_by = Some(*by),
                Event::Cycle(cycle) => record(tracker, &Fact::Decided(recording::decision(cycle))),
                Event::Predicted(_) => {}
                // A forecast that was made in a warm-up is no part of the result.
                Event::Resolved(done) => {
                    if tracker.lives().first().is_some_and(|founder| done.prediction.made_at > founder.born) {
                        record(tracker, &Fact::Graded(recording::graded(done)));
                    }
                }
                other => {
                    let context = Context { trading: engine.domain(), tracker, filled, filled_by };
                    if let Some(fact) = recording::occasional(other, &context) {
                        record(tracker, &fact);
                    }
                }
            }
        }
    }
}

/// Rebuilding a core from a journal. See [`Script`].
impl TradingCore {
    /// See [`Trading::relive_first_release`].
    pub fn relive_first_release(&mut self, relives: bool) {
        self.engine.domain_mut().relive_first_release(relives);
    }

    /// Does whatever is left of the outbox's script. `filled` is the order whose fill the input was, if it was one.
    pub fn finish_script(&mut self, filled: Option<OrderId>, sink: &mut impl FactSink) {
        let first = self.outbox.events.len();
        self.engine.finish_script(&mut self.outbox);
        self.record_step(first, filled, sink);
    }

    /// Takes the fold of the recorded facts in place of its own, and brings the engine's books in line with it.
    pub fn adopt_record(&mut self, recorded: &Tracker) {
        let Books { portfolio, orders } = recorded.books();
        // With an empty script, ending an order leads to nothing more.
        self.outbox.script = Some(Script::default());
        let open = self.engine.open_actions().map(|(id, _)| id);
        for id in Vec::from_iter(open.filter(|id| orders.get(OrderId(id.0)).is_none())) {
            let result = Err(Untrusted::new("the journal has it as ended"));
            self.engine.step(self.now, Input::Outcome { id, result }, &mut self.outbox);
        }
        if self.trading().portfolio() != portfolio {
            let replace = Adjustment::Replace(Box::new(portfolio.clone()));
            self.engine.step(self.now, Input::Adjust(replace), &mut self.outbox);
        }
        self.outbox.script = None;
        self.tracker.clone_from(recorded);
    }

    /// Takes back what an earlier version's engine had learned, and the tuning of the strategy that it ran.
    pub fn restore(&mut self, durable: Durable, strategy: &Strategy) {
        let tuning = self.trading().tuning_of(strategy);
        self.engine.restore(durable, &tuning);
    }
}
