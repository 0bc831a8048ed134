//! Brings a host's state back from its journal, without deciding any of the past again.
//!
//! The state starts from a checkpoint that this version wrote, or else from the journal's first row. The engine then
//! lives through the remaining inputs under a script of what was recorded for each. On the way it takes back the
//! durable part of any other version's checkpoint. So a damaged checkpoint or a new version costs only time.

use golem_core::Untrusted;
use golem_defi::{Order, Strategy};
use golem_facts::{Fact, LifeEvent, OrderUpdate, source_named};
use golem_heartbeat::{Durable, EffectId, Input, RecordedAction, Script, Source};
use golem_portfolio::OrderEvent;
use golem_results::Tracker;
use golem_store::{Checkpoint, CheckpointKind, Store};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::codec::{decode, decode_next};
use crate::entry::{Consequences, Genesis, JournalInput};
use crate::error::Error;
use crate::state::State;
use crate::version::engine_version;

/// The state after the last committed input, or `None` if the journal is empty.
pub(crate) fn recover(store: &Store) -> Result<Option<State>, Error> {
    let checkpoints = checkpoints(store, u64::MAX)?;
    // Every commit writes this one, so it shows a journal that has lost its last rows.
    let status = store.checkpoint(CheckpointKind::Status, u64::MAX)?;
    // Read after the checkpoints, so that a host that is running can only have moved it on.
    let head = store.head()?;
    if checkpoints.iter().chain(&status).any(|checkpoint| checkpoint.seq > head) {
        return Err(store
            .damaged(format_args!("the journal ends at input {head}, before its checkpoint"))
            .into());
    }
    (head > 0).then(|| rebuild(store, &checkpoints, head)).transpose()
}

/// The state after an earlier input.
pub(crate) fn recover_at(store: &Store, last: u64) -> Result<State, Error> {
    rebuild(store, &checkpoints(store, last)?, last)
}

/// The latest sound checkpoints of the whole state, newest first.
fn checkpoints(store: &Store, last: u64) -> Result<Vec<Checkpoint>, Error> {
    let found =
        [store.checkpoint(CheckpointKind::Host, last)?, store.checkpoint(CheckpointKind::Epoch, last)?];
    let mut found = Vec::from_iter(found.into_iter().flatten());
    found.sort_by_key(|checkpoint| std::cmp::Reverse(checkpoint.seq));
    Ok(found)
}

fn rebuild(store: &Store, checkpoints: &[Checkpoint], last: u64) -> Result<State, Error> {
    for checkpoint in checkpoints {
        if let Some(state) = read_if_own(store, checkpoint) {
            return relive(store, state, last);
        }
        if let Some((durable, strategy)) = read_durable(store, checkpoint) {
            let mut state = relive(store, at_genesis(store)?, checkpoint.seq)?;
            state.core.restore(durable, &strategy);
            return relive(store, state, last);
        }
    }
    relive(store, at_genesis(store)?, last)
}

/// The state before any input.
pub(crate) fn at_genesis(store: &Store) -> Result<State, Error> {
    State::new(&genesis(store)?)
}

/// What the Golem was made from.
pub(crate) fn genesis(store: &Store) -> Result<Genesis, Error> {
    let mut first = None;
    store.rows::<Error>(1..=1, |row| {
        if let (_, JournalInput::Genesis(genesis, _)) = Consequences::read_with_input(store, row)? {
            first = Some(*genesis);
        }
        Ok(())
    })?;
    first.ok_or_else(|| store.damaged("its first input is not a genesis").into())
}

/// A checkpoint's whole contents, if this version wrote it.
pub(crate) fn read_if_own<T: DeserializeOwned>(store: &Store, checkpoint: &Checkpoint) -> Option<T> {
    let mut bytes = &checkpoint.body[..];
    let version: Untrusted = decode_next(store, &mut bytes).ok()?;
    (version == engine_version()).then(|| decode(store, bytes).ok())?
}

/// The two paths into a stored [`State`] that every later version reads.
fn read_durable(store: &Store, checkpoint: &Checkpoint) -> Option<(Durable, Strategy)> {
    #[derive(Deserialize)]
    struct StoredState<E> {
        core: StoredCore<E>,
    }
    #[derive(Deserialize)]
    struct StoredCore<E> {
        engine: E,
    }
    #[derive(Deserialize)]
    struct StoredEngine {
        domain: StoredTrading,
    }
    #[derive(Deserialize)]
    struct StoredTrading {
        strategy: Strategy,
    }
    let mut bytes = &checkpoint.body[..];
    decode_next::<Untrusted>(store, &mut bytes).ok()?;
    let durable = decode::<StoredState<Durable>>(store, bytes).ok()?.core.engine;
    let strategy = decode::<StoredState<StoredEngine>>(store, bytes).ok()?.core.engine.domain.strategy;
    Some((durable, strategy))
}

/// Takes a state through the inputs that follow it, up to `last`, as they were recorded.
fn relive(store: &Store, mut state: State, last: u64) -> Result<State, Error> {
    let mut recorded = state.tracker().clone();
    store.rows::<Error>(state.seq + 1..=last, |row| {
        let (Consequences { time, facts, .. }, input) = Consequences::read_with_input(store, row)?;
        let script = script_of(&facts, &state);
        state.apply(time, input, Some(script));
        state.extend_log(row.original);
        follow_record(&mut state, &mut recorded, &facts);
        Ok(())
    })?;
    state.core.adopt_record(&recorded);
    Ok(state)
}

/// Folds an input's recorded facts, and corrects the state wherever this version would have made others.
pub(crate) fn follow_record(state: &mut State, recorded: &mut Tracker, facts: &[Fact]) {
    facts.iter().for_each(|fact| recorded.see(state.now(), fact));
    if recorded.is_alive() && !state.is_alive() {
        state.step(Input::Begin);
        state.take_facts();
    }
    if state.tracker().books() != recorded.books() {
        state.core.adopt_record(recorded);
    }
    state.forget_outbox();
}

fn script_of(facts: &[Fact], state: &State) -> Script<Order> {
    let mut script = Script::default();
    for fact in facts {
        match fact {
            Fact::Order(OrderUpdate { id, sender, event: OrderEvent::Approved(placed) }) => {
                let by = placed.rule.map(Source::Rule).or_else(|| source_named(sender, &[]));
                let action = Some(state.trading().recorded_order(placed));
                script.actions.push(RecordedAction {
                    id: EffectId(id.0),
                    by,
                    digest: placed.kind.digest(),
                    action,
                });
            }
            Fact::Life(LifeEvent::Died { testament, .. }) => script.death = Some(testament.cause),
            Fact::Life(LifeEvent::Born { .. }) => script.allows_heir = true,
            _ => {}
        }
    }
    script
}
