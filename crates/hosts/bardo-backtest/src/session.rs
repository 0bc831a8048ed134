//! A core that lives in memory, for the length of one backtest.

use std::convert::Infallible;

use golem_context::{Model, ModelSetup};
use golem_core::Timestamp;
use golem_defi::Order;
use golem_driver::{FactSink, TradingCore, TradingSession};
use golem_facts::OrderUpdate;
use golem_heartbeat::Input;
use golem_portfolio::{Candles, IntrabarPrices, OrderId};
use golem_safety::Permit;

use crate::options::Options;

pub(crate) struct InMemory<'a, F, C> {
    pub(crate) core: TradingCore,
    pub(crate) options: Options<'a>,
    /// When the first bar that is lived opens, and when the last one closes. Earlier bars are a warm-up.
    pub(crate) period: (Timestamp, Timestamp),
    pub(crate) on_fact: F,
    /// Called after each bar that is lived, while the core's outbox holds the events since the last.
    pub(crate) on_close: C,
}

impl<F: FactSink, C> InMemory<'_, F, C> {
    fn begin(&mut self, now: Timestamp) {
        let Options { roster, model, grimoire, .. } = self.options;
        self.core.step(now, Input::Begin, &mut self.on_fact);
        if roster.is_some() || model.is_some() {
            let roster = roster.cloned().unwrap_or_default();
            let setup = ModelSetup { roster, terms: model.map(Model::terms).unwrap_or_default() };
            self.core.step(now, Input::Equip(Box::new(setup)), &mut self.on_fact);
        }
        if let Some(archive) = grimoire {
            self.core.step(now, Input::Import(Box::new(archive.clone())), &mut self.on_fact);
        }
    }
}

impl<F: FactSink, C: FnMut(Timestamp, &TradingCore)> TradingSession for InMemory<'_, F, C> {
    type Error = Infallible;

    #[inline]
    fn core(&self) -> &TradingCore {
        &self.core
    }

    #[inline]
    fn take_permit(&mut self) -> Option<(OrderId, Permit<Order>)> {
        self.core.take_permit()
    }

    #[inline]
    fn observe(&mut self, time: Timestamp, candles: Candles) -> Result<(), Infallible> {
        let ((start, end), opened) = (self.period, candles.bar.time);
        if opened == start {
            self.begin(start);
        }
        self.core.observe(time, candles, &mut self.on_fact);
        // The clock stands still while a model answers.
        while let Some(model) = self.options.model
            && let Some(request) = self.core.outbox.model_request.take()
        {
            self.core.step(time, Input::Reported(request.id, model.run(&request)), &mut self.on_fact);
        }
        if time == end {
            self.core.step(time, Input::Publish, &mut self.on_fact);
        }
        if opened >= start {
            (self.on_close)(time, &self.core);
        }
        self.core.outbox.events.clear();
        Ok(())
    }

    fn observe_intrabar(&mut self, time: Timestamp, prices: IntrabarPrices) {
        self.core.observe_intrabar(time, prices, &mut self.on_fact);
    }

    fn update_order(&mut self, time: Timestamp, update: OrderUpdate) {
        self.core.update_order(time, update, &mut self.on_fact);
    }
}
