//! What is stored of a provisioning, and told of it.

use std::collections::BTreeMap;

use alloy_primitives::{B256, keccak256};
use bardo_compute_api::ProvisionStep;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What came of a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepOutcome {
    /// It was done, with this result.
    Done(Value),
    /// It does not apply, or is put off, for this reason.
    Skipped(String),
}

/// One provisioning, as far as it has come. Times are in Unix milliseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    /// The same for the same manifest, owner and payment.
    pub id: B256,
    /// What came of each step that is over.
    pub results: BTreeMap<ProvisionStep, StepOutcome>,
    /// How many times the present step has failed.
    pub(crate) failures: u32,
    /// When the present try began, or is to begin. `None` before the first.
    pub(crate) since: Option<i64>,
}

impl Session {
    /// A paid session's id takes in the payment's nonce, so that a second purchase is a second Golem.
    pub fn new(manifest: &Value, owner: &str, nonce: Option<B256>) -> Self {
        let id = keccak256(
            serde_json_canonicalizer::to_vec(&json!([manifest, owner.to_lowercase(), nonce]))
                .expect("it is JSON"),
        );
        Self { id, results: BTreeMap::new(), failures: 0, since: None }
    }

    /// The step that it has come to, or `None` when all are over.
    pub fn step(&self) -> Option<ProvisionStep> {
        self.results.last_key_value().map_or(Some(ProvisionStep::ValidateManifest), |(last, _)| last.next())
    }
}

/// Something that has happened in a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum ProvisionEvent {
    /// It has begun.
    Started,
    /// A step is over.
    StepCompleted {
        /// Which.
        step: ProvisionStep,
        /// What came of it.
        outcome: StepOutcome,
        /// How long its last try took.
        duration_ms: i64,
    },
    /// A try has failed.
    StepFailed {
        /// At which step.
        step: ProvisionStep,
        /// Why.
        error: String,
        /// Whether there will be another. If not, the site must undo what it has done.
        retryable: bool,
    },
}
