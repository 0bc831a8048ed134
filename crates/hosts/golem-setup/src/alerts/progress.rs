//! `alerts.json`: how far in the journal each receiver has got. It holds no address and no token.

use std::collections::BTreeMap;
use std::path::Path;

use golem_core::Timestamp;
use golem_evm::{ChainError, write_private};
use serde::{Deserialize, Serialize};

const FILE: &str = "alerts.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    version: u32,
    /// By receiver, the id from which alerts have yet to be sent.
    pub(super) next: BTreeMap<String, u64>,
    /// When the owner was last told that the Golem cannot start.
    pub(super) failed_at: Option<Timestamp>,
}

impl Progress {
    /// A file that cannot be read counts as none, since no fault in its alerts may keep a Golem from running.
    pub(super) fn read(folder: &Path) -> Self {
        let stored =
            std::fs::read(folder.join(FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        stored
            .filter(|stored: &Self| stored.version == VERSION)
            .unwrap_or(Self { version: VERSION, ..Self::default() })
    }

    pub(super) fn write(&self, folder: &Path) -> Result<(), ChainError> {
        write_private(&folder.join(FILE), &serde_json::to_string(self).expect("it is JSON"), true)
    }
}
