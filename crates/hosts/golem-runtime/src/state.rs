//! What the journal holds, and the state that it builds.
//!
//! Entries, outputs and snapshots are stored as CBOR, which names its fields and keeps every bit of a float.
//! Their shape is part of the store's format: a field added later needs a default, and any other change a
//! migration.

use std::collections::BTreeMap;

use golem_context::{ModelRequestId, ModelResponse, ModelSetup, Steer};
use golem_coordination::Layer;
use golem_core::{Span, Timestamp, Untrusted};
use golem_defi::{Candles, Order, Receipt, Revision, Strategy, Trading};
use golem_evm::B256;
use golem_grimoire::Archive;
use golem_heartbeat::{Command, Effect, EffectId, Engine, Event, Heritage, Input, Outbox};
use golem_market_data::{Activity, Bar};
use golem_mortality::Cause;
use golem_results::{Movement, Setup, Summary, Tracker, Trade};
use golem_safety::Permit;
use golem_store::{Output, Store, StoreError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Error;
use crate::lines::{Line, Paid};
use crate::live::{Origin, Record, Step};
use crate::mailbox::{Inbox, Post, Said};

/// The kinds of output.
pub(crate) const ORDER: &str = "order";
pub(crate) const LINE: &str = "line";
pub(crate) const TESTAMENT: &str = "testament";
pub(crate) const WORD: &str = "word";

/// Input 1 of every journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct Genesis {
    pub(crate) setup: Setup,
    pub(crate) strategy: Strategy,
    pub(crate) interval: Span,
    /// `None` for a replay.
    pub(crate) origin: Option<Origin>,
}

/// Every later input, stored with its time.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "entries are applied one at a time")]
pub(crate) enum Entry {
    Begin,
    Bar(Bar),
    /// The same, with what is on record of the pool and the lender.
    Busy(Bar, Box<Activity>),
    Outcome(EffectId, Result<Receipt, Untrusted>),
    Command(Command),
    Revise(Box<Revision>),
    Hasten,
    Inherit(Box<Heritage>),
    Equip(Box<ModelSetup>),
    Reported(ModelRequestId, ModelResponse),
    Steer(Steer),
    Import(Box<Archive>),
    Join(Option<Layer>),
    Post(Box<Post>),
    Chain(Box<Step>),
    /// Something is wrong, or with `None` no longer is.
    Alert(Topic, Option<String>),
}

/// What an alert is about. Each has at most one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topic {
    Edit,
    Chain,
    Oracle,
    Grant,
    Gas,
    Order,
    Sending,
    Chore,
    Books,
    Loan,
}

/// The next link of the audit log. The first follows a hash of zeros.
pub(crate) fn link(head: B256, input: &[u8]) -> B256 {
    B256::new(Sha256::new().chain_update(head).chain_update(input).finalize().into())
}

/// The body of a [`TESTAMENT`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Document {
    pub(crate) name: String,
    pub(crate) text: String,
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).expect("the state serializes, and memory takes any bytes");
    bytes
}

pub(crate) fn decode<T: DeserializeOwned>(store: &Store, bytes: &[u8]) -> Result<T, StoreError> {
    ciborium::from_reader(bytes)
        .map_err(|error| store.damaged(format_args!("a record cannot be read ({error})")))
}

/// Everything that a snapshot holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    /// The last input that has been applied, and its time.
    pub(crate) seq: u64,
    pub(crate) now: Timestamp,
    pub(crate) engine: Engine<Trading>,
    pub(crate) tracker: Tracker,
    /// The audit log's first link, which names it, and its last.
    pub(crate) root: B256,
    pub(crate) head: B256,
    pub(crate) chain: Option<Record>,
    pub(crate) alerts: BTreeMap<Topic, String>,
    #[serde(default)]
    pub(crate) inbox: Inbox,
    /// When the last order was decided.
    pub(crate) ordered: Timestamp,
    /// Permits cannot be stored. So no snapshot is taken while one is out, and replaying the journal from the
    /// last snapshot has the engine issue it again.
    #[serde(skip)]
    pub(crate) out: Outbox<Trading>,
    /// What the input that is being applied has caused so far.
    #[serde(skip)]
    outputs: Vec<Output>,
}

