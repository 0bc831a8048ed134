//! A Golem's state and its store, kept in step. Only the holder of the folder's lock has one.

use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use golem_core::{Price, Timestamp};
use golem_defi::Strategy;
use golem_facts::{Epoch, Fact};
use golem_portfolio::InstrumentId;
use golem_store::{Batch, CheckpointKind, Lock, Store, StoreError};

use crate::entry::{Consequences, Genesis, JournalInput};
use crate::error::Error;
use crate::files;
use crate::recovery::recover;
use crate::state::State;
use crate::upgrade::bring_up_to_date;
use crate::version::engine_version;

/// A recovery, or a reader, goes through at most about this many inputs, which takes a few milliseconds.
const CHECKPOINT_EVERY: u64 = 4_096;
/// The most closes that are read back to fill a window of a new strategy.
const MAX_HISTORY: usize = 500_000;

/// What a new Golem is made from, and the inputs that lead to its birth.
pub(crate) type Conception = (Genesis, Vec<(Timestamp, JournalInput)>);

pub(crate) struct Golem {
    pub(crate) state: State,
    /// What has been applied and not yet committed. It is lost in a crash, as if it had never happened.
    pub(crate) batch: Batch,
    /// The facts of that, which nobody may be told until they are committed.
    uncommitted: Vec<(Timestamp, Fact)>,
    last_checkpoint: u64,
    // The store is declared first so that it closes before the lock is released.
    pub(crate) store: Store,
    pub(crate) lock: Lock,
}

/// A status check or a command may hold the lock for a moment.
fn lock(folder: &Path) -> Result<Lock, StoreError> {
    for _ in 0..10 {
        match Lock::take(folder) {
            Err(StoreError::Locked(_)) => sleep(Duration::from_millis(30)),
            result => return result,
        }
    }
    Lock::take(folder)
}

/// A Golem's trades are written only after its first commit. So where they are, a store that is empty or gone has been
/// lost, and a newborn must not take its place.
fn lost_store(folder: &Path) -> Error {
    let (path, trades) = (folder.join(Store::FILE), files::TRADES);
    match path.exists() {
        true => StoreError::Damaged(path, "it is empty, beside an earlier Golem's trades".into()).into(),
        false => Error::Input(format!(
            "{} has a {trades} and no {}; use a new folder",
            folder.display(),
            Store::FILE
        )),
    }
}

