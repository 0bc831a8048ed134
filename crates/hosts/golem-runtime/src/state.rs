//! What the journal holds, and the state that it builds.
//!
//! Entries, outputs and snapshots are stored as CBOR, which names its fields and keeps every bit of a float.
//! Their shape is part of the store's format: a field added later needs a default, and any other change a
//! migration.

use golem_core::{Span, Timestamp, Untrusted};
use golem_defi::{Fill, Revision, Strategy, Trading};
use golem_heartbeat::{Command, Effect, EffectId, Engine, Event, Input, Outbox};
use golem_market_data::Bar;
use golem_results::{Setup, Summary, Tracker, Trade};
use golem_store::{Output, Store, StoreError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The kinds of output.
pub(crate) const ORDER: &str = "order";
pub(crate) const TRADE: &str = "trade";
pub(crate) const TESTAMENT: &str = "testament";

/// Input 1 of every journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct Genesis {
    pub(crate) setup: Setup,
    pub(crate) strategy: Strategy,
    pub(crate) interval: Span,
}

/// Every later input, stored with its time.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Begin,
    Bar(Bar),
    Outcome(EffectId, Result<Fill, Untrusted>),
    Command(Command),
    Revise(Box<Revision>),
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
    /// Permits cannot be stored. So no snapshot is taken while one is out, and replaying the journal from the
    /// last snapshot has the engine issue it again.
    #[serde(skip)]
    pub(crate) out: Outbox<Trading>,
}

impl State {
    pub(crate) fn new(Genesis { setup, strategy, interval }: &Genesis) -> Result<Self, Error> {
        let engine = setup.engine(strategy, *interval, &[])?;
        let tracker = Tracker::new(*setup, engine.domain());
        Ok(Self { seq: 1, now: Timestamp::default(), engine, tracker, out: Outbox::default() })
    }

    /// The state before any input, or `None` if the journal is empty.
    pub(crate) fn at_genesis(store: &Store) -> Result<Option<Self>, Error> {
        let mut state = None;
        store.inputs(1..=store.head()?.min(1), |_, bytes| {
            Self::new(&decode(store, bytes)?).map(|new| state = Some(new))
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
            let outputs = self.apply(time, entry);
            self.out.events.clear();
            each((seq, outputs))
        })
    }

    /// Steps the engine. Its events are added to the outbox, and what must be kept of them is returned.
    pub(crate) fn apply(&mut self, time: Timestamp, entry: Entry) -> Vec<Output> {
        let input = match entry {
            Entry::Begin => Input::Begin,
            Entry::Bar(bar) => Input::Observed(bar.into()),
            Entry::Outcome(id, result) => {
                self.out
                    .effects
                    .retain(|effect| !matches!(effect, Effect::Act { id: asked, .. } if *asked == id));
                Input::Outcome { id, result }
            }
            Entry::Command(command) => Input::Command(command),
            Entry::Revise(revision) => {
                Input::Revise { settings: Box::new(revision.strategy().settings()), revision: *revision }
            }
        };
        (self.seq, self.now) = (self.seq + 1, self.now.max(time));
        let (effects, events) = (self.out.effects.len(), self.out.events.len());
        self.engine.step(time, input, &mut self.out);

        let (trading, mut outputs) = (self.engine.domain(), Vec::new());
        let mut keep = |kind: &str, body| outputs.push(Output { seq: self.seq, kind: kind.into(), body });
        for effect in &self.out.effects[effects..] {
            if let Effect::Act { id, permit } = effect {
                keep(ORDER, encode(&(id, permit.action().side, permit.action().pay)));
            }
        }
        for (time, event) in &self.out.events[events..] {
            self.tracker.see(*time, event, trading);
            match event {
                Event::Settled { by, receipt, .. } => {
                    keep(TRADE, encode(&Trade::new(*time, *by, *receipt, trading.strategy())))
                }
                Event::Died(testament) => {
                    let (name, text) = self.tracker.setup().testament_file(testament);
                    keep(TESTAMENT, encode(&Document { name, text }));
                }
                _ => {}
            }
        }
        outputs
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
