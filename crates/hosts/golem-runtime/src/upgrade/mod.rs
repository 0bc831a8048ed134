//! Upgrades a `golem.db` of format version 1, which held inputs, the digests of orders, and lines of the books.
//!
//! Today's engine lives through those inputs under a script of the recorded orders and deaths, and the facts that come
//! of that are kept as each row's translation. The recorded orders and fills are the truth, also where today's engine
//! would have decided otherwise. The rows themselves stay as they are, since their hashes may be anchored.

mod convert;
mod outputs;
mod v1;

use golem_core::{Timestamp, Untrusted};
use golem_evm::B256;
use golem_facts::{Epoch, Fact, LifeEvent};
use golem_heartbeat::{Durable, Verdict};
use golem_portfolio::{OrderError, OrderEvent, OrderId};
use golem_results::Tracker;
use golem_store::{Batch, JournalRow, Lock, NewRow, Store, StoreError, Upgrade};
use outputs::{Caused, Outputs};

use crate::chain_event::ChainEvent;
use crate::codec::{decode, encode, link};
use crate::entry::{Consequences, JournalInput};
use crate::error::Error;
use crate::recovery::follow_record;
use crate::state::State;
use crate::version::FIRST_RELEASE;

/// Brings the store up to this build's format, unless it is there already. On any failure it is left as it was.
pub(crate) fn bring_up_to_date(store: &Store, lock: &Lock) -> Result<(), Error> {
    if store.version()? == Store::VERSION {
        return Ok(());
    }
    store.upgrade(lock, translate).map_err(|error| match error {
        // That version reads only what follows its snapshot, and a backup would lack the latest trades.
        Error::Store(StoreError::Damaged(path, cause)) => {
            let cause = format!(
                "{cause}, so it cannot be upgraded. Bardo {FIRST_RELEASE} may still run or dissolve it"
            );
            StoreError::Damaged(path, cause).into()
        }
        other => other,
    })
}

fn translate(upgrade: &Upgrade<'_>) -> Result<Batch, Error> {
    let (store, mut batch) = (upgrade.store, Batch::default());
    let (head, snapshot) = (store.head()?, upgrade.snapshot());
    if snapshot.as_ref().is_some_and(|(seq, _)| *seq > head) {
        return Err(store
            .damaged(format_args!("the journal ends at input {head}, before its snapshot"))
            .into());
    }
    let mut outputs = outputs::read_all(upgrade)?;
    let mut translator = None;
    store.rows::<Error>(1..=head, |row| {
        let translator = match &mut translator {
            None => translator.insert(Translator::begin(upgrade, row)?),
            Some(translator) => translator.take(row, &mut outputs).map(|()| translator)?,
        };
        match &snapshot {
            Some((seq, bytes)) if *seq == row.seq => translator.take_snapshot(bytes),
            _ => Ok(()),
        }
    })?;
    if let Some(Translator { mut state, recorded, translations, executions, .. }) = translator {
        // Version 1 did not hash its outputs, and they are about to be dropped.
        if executions != outputs.executions || !outputs.by_input.is_empty() {
            return Err(store.damaged("its record of orders and fills does not match its inputs").into());
        }
        state.core.adopt_record(&recorded);
        state.begin_epoch(Some(translations), &mut batch);
        state.publish(&mut batch);
    }
    Ok(batch)
}

struct Translator<'a> {
    upgrade: &'a Upgrade<'a>,
    state: State,
    /// The fold of the facts as they are kept.
    recorded: Tracker,
    /// The chain of hashes over the translations so far.
    translations: B256,
    /// How many fills and moves they hold.
    executions: usize,
}

impl<'a> Translator<'a> {
    fn begin(upgrade: &'a Upgrade<'a>, row: JournalRow<'_>) -> Result<Self, Error> {
        let genesis = convert::genesis(decode(upgrade.store, row.original)?);
        let state = State::new(&genesis)?;
        let mut translator = Self {
            upgrade,
            recorded: state.tracker().clone(),
            state,
            translations: B256::ZERO,
            executions: 0,
        };
        let input = JournalInput::Genesis(Box::new(genesis), Epoch { engine: Untrusted::new(FIRST_RELEASE) });
        translator.translate(row, Timestamp::default(), input, Caused::default())?;
        Ok(translator)
    }