impl State {
    /// `bytes` is the genesis as the journal holds it.
    pub(crate) fn new(
        Genesis { setup, strategy, interval, origin }: Genesis,
        bytes: &[u8],
    ) -> Result<Self, Error> {
        let (engine, root) = (setup.engine(&strategy, interval, &[])?, link(B256::ZERO, bytes));
        Ok(Self {
            seq: 1,
            now: Timestamp::default(),
            tracker: Tracker::new(setup, engine.domain()),
            engine,
            root,
            head: root,
            chain: origin.map(Record::new),
            alerts: BTreeMap::new(),
            inbox: Inbox::default(),
            ordered: Timestamp::default(),
            out: Outbox::default(),
            outputs: Vec::new(),
        })
    }

    /// The state before any input, or `None` if the journal is empty.
    pub(crate) fn at_genesis(store: &Store) -> Result<Option<Self>, Error> {
        let mut state = None;
        store.inputs(1..=store.head()?.min(1), |_, bytes| {
            Self::new(decode(store, bytes)?, bytes).map(|new| state = Some(new))
        })?;
        Ok(state)
    }

    /// The state after the last committed input, or `None` if the journal is empty.
    pub(crate) fn recover(store: &Store) -> Result<Option<Self>, Error> {
        let start = match store.snapshot()? {
            Some((_, bytes)) => Some(decode::<Self>(store, &bytes)?),
            None => Self::at_genesis(store)?,
        };
        let Some(mut state) = start else { return Ok(None) };
        // Read after the snapshot, so that a host that is running can only have moved it on.
        let head = store.head()?;
        if head < state.seq {
            return Err(store
                .damaged(format_args!("the journal ends at input {head}, before its snapshot"))
                .into());
        }
        state.replay(store, head, |_| Ok(()))?;
        Ok(Some(state))
    }

    /// Steps through the journal up to `head`, and shows `each` what every input causes.
    pub(crate) fn replay(
        &mut self,
        store: &Store,
        head: u64,
        mut each: impl FnMut((u64, Vec<Output>)) -> Result<(), Error>,
    ) -> Result<(), Error> {
        store.inputs(self.seq + 1..=head, |seq, bytes| {
            let (time, entry) = decode(store, bytes)?;
            let outputs = self.apply(time, entry, bytes);
            self.out.events.clear();
            // It may have been run, and none is run twice.
            self.out.model_request = None;
            each((seq, outputs))
        })
    }

    /// Takes an entry, which the journal holds as `bytes`. The engine's events are added to the outbox, and
    /// what must be kept of them is returned.
    pub(crate) fn apply(&mut self, time: Timestamp, entry: Entry, bytes: &[u8]) -> Vec<Output> {
        (self.seq, self.now, self.head) = (self.seq + 1, self.now.max(time), link(self.head, bytes));
        match entry {
            Entry::Begin => self.step(Input::Begin),
            Entry::Bar(bar) => self.step(Input::Observed(bar.into())),
            Entry::Busy(bar, activity) => {
                let mut candles = Candles::from(bar);
                candles.activity = Some(activity);
                self.step(Input::Observed(candles));
            }
            Entry::Outcome(id, result) => {
                let receipt = result.as_ref().ok().copied();
                if let Some((rule, receipt)) = self.answer(id, result).zip(receipt) {
                    self.keep_receipt(self.now, rule, receipt, None);
                }
            }
            Entry::Command(command) => self.step(Input::Command(command)),
            Entry::Revise(revision) => self.step(Input::Revise {
                settings: Box::new(revision.strategy().settings()),
                revision: *revision,
            }),
            Entry::Inherit(heritage) => self.step(Input::Inherit(heritage)),
            Entry::Equip(model_setup) => self.step(Input::Equip(model_setup)),
            Entry::Reported(id, report) => self.step(Input::Reported(id, report)),
            Entry::Steer(steer) => self.step(Input::Steer(steer)),
            Entry::Import(archive) => self.step(Input::Import(archive)),
            Entry::Join(reach) => self.step(Input::Join(reach)),
            Entry::Post(post) => self
                .inbox
                .open(*post)
                .into_iter()
                .for_each(|inbound| self.step(Input::Hear(Box::new(inbound)))),
            Entry::Hasten => self.step(Input::Hasten),
            Entry::Chain(step) => self.follow(*step),
            Entry::Alert(topic, Some(text)) => _ = self.alerts.insert(topic, text),
            Entry::Alert(topic, None) => _ = self.alerts.remove(&topic),
        }
        std::mem::take(&mut self.outputs)
    }

