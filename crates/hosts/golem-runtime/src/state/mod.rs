//! A host's whole state, and how each input changes it.

mod chain_events;
mod outlook;
mod writing;

use std::collections::BTreeMap;

use golem_core::{Timestamp, Untrusted};
use golem_defi::{Adjustment, Order, Trading};
use golem_driver::TradingCore;
use golem_evm::B256;
use golem_facts::{Epoch, Fact, OrderUpdate};
use golem_heartbeat::{Command, Engine, Event, Input, Script};
use golem_mortality::Cause;
use golem_portfolio::{OpenOrder, OrderEvent, Portfolio};
use golem_results::Tracker;
use serde::{Deserialize, Serialize};

use crate::chain_record::ChainRecord;
use crate::codec::link;
use crate::entry::{Consequences, Genesis, JournalInput, Topic};
use crate::error::Error;
use crate::latest::LatestLook;
use crate::post::{Inbox, Said};
use crate::version::FIRST_RELEASE;

/// Everything that a host's checkpoint holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    /// The last input that has been applied.
    pub(crate) seq: u64,
    /// The audit log's first link, which names it, and its last.
    pub(crate) root: B256,
    pub(crate) head: B256,
    /// The version of the engine that decided the last input.
    pub(crate) epoch: Untrusted,
    pub(crate) core: TradingCore,
    pub(crate) chain: Option<ChainRecord>,
    pub(crate) alerts: BTreeMap<Topic, String>,
    pub(crate) inbox: Inbox,
    /// `None` until a host on a chain has looked at it.
    #[serde(skip)]
    pub(crate) latest: Option<LatestLook>,
    /// What the input that is being applied has caused so far.
    #[serde(skip)]
    facts: Vec<Fact>,
}

fn collect_into(facts: &mut Vec<Fact>) -> impl FnMut(Timestamp, &Fact, &Tracker) {
    |_, fact, _| facts.push(fact.clone())
}

