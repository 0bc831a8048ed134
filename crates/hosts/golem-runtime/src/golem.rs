//! A Golem's state and its store, kept in step.

use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use golem_core::{Price, Timestamp};
use golem_defi::Strategy;
use golem_store::{Batch, Lock, Store, StoreError};

use crate::state::{Entry, Genesis, State, decode, encode};
use crate::{Error, files};

/// A recovery replays at most about this many inputs, which takes a few milliseconds.
const SNAPSHOT_EVERY: u64 = 4_096;
/// The most closes that are read back to fill the windows of a new strategy.
const MAX_HISTORY: usize = 500_000;

pub(crate) struct Golem {
    pub(crate) state: State,
    /// What has been applied and not yet committed. It is lost in a crash, as if it had never happened.
    pub(crate) batch: Batch,
    last_snapshot: u64,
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

impl Golem {
    /// Recovers the folder's Golem, or else creates one from a genesis and the entries that lead to its birth.
    /// If those cannot be had, nothing is created.
    pub(crate) fn open_or_create(
        folder: &Path,
        conceive: impl Fn() -> Result<(Genesis, Vec<(Timestamp, Entry)>), Error>,
    ) -> Result<Self, Error> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::Input(format!(
                "{} is a file, where a Golem needs a folder",
                folder.display()
            )));
        }
        let newborn = || -> Result<_, Error> {
            let (genesis, entries) = conceive()?;
            let bytes = encode(&genesis);
            Ok((State::new(genesis, &bytes)?, bytes, entries))
        };
        let early = (!folder.join(Store::FILE).exists()).then(newborn).transpose()?;
        let lock = lock(folder)?;
        // A Golem's trades are written only after its first commit. So where they are, a store that is
        // empty or gone has been lost, and a newborn must not take its place.
        let has_traded = folder.join(files::TRADES).exists();
        let lost = || match folder.join(Store::FILE) {
            path if path.exists() => {
                StoreError::Damaged(path, "it is empty, beside an earlier Golem's trades".into()).into()
            }
            _ => Error::Input(format!(
                "{} has a {} and no {}; use a new folder",
                folder.display(),
                files::TRADES,
                Store::FILE
            )),
        };
        let store = match if has_traded { Store::open(folder) } else { Store::create(&lock) } {
            Err(StoreError::Missing(_)) => return Err(lost()),
            store => store?,
        };
        match State::recover(&store)? {
            Some(state) => Self::new(state, store, lock),
            None if has_traded => Err(lost()),
            None => {
                let (state, genesis, entries) = early.map_or_else(newborn, Ok)?;
                let mut golem = Self::new(state, store, lock)?;
                golem.batch.inputs.push((1, genesis));
                // One snapshot will do for a warm-up, however long, and its forecasts are nobody's news.
                golem.last_snapshot += entries.len() as u64;
                for (time, entry) in entries {
                    golem.state.out.events.clear();
                    golem.submit(time, entry);
                }
                golem.last_snapshot = 0;
                golem.snapshot();
                golem.commit().map(|_| golem)
            }
        }
    }

    /// Recovers the folder's Golem, unless another process is running it.
    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        let store = Store::open(folder)?;
        let lock = Lock::take(folder)?;
        let state = State::recover(&store)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
        Self::new(state, store, lock)
    }

    fn new(state: State, store: Store, lock: Lock) -> Result<Self, Error> {
        let last_snapshot = store.snapshot()?.map_or(0, |(seq, _)| seq);
        Ok(Self { state, batch: Batch::default(), last_snapshot, store, lock })
    }

    pub(crate) fn submit(&mut self, time: Timestamp, entry: Entry) {
        let bytes = encode(&(time, &entry));
        self.batch.outputs.extend(self.state.apply(time, entry, &bytes));
        self.batch.inputs.push((self.state.seq, bytes));
        if self.state.seq >= self.last_snapshot + SNAPSHOT_EVERY {
            self.snapshot();
        }
    }

    /// Adds a snapshot to the batch, unless an order is in flight or there is nothing new.
    pub(crate) fn snapshot(&mut self) {
        if !self.state.engine.is_busy() && self.state.seq > self.last_snapshot {
            self.last_snapshot = self.state.seq;
            self.batch.snapshot = Some((self.state.seq, encode(&self.state)));
        }
    }

    /// Makes the batch durable, and returns it. After a failure the Golem must be dropped: its state is
    /// ahead of its journal.
    pub(crate) fn commit(&mut self) -> Result<Batch, Error> {
        let batch = std::mem::take(&mut self.batch);
        if !(batch.inputs.is_empty() && batch.answers.is_empty() && batch.snapshot.is_none()) {
            self.store.commit(&self.lock, &batch)?;
        }
        Ok(batch)
    }

    /// Takes on a new strategy. The batch must have been committed, and no order may be in flight.
    pub(crate) fn revise(&mut self, strategy: Strategy) -> Result<(), Error> {
        let revision =
            self.state.engine.domain().revision(strategy, |count| self.closes(count.min(MAX_HISTORY)))?;
        self.submit(self.state.now, Entry::Revise(Box::new(revision)));
        Ok(())
    }

    /// The latest closes in the journal, oldest first.
    fn closes(&self, count: usize) -> Result<Vec<Price>, Error> {
        let (mut closes, mut left) = (Vec::new(), self.store.head()?);
        self.store.inputs_backward::<Error>(|bytes| {
            // The first input is the genesis, which is no entry.
            if closes.len() == count || left == 1 {
                return Ok(Break(()));
            }
            left -= 1;
            if let (_, Entry::Bar(bar) | Entry::Busy(bar, _)) =
                decode::<(Timestamp, Entry)>(&self.store, bytes)?
            {
                closes.push(bar.close);
            }
            Ok(Continue(()))
        })?;
        closes.reverse();
        Ok(closes)
    }
}
