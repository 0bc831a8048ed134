//! What a command and its page share. It lives in the command, so a reload or a second tab finds it as it was.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use golem_evm::{Address, B256};
use serde::{Serialize, Serializer};
use serde_json::Value;

/// What the page is asked for.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StepKind {
    /// The account to use.
    Connect,
    /// Consent to the terms that are shown.
    Agree,
    /// A signature, which is safe to ask for twice.
    Sign,
    /// A transaction, which is not.
    Send,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// A page may take it to the wallet.
    Ready,
    /// One page has, and no other may.
    Asked,
    /// The wallet has answered.
    Answered,
}

/// The one thing that the command is waiting for.
#[derive(Serialize)]
pub(super) struct Step {
    pub(super) id: u64,
    pub(super) kind: StepKind,
    pub(super) what: String,
    pub(super) stage: Stage,
    /// What stands in its way, in words.
    pub(super) notice: Option<String>,
    /// The request for the wallet. A page is given it only by claiming the step.
    #[serde(skip)]
    pub(super) request: Value,
    #[serde(skip)]
    pub(super) answer: Value,
    /// The owner says that the wallet no longer has the transaction. The command checks the chain before it agrees.
    #[serde(skip)]
    pub(super) wants_retry: bool,
}

#[derive(Serialize)]
pub(super) struct Section {
    pub(super) title: String,
    pub(super) facts: Vec<(String, String)>,
}

#[derive(Serialize)]
pub(super) struct DoneStep {
    pub(super) what: String,
    pub(super) hash: Option<B256>,
}

/// How the command ended.
#[derive(Serialize)]
pub(super) struct Ending {
    pub(super) error: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct PageState {
    /// It rises with each change.
    pub(super) revision: u64,
    pub(super) command: String,
    pub(super) chain_id: Option<u64>,
    #[serde(serialize_with = "with_checksum")]
    pub(super) account: Option<Address>,
    pub(super) is_contract: bool,
    /// A block of a local chain, which has a public one's id. A wallet that is on the public one lacks it.
    pub(super) local_block: Option<(u64, B256)>,
    pub(super) terms: Vec<Section>,
    pub(super) warnings: Vec<String>,
    pub(super) done: Vec<DoneStep>,
    pub(super) step: Option<Step>,
    pub(super) is_cancelled: bool,
    pub(super) ending: Option<Ending>,
    /// The link that starts a browser has been opened twice.
    #[serde(skip)]
    pub(super) is_link_reused: bool,
    /// When a page last asked, and the revision that it was last given.
    #[serde(skip)]
    pub(super) seen: Option<(Instant, u64)>,
}

fn with_checksum<S: Serializer>(account: &Option<Address>, serializer: S) -> Result<S::Ok, S::Error> {
    account.map(|account| account.to_string()).serialize(serializer)
}

#[derive(Default)]
pub(super) struct SharedState(Mutex<PageState>);

impl SharedState {
    /// For reading, and for changes that a page does not show.
    pub(super) fn lock(&self) -> MutexGuard<'_, PageState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a change that the page is told of.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut PageState) -> T) -> T {
        let mut state = self.lock();
        state.revision += 1;
        change(&mut state)
    }
}
