//! Checks a journal: that it is whole, and that this version of the engine would decide again what it recorded.

use std::collections::BTreeSet;
use std::path::Path;

use golem_core::{Timestamp, Untrusted};
use golem_evm::B256;
use golem_facts::Fact;
use golem_results::Summary;
use golem_store::{CheckpointKind, JournalRow, Store};
use serde::Serialize;

use crate::codec::{decode, encode, link};
use crate::entry::{Consequences, EpochStart, JournalInput};
use crate::error::Error;
use crate::journal::{Journal, summarize};
use crate::recovery;
use crate::state::State;
use crate::version::engine_version;

/// A journal that has been checked from its first input to its last.
#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    /// How many inputs it has.
    pub inputs: u64,
    /// Which version of the engine decided which of them, oldest first.
    pub epochs: Vec<EpochAudit>,
    /// What its facts add up to.
    #[serde(flatten)]
    pub summary: Summary,
}

/// A stretch of a journal that one version of the engine decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct EpochAudit {
    /// That version.
    pub engine: Untrusted,
    /// Its first input.
    pub first_input: u64,
    /// Its last.
    pub last_input: u64,
    /// The time of its last input.
    pub until: Timestamp,
    /// How many orders filled in it.
    pub fills: u64,
    /// Whether each input was decided again, with the recorded result. Only the version that decided it can do that.
    /// Every epoch has its hashes checked, and its fills added up.
    pub decided_again: bool,
}

impl Audit {
    /// Reads the whole journal, with no checkpoint but those that begin epochs. It fails at the first hash or decision
    /// that differs from the record, or if the facts do not add up to what the host has published.
    pub fn run(folder: &Path) -> Result<Self, Error> {
        let journal = Journal::open(folder)?;
        let (present, published) = journal.present()?;
        let mut auditor = Auditor::new(&journal.store, present.seq)?;
        let mut tracker = journal.beginning()?.tracker;
        journal.store.rows::<Error>(1..=present.seq, |row| {
            let Consequences { time, facts, .. } = auditor.check(row)?;
            facts.iter().for_each(|fact| tracker.see(time, fact));
            Ok(())
        })?;
        let is_as_decided = auditor.state.as_ref().is_none_or(|state| {
            state.engine().decision_hash() == published.mind.decision_hash
                && state.trading().portfolio() == &tracker.books().portfolio
        });
        if auditor.head != published.log_head || tracker.books() != present.tracker.books() || !is_as_decided
        {
            return Err(Error::Failed(
                "the journal leads to other decisions than the Golem's checkpoint holds".into(),
            ));
        }
        if auditor.translations.is_some() {
            return Err(changed_translations());
        }
        let mut epochs = auditor.epochs;
        // A copy's upgrade began an epoch that the Golem's own journal does not have.
        epochs.pop_if(|_| journal.is_copy());
        let inputs = epochs.last().map_or(0, |epoch| epoch.last_input);
        Ok(Self { inputs, epochs, summary: summarize(&tracker, &published)? })
    }
}

fn changed_translations() -> Error {
    Error::Failed("the journal's facts have been changed since they were recorded".into())
}

struct Auditor<'a> {
    store: &'a Store,
    /// The rows that the store lists as notable.
    notable: BTreeSet<u64>,
    /// The chain of hashes over the rows so far.
    head: B256,
    /// The same over the translations that no row has vouched for yet.
    translations: Option<B256>,
    epochs: Vec<EpochAudit>,
    /// The engine that decides the present epoch again, if it is this version's.
    state: Option<State>,
}

impl<'a> Auditor<'a> {
    fn new(store: &'a Store, last: u64) -> Result<Self, Error> {
        let mut notable = BTreeSet::new();
        store.notable_rows::<Error>(1..=last, |row| {
            notable.insert(row.seq);
            Ok(())
        })?;
        Ok(Self { store, notable, head: B256::ZERO, translations: None, epochs: Vec::new(), state: None })
    }

    /// Checks the next row, and returns its consequences.
    fn check(&mut self, row: JournalRow<'_>) -> Result<Consequences, Error> {
        let (recorded, input) = Consequences::read_with_input(self.store, row)?;
        if recorded.is_notable() != self.notable.contains(&row.seq) {
            return Err(self
                .store
                .damaged(format_args!("the index of trades is wrong about input {}", row.seq))
                .into());
        }
        self.check_translation(row, &input)?;
        match &input {
            JournalInput::Genesis(_, epoch) => {
                let state = (epoch.engine == engine_version())
                    .then(|| recovery::at_genesis(self.store))
                    .transpose()?;
                self.begin_epoch(&epoch.engine, row.seq, state);
            }
            JournalInput::Epoch(start) => {
                let state = self.state_before(start, row.seq)?;
                self.begin_epoch(&start.epoch.engine, row.seq, state);
            }
            _ => {}
        }
        if let Some(state) = &mut self.state {
            let decided = encode(&state.apply(recorded.time, input, None));
            state.extend_log(row.original);
            state.forget_outbox();
            if !row.body().starts_with(&decided) {
                let seq = row.seq;
                return Err(Error::Failed(format!(
                    "input {seq} of the journal leads to another order or fill than the one on record"
                )));
            }
        }
        self.head = link(self.head, row.original);
        let epoch =
            self.epochs.last_mut().ok_or_else(|| self.store.damaged("its first input is not a genesis"))?;
        (epoch.last_input, epoch.until) = (row.seq, recorded.time);
        epoch.fills += recorded.facts.iter().filter_map(Fact::execution).count() as u64;
        Ok(recorded)
    }

    /// The audit log hashes only a row's original bytes. So only a row of an older format may have a translation, and
    /// the row that follows the last of those must hold the hash of them all.
    fn check_translation(&mut self, row: JournalRow<'_>, input: &JournalInput) -> Result<(), Error> {
        let is_sound = match row.translation {
            Some(body) => {
                self.translations = Some(link(self.translations.unwrap_or_default(), body));
                decode::<Consequences>(self.store, row.original).is_err()
            }
            None => {
                self.translations.take()
                    == if let JournalInput::Epoch(start) = input { start.translations } else { None }
            }
        };
        if is_sound { Ok(()) } else { Err(changed_translations()) }
    }

    fn begin_epoch(&mut self, engine: &Untrusted, seq: u64, state: Option<State>) {
        self.epochs.push(EpochAudit {
            engine: engine.clone(),
            first_input: seq,
            last_input: seq,
            until: Timestamp::default(),
            fills: 0,
            decided_again: state.is_some(),
        });
        self.state = state;
    }

    /// The state that an epoch began from, if this version decided it and that state can still be had.
    fn state_before(&self, start: &EpochStart, seq: u64) -> Result<Option<State>, Error> {
        if start.epoch.engine != engine_version() {
            return Ok(None);
        }
        let saved =
            self.store.checkpoint(CheckpointKind::Epoch, seq - 1)?.filter(|saved| saved.seq == seq - 1);
        match saved {
            Some(saved) if link(B256::ZERO, &saved.body) == start.checkpoint => {
                Ok(recovery::read_if_own(self.store, &saved))
            }
            Some(_) => {
                Err(Error::Failed(format!("the checkpoint that input {seq} starts from has been changed")))
            }
            None => {
                let rebuilt = recovery::recover_at(self.store, seq - 1)?;
                Ok(Some(rebuilt).filter(|state| link(B256::ZERO, &state.to_bytes()) == start.checkpoint))
            }
        }
    }
}