    fn take(&mut self, row: JournalRow<'_>, outputs: &mut Outputs) -> Result<(), Error> {
        let (time, entry): (Timestamp, v1::Entry) = decode(self.upgrade.store, row.original)?;
        let input = convert::input(entry, time.max(self.state.now()), self.state.core.orders());
        if let Some(id) = order_of(&input).filter(|id| !outputs.orders.contains(&id.0)) {
            return Err(self
                .upgrade
                .store
                .damaged(format_args!("the record of order {id} is missing"))
                .into());
        }
        self.translate(row, time, input, outputs.by_input.remove(&row.seq).unwrap_or_default())
    }

    fn translate(
        &mut self,
        row: JournalRow<'_>,
        time: Timestamp,
        input: JournalInput,
        caused: Caused,
    ) -> Result<(), Error> {
        let state = &mut self.state;
        let (input_bytes, in_flight) = (input.to_bytes(), state.open_orders().first().map(|open| open.id));
        let script = caused.script(state.trading(), &state.tracker().outline().rules);
        let mut consequences = state.apply(time, input, Some(script));
        if let Some(error) = upset(&consequences, in_flight, state.trading().strategy().only_swaps()) {
            state.update_orders(|open| {
                (Some(open.id) == in_flight).then(|| OrderEvent::Failed(error.clone()))
            });
            consequences.facts.extend(state.take_facts());
        }
        keep_to_the_record(&mut consequences, caused);
        self.executions += consequences.facts.iter().filter_map(Fact::execution).count();
        state.extend_log(row.original);
        follow_record(state, &mut self.recorded, &consequences.facts);

        let body = [encode(&consequences), input_bytes].concat();
        self.translations = link(self.translations, &body);
        Ok(self.upgrade.translate(&NewRow { seq: row.seq, body, is_notable: consequences.is_notable() })?)
    }

    /// Checks the translation so far against what version 1 itself had, and takes back what its Golem had learned.
    fn take_snapshot(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let store = self.upgrade.store;
        let v1::Snapshot { head, engine: v1::Engine { domain } } = decode(store, bytes)?;
        if head != self.state.head {
            return Err(store.damaged("its journal is not the one that its snapshot was taken of").into());
        }
        if !convert::holds_the_same(self.state.portfolio(), domain.books) {
            return Err(store.damaged("its fills do not add up to the books in its snapshot").into());
        }
        let durable = decode::<v1::Snapshot<Durable>>(store, bytes)?.engine;
        let living = |state: &State| state.engine().cortical_state().map(|golem| golem.generation);
        let translated = living(&self.state);
        self.state.core.restore(durable, &domain.strategy);
        if living(&self.state) != translated {
            return Err(store.damaged("its testaments do not lead to the Golem in its snapshot").into());
        }
        Ok(())
    }
}

/// The order that an input is news of.
fn order_of(input: &JournalInput) -> Option<OrderId> {
    match input {
        JournalInput::Order(update) => Some(update.id),
        JournalInput::Chain(event) => match &**event {
            ChainEvent::Signed(_, attempt) => Some(attempt.purpose.order()?.0),
            _ => None,
        },
        _ => None,
    }
}

/// Version 1 gave up its order in flight whenever a reorg changed the books, and kept no record of that. Today an exit
/// from another market would stay. Returns the reason, if this input was such a change.
fn upset(consequences: &Consequences, in_flight: Option<OrderId>, only_swaps: bool) -> Option<OrderError> {
    consequences.facts.iter().find_map(|fact| match fact {
        Fact::Order(update) => match update.event {
            OrderEvent::Filled(_) if Some(update.id) != in_flight => Some(OrderError::Superseded),
            OrderEvent::Reorged(..) if !only_swaps => Some(OrderError::EarlierStepReorged),
            _ => None,
        },
        _ => None,
    })
}

/// Puts what version 1 wrote in place of what today's engine would have.
fn keep_to_the_record(consequences: &mut Consequences, mut caused: Caused) {
    consequences.said = caused.said;
    for fact in &mut consequences.facts {
        match fact {
            // It tried one order on a tick, so it never refused a second.
            Fact::Decided(decision) => {
                decision.also.retain(|verdict| matches!(verdict, Verdict::Ordered { .. }))
            }
            Fact::Life(LifeEvent::Died { text, .. }) => *text = caused.testament.take().unwrap_or_default(),
            _ => {}
        }
    }
}
