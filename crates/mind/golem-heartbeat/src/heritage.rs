//! What passes to a successor in another engine, with other books.

use golem_oracle::Oracle;
use serde::{Deserialize, Serialize};

use crate::evidence::Proof;
use crate::memory::Memory;
use crate::{ActionDomain, Engine};

/// A dead line's calibration, evidence and lessons, already discounted by its last death.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heritage {
    oracle: Option<Oracle>,
    proofs: Vec<Option<Proof>>,
    memory: Memory,
}

impl<D: ActionDomain> Engine<D> {
    /// What an heir would inherit, or `None` while a Golem is alive. `kept` gives, for each of the heir's rules,
    /// the position of the same rule here.
    pub fn heritage(&self, kept: &[Option<usize>]) -> Option<Heritage> {
        let mut memory = self.memory.blank();
        memory.revise(0, kept);
        let proofs = self.evidence.as_ref().map(|evidence| evidence.proofs(kept)).unwrap_or_default();
        self.life.is_none().then(|| Heritage { oracle: self.oracle.clone(), proofs, memory })
    }

    /// It replaces what a warm-up taught, since the two may have seen the same prices.
    pub(crate) fn inherit(&mut self, Heritage { oracle, proofs, mut memory }: Heritage) {
        if self.life.is_some() || memory.rules.len() != self.rules.len() {
            return;
        }
        memory.revise(self.categories.len(), &Vec::from_iter((0..self.rules.len()).map(Some)));
        self.memory = memory;
        if let Some((own, parent)) = self.oracle.as_mut().zip(oracle) {
            own.inherit(&parent);
        }
        if let Some(evidence) = &mut self.evidence {
            evidence.restore(proofs, self.settings.gate);
        }
    }
}
