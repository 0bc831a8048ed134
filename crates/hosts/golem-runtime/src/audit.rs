//! Checks a journal: that it leads to the decisions on record, and that it is the one anchored on chain.

use std::path::Path;

use golem_core::Timestamp;
use golem_evm::{Anchor, B256, Rpc};
use golem_results::Summary;
use golem_store::{Output, Store, StoreError};
use serde::Serialize;

use crate::Error;
use crate::state::{State, TESTAMENT, link};

/// A life that was reproduced.
#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    /// How many inputs were replayed.
    pub inputs: u64,
    /// Its result.
    #[serde(flatten)]
    pub summary: Summary,
}

impl Audit {
    /// Replays the journal from its first input, with no snapshot. It fails at the first order or fill that
    /// differs from the one on record, or if the end differs from the recovered Golem.
    pub fn run(folder: &Path) -> Result<Self, Error> {
        let (store, missing) = (Store::open(folder)?, || StoreError::Missing(folder.into()));
        let recovered = State::recover(&store)?.ok_or_else(missing)?;
        let mut state = State::at_genesis(&store)?.ok_or_else(missing)?;
        // A testament's wording is no decision.
        let is_decision = |output: &Output| output.kind != TESTAMENT;
        state.replay(&store, recovered.seq, |(seq, mut outputs)| {
            let mut recorded = Vec::new();
            store.outputs::<Error>(seq..=seq, |output| {
                recorded.extend(Some(output).filter(is_decision));
                Ok(())
            })?;
            outputs.retain(is_decision);
            if outputs == recorded {
                Ok(())
            } else {
                Err(Error::Failed(format!(
                    "input {seq} of the journal leads to another order or fill than the one on record"
                )))
            }
        })?;
        let (own, theirs) = (&state.engine, &recovered.engine);
        if state.head != recovered.head
            || own.decision_hash() != theirs.decision_hash()
            || own.domain().books() != theirs.domain().books()
        {
            return Err(Error::Failed(
                "the journal leads to other decisions than the Golem's snapshot holds".into(),
            ));
        }
        Ok(Self { inputs: state.seq, summary: state.summary()? })
    }
}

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
        let store = Store::open(folder)?;
        let state = State::at_genesis(&store)?.ok_or_else(|| StoreError::Missing(folder.into()))?;
        let origin = state.chain.as_ref().map(|record| &record.origin);
        let (origin, parties) = origin
            .and_then(|origin| Some((origin, origin.parties?)))
            .ok_or_else(|| Error::Input("a Golem on paper has no anchors".into()))?;
        origin.check(rpc)?;
        let all = Anchor::all(rpc, parties.anchors, parties.key, &rpc.head()?)?;
        let (own, others): (Vec<Anchor>, Vec<Anchor>) =
            all.into_iter().partition(|anchor| state.root.starts_with(&anchor.log));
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
        store.inputs(1..=last.length, |seq, bytes| {
            head = link(head, bytes);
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