impl State {
    /// The state before any input. The first must be [`JournalInput::Genesis`].
    pub(crate) fn new(genesis: &Genesis) -> Result<Self, Error> {
        let Genesis { setup, strategy, interval, origin } = genesis.clone();
        #[cfg(test)]
        let strategy = crate::version::another_build::read(strategy);
        Ok(Self {
            seq: 0,
            root: B256::ZERO,
            head: B256::ZERO,
            epoch: Untrusted::default(),
            core: TradingCore::new(setup, &strategy, interval, &[])?,
            chain: origin.map(ChainRecord::new),
            alerts: BTreeMap::new(),
            inbox: Inbox::default(),
            latest: None,
            facts: Vec::new(),
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.core.now()
    }

    pub(crate) fn engine(&self) -> &Engine<Trading> {
        self.core.engine()
    }

    pub(crate) fn trading(&self) -> &Trading {
        self.core.trading()
    }

    pub(crate) fn tracker(&self) -> &Tracker {
        self.core.tracker()
    }

    pub(crate) fn portfolio(&self) -> &Portfolio {
        self.core.portfolio()
    }

    /// The open orders, sales first.
    pub(crate) fn open_orders(&self) -> &[OpenOrder] {
        self.core.orders().open()
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.tracker().is_alive()
    }

    /// What the last Golem died of, if none is alive.
    pub(crate) fn death(&self) -> Option<Cause> {
        self.tracker().lives().last()?.cause
    }

    /// Takes an input, and returns what it caused. With a script, the engine decides nothing and does as that says.
    /// The row that holds the input must then be given to [`Self::extend_log`].
    pub(crate) fn apply(
        &mut self,
        time: Timestamp,
        input: JournalInput,
        script: Option<Script<Order>>,
    ) -> Consequences {
        self.seq += 1;
        self.core.advance_to(time);
        self.core.outbox.script = script;
        let first_event = self.core.outbox.events.len();
        self.dispatch(input);
        let filled = self.facts.iter().find_map(Fact::execution).map(|(update, _)| update.id);
        self.core.finish_script(filled, &mut collect_into(&mut self.facts));

        let (time, events) = (self.now(), &self.core.outbox.events[first_event..]);
        let shared = events.iter().filter_map(|(_, event)| match event {
            Event::Shared(layer, message) => Some((*layer, (**message).clone())),
            _ => None,
        });
        let said = shared.enumerate().map(|(position, (layer, word))| Said {
            serial: Said::serial(time, self.seq, position),
            layer,
            at: time,
            word,
        });
        Consequences { time, said: said.collect(), facts: std::mem::take(&mut self.facts) }
    }

    /// Adds the last input's row to the audit log, by the bytes that it was first written as.
    pub(crate) fn extend_log(&mut self, row: &[u8]) {
        self.head = link(self.head, row);
        if self.seq == 1 {
            self.root = self.head;
        }
    }

    /// Drops what the engine has left for a host, when the input was one of the past. Its question to a model may
    /// have been asked then, and none is asked twice.
    pub(crate) fn forget_outbox(&mut self) {
        let outbox = &mut self.core.outbox;
        outbox.events.clear();
        outbox.effects.clear();
        outbox.model_request = None;
    }

    fn dispatch(&mut self, input: JournalInput) {
        match input {
            JournalInput::Genesis(_, epoch) => self.enter(epoch),
            JournalInput::Epoch(start) => self.enter(start.epoch),
            JournalInput::Begin => self.step(Input::Begin),
            JournalInput::Market(candles) => {
                if self.trading().relives_first_release() && !self.epoch.is(FIRST_RELEASE) {
                    self.core.relive_first_release(false);
                    self.record(self.core.describe_strategy());
                }
                self.core.observe(self.now(), candles, &mut collect_into(&mut self.facts))
            }
            JournalInput::Intrabar(prices) => {
                self.core.observe_intrabar(self.now(), prices, &mut collect_into(&mut self.facts))
            }
            JournalInput::Order(update) => self.update_order(update),
            JournalInput::Command(command) => {
                match command {
                    Command::Pause => self.note("its owner pauses it"),
                    Command::Resume => self.note("its owner lets it resume"),
                    Command::Kill
                    | Command::Dissolve
                    | Command::Expire
                    | Command::Revoke
                    | Command::Destroy => {}
                }
                self.step(Input::Command(command));
            }
            JournalInput::Revise(revision) => {
                self.step(Input::Revise {
                    settings: Box::new(revision.strategy.settings()),
                    revision: *revision,
                });
            }
            JournalInput::Refill(refill) => self.step(Input::Adjust(Adjustment::Refill(refill))),
            JournalInput::Hasten => self.step(Input::Hasten),
            JournalInput::Inherit(heritage) => self.step(Input::Inherit(heritage)),
            JournalInput::Equip(setup) => self.step(Input::Equip(setup)),
            JournalInput::Reported(id, response) => self.step(Input::Reported(id, response)),
            JournalInput::Steer(steer) => {
                self.note(&format!("its owner says: “{}”", steer.text));
                self.step(Input::Steer(steer));
            }
            JournalInput::Import(archive) => self.step(Input::Import(archive)),
            JournalInput::Join(reach) => self.step(Input::Join(reach)),
            JournalInput::Post(post) => {
                for message in self.inbox.open(*post) {
                    self.step(Input::Hear(Box::new(message)));
                }
            }
            JournalInput::Chain(event) => self.follow_chain(*event),
            JournalInput::Alert(topic, Some(text)) => _ = self.alerts.insert(topic, text),
            JournalInput::Alert(topic, None) => _ = self.alerts.remove(&topic),
            JournalInput::Announce(..) => {}
        }
    }

    fn enter(&mut self, epoch: Epoch) {
        self.epoch = epoch.engine.clone();
        // An order that the first release left open fills on the terms that it was planned on.
        if self.epoch.is(FIRST_RELEASE) || self.open_orders().is_empty() {
            self.core.relive_first_release(self.epoch.is(FIRST_RELEASE));
        }
        self.record(Fact::Epoch(epoch));
        self.record(self.core.describe_strategy());
    }

    pub(crate) fn step(&mut self, input: Input<Trading>) {
        self.core.step(self.now(), input, &mut collect_into(&mut self.facts));
    }

    fn update_order(&mut self, update: OrderUpdate) {
        self.core.update_order(self.now(), update, &mut collect_into(&mut self.facts));
    }

    /// Moves each open order for which `event` gives one.
    pub(crate) fn update_orders(&mut self, event: impl Fn(&OpenOrder) -> Option<OrderEvent>) {
        let updates = self.open_orders().iter().filter_map(|open| Some(OrderUpdate::of(open, event(open)?)));
        Vec::from_iter(updates).into_iter().for_each(|update| self.update_order(update));
    }

    /// The facts of anything that was done to the state outside [`Self::apply`].
    pub(crate) fn take_facts(&mut self) -> Vec<Fact> {
        std::mem::take(&mut self.facts)
    }

    fn note(&mut self, text: &str) {
        self.record(Fact::Note(Untrusted::new(text)));
    }

    fn record(&mut self, fact: Fact) {
        self.core.record(self.now(), &fact, &mut collect_into(&mut self.facts));
    }
}
