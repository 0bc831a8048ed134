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
    pub(crate) fn add(&mut self, now: Timestamp, entry: Entry, subject: u8, values: [i128; 2]) {
        self.0 = Sha256::new()
            .chain_update(self.0)
            .chain_update(now.unix().to_le_bytes())
            .chain_update([entry as u8, subject])
            .chain_update(values[0].to_le_bytes())
            .chain_update(values[1].to_le_bytes())
            .finalize()
            .into();
    }

    pub(crate) fn hex(self) -> String {
        self.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

pub(crate) fn source(by: Source) -> u8 {
    match by {
        Source::Rule(rule) => rule as u8,
        Source::Limit(limit) => 128 + limit as u8,
        Source::Model => 253,
        Source::Dissolve => 254,
        Source::Death => 255,
    }
}