impl Golem {
    /// Recovers the folder's Golem, or else creates one. If it cannot be conceived, nothing is created.
    pub(crate) fn open_or_create(
        folder: &Path,
        conceive: impl Fn() -> Result<Conception, Error>,
    ) -> Result<Self, Error> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::Input(format!(
                "{} is a file, where a Golem needs a folder",
                folder.display()
            )));
        }
        let newborn = || -> Result<(State, Conception), Error> {
            let conception = conceive()?;
            Ok((State::new(&conception.0)?, conception))
        };
        let early = (!folder.join(Store::FILE).exists()).then(newborn).transpose()?;
        let lock = lock(folder)?;
        let has_traded = folder.join(files::TRADES).exists();
        let store = match if has_traded { Store::open_to_write(folder) } else { Store::create(&lock) } {
            Err(StoreError::Missing(_)) => return Err(lost_store(folder)),
            store => store?,
        };
        bring_up_to_date(&store, &lock)?;
        match recover(&store)? {
            Some(state) => Self::resume(state, store, lock),
            None if has_traded => Err(lost_store(folder)),
            None => {
                let (state, conception) = early.map_or_else(newborn, Ok)?;
                Self::create(state, conception, store, lock)
            }
        }
    }

    /// Recovers the folder's Golem, unless another process is running it.
    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        let store = Store::open_to_write(folder)?;
        let lock = Lock::take(folder)?;
        bring_up_to_date(&store, &lock)?;
        let state = recover(&store)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
        Self::resume(state, store, lock)
    }

    fn create(state: State, (genesis, inputs): Conception, store: Store, lock: Lock) -> Result<Self, Error> {
        let mut golem =
            Self { state, batch: Batch::default(), uncommitted: Vec::new(), last_checkpoint: 0, store, lock };
        let first = JournalInput::Genesis(Box::new(genesis), Epoch { engine: engine_version() });
        for (time, input) in [(Timestamp::default(), first)].into_iter().chain(inputs) {
            // Of a warm-up, only the birth at its end is anybody's news.
            golem.state.core.outbox.events.clear();
            golem.uncommitted.clear();
            golem.apply(time, input);
        }
        golem.checkpoint();
        golem.write()?;
        // With its birth in the main file, a live Golem that loses the write-ahead log takes the rest from the chain.
        if golem.state.tracker().outline().setup.live {
            golem.store.fold_log()?;
        }
        Ok(golem)
    }

    fn resume(mut state: State, store: Store, lock: Lock) -> Result<Self, Error> {
        store.mend_checkpoints(&lock)?;
        let mut batch = Batch::default();
        let mut last_checkpoint =
            store.checkpoint(CheckpointKind::Host, u64::MAX)?.map_or(0, |saved| saved.seq);
        if state.epoch != engine_version() {
            state.begin_epoch(None, &mut batch);
            last_checkpoint = state.seq;
        }
        Ok(Self { state, batch, uncommitted: Vec::new(), last_checkpoint, store, lock })
    }

    pub(crate) fn submit(&mut self, time: Timestamp, input: JournalInput) {
        self.apply(time, input);
        if self.state.seq >= self.last_checkpoint + CHECKPOINT_EVERY {
            self.checkpoint();
        }
    }

    fn apply(&mut self, time: Timestamp, input: JournalInput) {
        let Consequences { time, facts, .. } = self.state.submit(time, input, &mut self.batch);
        self.uncommitted.extend(facts.into_iter().map(|fact| (time, fact)));
    }

    /// Adds a checkpoint to the batch, unless there is nothing new.
    pub(crate) fn checkpoint(&mut self) {
        if self.state.seq > self.last_checkpoint {
            self.last_checkpoint = self.state.seq;
            self.state.checkpoint(&mut self.batch);
        }
    }

    /// Makes the batch durable, and returns its facts. After a failure the Golem must be dropped: its state is ahead of
    /// its journal.
    pub(crate) fn commit(&mut self) -> Result<Vec<(Timestamp, Fact)>, Error> {
        self.write()?;
        Ok(std::mem::take(&mut self.uncommitted))
    }

    fn write(&mut self) -> Result<(), Error> {
        let mut batch = std::mem::take(&mut self.batch);
        if !batch.is_empty() {
            self.state.publish(&mut batch);
            self.store.commit(&self.lock, &batch)?;
        }
        Ok(())
    }

    /// Takes on a new strategy. The batch must have been committed, and no order may be open.
    pub(crate) fn revise(&mut self, strategy: Strategy) -> Result<(), Error> {
        // On a chain the journal has gaps, so new windows are filled by a refill, which knows the time of each close.
        let most = if self.state.chain.is_some() { 0 } else { MAX_HISTORY };
        let history = |instrument, count: usize| {
            let closes = self.closes(instrument, count.min(most))?;
            Ok::<_, Error>(closes.into_iter().map(|(_, close)| close).collect())
        };
        let revision = self.state.trading().revision(strategy, history)?;
        self.submit(self.state.now(), JournalInput::Revise(Box::new(revision)));
        Ok(())
    }

    /// An instrument's latest closes that have been committed, oldest first, each after its bar's opening time.
    pub(crate) fn closes(
        &self,
        instrument: InstrumentId,
        count: usize,
    ) -> Result<Vec<(Timestamp, Price)>, Error> {
        let mut closes = Vec::new();
        self.store.rows_backward::<Error>(|row| {
            if closes.len() == count.min(MAX_HISTORY) {
                return Ok(Break(()));
            }
            if let Some(candles) = Consequences::read(&self.store, row)?.candles() {
                closes.extend(candles.prices(instrument).map(|prices| (candles.bar.time, prices.close)));
            }
            Ok(Continue(()))
        })?;
        closes.reverse();
        Ok(closes)
    }
}
