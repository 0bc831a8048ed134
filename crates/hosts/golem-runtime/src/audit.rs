//! Decides a Golem's whole life again from its journal, and checks that it comes out the same.

use std::path::Path;

use golem_results::Summary;
use golem_store::{Output, Store, StoreError};
use serde::Serialize;

use crate::Error;
use crate::state::{State, TESTAMENT};

/// A life that was reproduced.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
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
            store.outputs::<Error>(seq..=seq, None, |output| {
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
        if own.decision_hash() != theirs.decision_hash() || own.domain().books() != theirs.domain().books() {
            return Err(Error::Failed(
                "the journal leads to other decisions than the Golem's snapshot holds".into(),
            ));
        }
        Ok(Self { inputs: state.seq, summary: state.summary()? })
    }
}
