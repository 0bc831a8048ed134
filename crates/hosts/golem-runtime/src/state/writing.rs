//! What a state adds to the next transaction: rows, checkpoints, and what it publishes for readers.

use golem_core::Timestamp;
use golem_evm::B256;
use golem_facts::Epoch;
use golem_results::MindReport;
use golem_store::{Batch, Checkpoint, CheckpointKind, NewRow};

use super::State;
use crate::codec::{encode, link};
use crate::entry::{Consequences, EpochStart, JournalInput};
use crate::published::{ChainStatus, Published};
use crate::version::engine_version;

impl State {
    /// Takes a new input, and adds its row to the batch.
    pub(crate) fn submit(&mut self, time: Timestamp, input: JournalInput, batch: &mut Batch) -> Consequences {
        let input_bytes = input.to_bytes();
        let consequences = self.apply(time, input, None);
        let mut body = encode(&consequences);
        body.extend(input_bytes);
        self.extend_log(&body);
        batch.rows.push(NewRow { seq: self.seq, body, is_notable: consequences.is_notable() });
        consequences
    }

    /// Has this version of the engine take over. `translations` is for a file that has just been upgraded.
    pub(crate) fn begin_epoch(&mut self, translations: Option<B256>, batch: &mut Batch) {
        let body = self.to_bytes();
        let epoch = Epoch { engine: engine_version() };
        let start = EpochStart { epoch, checkpoint: link(B256::ZERO, &body), translations };
        batch.checkpoints.push(Checkpoint { kind: CheckpointKind::Epoch, seq: self.seq, body });
        self.submit(self.now(), JournalInput::Epoch(start), batch);
        self.checkpoint(batch);
    }

    /// Adds a checkpoint for the next host, and one for readers.
    pub(crate) fn checkpoint(&self, batch: &mut Batch) {
        batch.checkpoints.retain(|earlier| earlier.kind == CheckpointKind::Epoch);
        let books = [encode(&engine_version()), encode(&(self.now(), self.tracker()))].concat();
        for (kind, body) in [(CheckpointKind::Host, self.to_bytes()), (CheckpointKind::Books, books)] {
            batch.checkpoints.push(Checkpoint { kind, seq: self.seq, body });
        }
    }

    /// Adds what readers cannot fold from the facts.
    pub(crate) fn publish(&self, batch: &mut Batch) {
        let body = encode(&self.published());
        batch.checkpoints.push(Checkpoint { kind: CheckpointKind::Status, seq: self.seq, body });
    }

    pub(crate) fn published(&self) -> Published {
        Published {
            log_head: self.head,
            mind: MindReport::of(self.engine()),
            alerts: self.alerts.values().cloned().collect(),
            outlook: self.outlook(),
            chain: self.chain.as_ref().map(|record| ChainStatus::of(record, self.portfolio())),
        }
    }

    /// The whole state, after the version that can read it.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        [encode(&engine_version()), encode(self)].concat()
    }
}