    pub(crate) fn keep(&mut self, kind: &str, body: &impl Serialize) {
        self.outputs.push(Output { seq: self.seq, kind: kind.into(), body: encode(body) });
    }

    pub(crate) fn keep_receipt(
        &mut self,
        time: Timestamp,
        rule: Untrusted,
        receipt: Receipt,
        paid: Option<Paid>,
    ) {
        self.keep(
            LINE,
            &match receipt {
                Receipt::Fill(fill) => Line::Trade(Trade::named(time, rule, fill), paid),
                Receipt::Move(moved) => Line::Move(Movement { time, rule, moved }, paid),
            },
        );
    }

    pub(crate) fn step(&mut self, input: Input<Trading>) {
        let (effects, events) = (self.out.effects.len(), self.out.events.len());
        let before = self.engine.domain().books().gains.seized;
        self.engine.step(self.now, input, &mut self.out);
        let seized = [0, 1].map(|at| self.engine.domain().books().gains.seized[at] - before[at]);
        if seized[0].is_positive() {
            self.keep(LINE, &Line::Liquidation(self.now, seized));
        }
        if let Some((id, &order)) = self
            .order()
            .filter(|_| self.out.effects.len() > effects)
            .map(|(id, permit)| (id, permit.action()))
        {
            self.ordered = self.now;
            self.keep(ORDER, &(id, order.digest()));
        }
        for (time, event) in &self.out.events[events..] {
            self.tracker.see(*time, event, self.engine.domain());
            if let Event::Shared(layer, word) = event {
                let said = Said {
                    serial: Said::serial(*time, self.seq, self.outputs.len()),
                    layer: *layer,
                    at: *time,
                    word: (**word).clone(),
                };
                self.outputs.push(Output { seq: self.seq, kind: WORD.into(), body: encode(&said) });
            } else if let Event::Died(testament) = event {
                let (name, text) = self.tracker.setup().testament_file(testament);
                self.outputs.push(Output {
                    seq: self.seq,
                    kind: TESTAMENT.into(),
                    body: encode(&Document { name, text }),
                });
            }
        }
    }

    /// The order in flight.
    pub(crate) fn order(&self) -> Option<(EffectId, &Permit<Order>)> {
        let Effect::Act { id, permit } = self.out.effects.last()?;
        Some((*id, permit))
    }

    /// The name of whoever sent the order in flight.
    pub(crate) fn sender(&self) -> Option<Untrusted> {
        self.engine.acting_for().map(|by| Trade::rule(by, self.engine.domain().strategy()))
    }

    /// Ends the order in flight, if this is its id, and so its permit. Returns who had sent it.
    pub(crate) fn answer(&mut self, id: EffectId, result: Result<Receipt, Untrusted>) -> Option<Untrusted> {
        let rule = self.sender().filter(|_| self.order().is_some_and(|(asked, _)| asked == id))?;
        self.out.effects.clear();
        self.step(Input::Outcome { id, result });
        Some(rule)
    }

    /// What the last Golem died of, if none is alive.
    pub(crate) fn death(&self) -> Option<Cause> {
        self.tracker.lives().last()?.cause
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.tracker.lives().last().is_some_and(|life| life.died.is_none())
    }

    /// The result so far. Publishing changes nothing in the engine, so it is not journalled.
    pub(crate) fn summary(&mut self) -> Result<Summary, Error> {
        let (mut tracker, mut out) = (self.tracker.clone(), Outbox::default());
        self.engine.step(self.now, Input::Publish, &mut out);
        out.events.iter().for_each(|(time, event)| _ = tracker.see(*time, event, self.engine.domain()));
        tracker
            .summary(&self.engine)
            .map_err(|error| Error::Input(format!("equity at the last close {error} for the books")))
    }
}
