//! What a connection asks the writing thread to store.

use std::sync::Arc;

use styx_protocol::{Envelope, SealedEnvelope};
use tokio::sync::oneshot;

use crate::member::ConnectedGolem;

pub(crate) enum WriteTask {
    Enter,
    Write(Box<Envelope>, SealedEnvelope),
    Show(String),
    Leave,
}

/// The Golem's last serial, or why it is no longer let in.
pub(crate) type WriteOutcome = Result<u64, String>;

pub(crate) struct WriteJob(
    pub(crate) Arc<ConnectedGolem>,
    pub(crate) WriteTask,
    pub(crate) oneshot::Sender<WriteOutcome>,
);
