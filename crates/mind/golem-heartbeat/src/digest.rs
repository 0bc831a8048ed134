//! The decision hash: two runs that agree on it made the same decisions at the same times.

use golem_core::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::Source;

/// What is hashed. The numbers are part of the hash, and must not change.
#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Ordered = 1,
    Refused = 2,
    GateChanged = 3,
    Died = 4,
    End = 5,
    Tuned = 6,
}

/// A chain of SHA-256 hashes, so that the whole state is 32 bytes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    pub(crate) fn add(&mut self, now: Timestamp, entry: Entry, subject: usize, values: [i128; 2]) {
        // A subject takes one byte if it fits in one.
        let subject = (subject as u64).to_le_bytes();
        let length = if subject[1..] == [0; 7] { 1 } else { subject.len() };
        self.0 = Sha256::new()
            .chain_update(self.0)
            .chain_update(now.unix().to_le_bytes())
            .chain_update([entry as u8])
            .chain_update(&subject[..length])
            .chain_update(values[0].to_le_bytes())
            .chain_update(values[1].to_le_bytes())
            .finalize()
            .into();
    }

    pub(crate) fn hex(self) -> String {
        self.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

pub(crate) fn source(by: Source) -> usize {
    match by {
        Source::Rule(rule @ ..128) => rule,
        Source::Rule(rule) => 256 + rule,
        Source::Limit(limit) => 128 + limit as usize,
        Source::Model => 253,
        Source::Dissolve => 254,
        Source::Death => 255,
    }
}
