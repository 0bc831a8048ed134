//! Reads a Golem's folder by folding its facts. A reader has no engine, takes no lock and writes nothing there, so it
//! can never disturb a host, or change a file that an older one is still running.

use std::collections::HashMap;
use std::path::Path;

use golem_core::Timestamp;
use golem_facts::Fact;
use golem_portfolio::{OrderEvent, Posting, TxHash};
use golem_results::{Summary, Tracker};
use golem_store::{CheckpointKind, Lock, Store, StoreError};
use tempfile::TempDir;

use crate::codec::decode;
use crate::entry::Consequences;
use crate::error::Error;
use crate::published::Published;
use crate::state::State;
use crate::{recovery, upgrade};

/// A journal that is open for reading.
pub(crate) struct Journal {
    pub(crate) store: Store,
    /// A journal of an older format is read from an upgraded copy in here.
    copy: Option<TempDir>,
}

/// The fold of a journal's facts up to some input.
#[derive(Clone)]
pub(crate) struct Fold {
    pub(crate) seq: u64,
    pub(crate) now: Timestamp,
    pub(crate) tracker: Tracker,
}

impl Journal {
    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        let store = Store::open(folder)?;
        if store.head()? == 0 {
            return Err(StoreError::Missing(folder.into()).into());
        }
        if store.version()? == Store::VERSION {
            return Ok(Self { store, copy: None });
        }
        let copy = tempfile::tempdir().map_err(|error| {
            Error::Failed(format!(
                "an older Golem is read from a temporary copy, which cannot be made: {error}"
            ))
        })?;
        store.copy_to(&copy.path().join(Store::FILE))?;
        let store = Store::open_to_write(copy.path())?;
        upgrade::bring_up_to_date(&store, &Lock::take(copy.path())?).map_err(|error| match error {
            Error::Store(StoreError::Damaged(_, cause)) => {
                StoreError::Damaged(folder.join(Store::FILE), cause).into()
            }
            other => other,
        })?;
        Ok(Self { store, copy: Some(copy) })
    }

    /// Whether it is a copy, which will not grow with the Golem's own.
    pub(crate) fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// The fold before any fact.
    pub(crate) fn beginning(&self) -> Result<Fold, Error> {
        let mut first = None;
        self.store.rows::<Error>(1..=1, |row| {
            let facts = Consequences::read(&self.store, row)?.facts;
            first = facts
                .into_iter()
                .find_map(|fact| if let Fact::Strategy(outline) = fact { Some(outline) } else { None });
            Ok(())
        })?;
        let outline = first.ok_or_else(|| self.store.damaged("its first input has no strategy"))?;
        Ok(Fold { seq: 0, now: Timestamp::default(), tracker: Tracker::new(*outline) })
    }

    /// The latest fold that was saved, or else the one before any fact.
    pub(crate) fn saved_fold(&self) -> Result<Fold, Error> {
        let saved = self.store.checkpoint(CheckpointKind::Books, u64::MAX)?.and_then(|checkpoint| {
            let (now, tracker) = recovery::read_if_own(&self.store, &checkpoint)?;
            Some(Fold { seq: checkpoint.seq, now, tracker })
        });
        saved.map_or_else(|| self.beginning(), Ok)
    }

    /// What the host last published, and the input that it is as of.
    pub(crate) fn published(&self) -> Result<(u64, Published), Error> {
        let saved = self.store.checkpoint(CheckpointKind::Status, u64::MAX)?;
        match saved.and_then(|saved| Some((saved.seq, decode(&self.store, &saved.body).ok()?))) {
            Some(published) => Ok(published),
            None => self.recover().map(|state| (state.seq, state.published())),
        }
    }

    /// The fold of all facts, and what the host published with the last of them.
    pub(crate) fn present(&self) -> Result<(Fold, Published), Error> {
        // In this order, since a host that is running saves no fold that is ahead of what it has published.
        let mut fold = self.saved_fold()?;
        let (seq, published) = self.published()?;
        self.advance(&mut fold, seq, |_, _, _, _| {})?;
        Ok((fold, published))
    }

    /// The host's whole state, in memory only, for what needs the mind itself.
    pub(crate) fn recover(&self) -> Result<State, Error> {
        Ok(recovery::recover(&self.store)?.expect("an open journal is not empty"))
    }

    /// Folds the facts up to input `last`. `each` is given the input's number and time, the fact, and the tracker that
    /// has just taken it.
    pub(crate) fn advance(
        &self,
        fold: &mut Fold,
        last: u64,
        mut each: impl FnMut(u64, Timestamp, &Fact, &Tracker),
    ) -> Result<(), Error> {
        self.store.rows(fold.seq + 1..=last, |row| {
            let Consequences { time, facts, .. } = Consequences::read(&self.store, row)?;
            for fact in &facts {
                fold.tracker.see(time, fact);
                each(row.seq, time, fact, &fold.tracker);
            }
            (fold.seq, fold.now) = (row.seq, time);
            Ok(())
        })
    }
}

/// The result of a fold, given what the host published with it.
pub(crate) fn summarize(tracker: &Tracker, published: &Published) -> Result<Summary, Error> {
    let summary = tracker.summary(&published.mind);
    summary.map_err(|error| Error::Input(format!("equity at the last close {error} for the books")))
}

/// Visits the facts of every input that moved tokens or ended a life, in order, but for those that a reorg has undone.
pub(crate) fn each_standing_fact(
    store: &Store,
    mut visit: impl FnMut(Timestamp, &Fact) -> Result<(), Error>,
) -> Result<(), Error> {
    let (all, mut undone_at) = (1..=store.head()?, HashMap::new());
    store.notable_rows::<Error>(all.clone(), |row| {
        let facts = Consequences::read(store, row)?.facts;
        undone_at.extend(facts.iter().filter_map(undone_transaction).map(|hash| (hash.0, row.seq)));
        Ok(())
    })?;
    store.notable_rows(all, |row| {
        let Consequences { time, facts, .. } = Consequences::read(store, row)?;
        // The same transaction may land again later.
        let is_undone = |hash: TxHash| undone_at.get(&hash.0).is_some_and(|&seq| seq > row.seq);
        let mut standing = facts.iter().filter(|fact| !booked_transaction(fact).is_some_and(is_undone));
        standing.try_for_each(|fact| visit(time, fact))
    })
}

fn booked_transaction(fact: &Fact) -> Option<TxHash> {
    match fact {
        Fact::Posted(Posting::Gas { payment, .. }) => Some(payment.hash),
        _ => Some(fact.execution()?.1.gas?.hash),
    }
}

/// The transaction that a reorg has taken out of the chain, if the fact is of that.
pub(crate) fn undone_transaction(fact: &Fact) -> Option<TxHash> {
    match fact {
        Fact::Posted(Posting::GasReversed(payment)) => Some(payment.hash),
        Fact::Order(update) => match &update.event {
            OrderEvent::Reorged(execution, _) => Some(execution.gas?.hash),
            _ => None,
        },
        _ => None,
    }
}
