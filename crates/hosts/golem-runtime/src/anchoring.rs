//! Checks that a live Golem's journal is the one that it anchored on chain.

use std::path::Path;

use golem_core::Timestamp;
use golem_evm::{Anchor, B256, Rpc};
use serde::Serialize;

use crate::codec::link;
use crate::error::Error;
use crate::journal::Journal;
use crate::recovery;

/// A journal that agrees with its anchors.
#[derive(Clone, Debug, Serialize)]
pub struct Anchoring {
    /// How many anchors it has.
    pub anchors: usize,
    /// How many of its inputs the last one covers.
    pub anchored_inputs: u64,
    /// When the first was put on chain.
    pub first_anchored: Timestamp,
    /// When the last was.
    pub last_anchored: Timestamp,
    /// How many anchors the same key has left for other journals.
    pub other_anchors: usize,
}

impl Anchoring {
    /// Hashes a live Golem's journal from its first input, and compares it with every anchor that the chain
    /// holds for it. The anchors are read from the chain, and not from the journal's account of them.
    pub fn verify(folder: &Path, rpc: &Rpc) -> Result<Self, Error> {
        let journal = Journal::open(folder)?;
        let (store, state) = (&journal.store, recovery::at_genesis(&journal.store)?);
        let mut root = B256::ZERO;
        store.rows::<Error>(1..=1, |row| {
            root = link(root, row.original);
            Ok(())
        })?;
        let origin = state.chain.as_ref().map(|record| &record.origin);
        let (origin, parties) = origin
            .and_then(|origin| Some((origin, origin.parties?)))
            .ok_or_else(|| Error::Input("a Golem on paper has no anchors".into()))?;
        origin.check(rpc)?;
        let all = Anchor::all(rpc, parties.anchors, parties.key, &rpc.head()?)?;
        let (own, others): (Vec<Anchor>, Vec<Anchor>) =
            all.into_iter().partition(|anchor| root.starts_with(&anchor.log));
        let (Some(first), Some(last)) = (own.first(), own.iter().max_by_key(|anchor| anchor.length)) else {
            return Err(Error::Failed(format!(
                "the chain holds no anchor for this journal, and {} for others by its key: either it has not \
                 anchored yet, or its first input has been changed",
                others.len()
            )));
        };
        if store.head()? < last.length {
            return Err(Error::Failed(format!(
                "the journal has been cut short: it has {} inputs, and had {} at {}",
                store.head()?,
                last.length,
                last.time
            )));
        }
        let (mut head, mut sound, mut waiting) = (B256::ZERO, 0, own.clone());
        waiting.sort_by_key(|anchor| std::cmp::Reverse(anchor.length));
        store.rows(1..=last.length, |row| {
            let seq = row.seq;
            head = link(head, row.original);
            while let Some(anchor) = waiting.pop_if(|anchor| anchor.length <= seq) {
                if anchor.head != head {
                    return Err(Error::Failed(format!(
                        "the journal has been changed: between inputs {} and {seq}, it is not what was anchored at {}",
                        sound + 1, anchor.time
                    )));
                }
                sound = seq;
            }
            Ok(())
        })?;
        Ok(Self {
            anchors: own.len(),
            anchored_inputs: last.length,
            first_anchored: first.time,
            last_anchored: last.time,
            other_anchors: others.len(),
        })
    }
}
