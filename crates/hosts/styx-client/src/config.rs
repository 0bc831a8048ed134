//! Which Golem connects to which relay.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use golem_evm::{LocalKey, Rpc};
use golem_runtime::{ReaderContext, StrategyFile};

/// Which Golem goes to which relay.
#[derive(Clone)]
pub struct ClientConfig {
    pub(crate) origin: String,
    pub(crate) folder: PathBuf,
    pub(crate) key: LocalKey,
    pub(crate) pass: PathBuf,
    /// What its owner calls it in a command.
    pub reader: ReaderContext,
    /// Its chain, on which the signatures of an owner that is a contract are checked.
    pub chain: Option<Rpc>,
    /// Its strategy, if its owner may edit that through the relay.
    pub strategy: Option<StrategyFile>,
    /// How often to leave a snapshot in its Vault, and the strategy's file to go with it.
    pub snapshots: Option<(Duration, PathBuf)>,
}

impl ClientConfig {
    /// The file of the pass is read again for each connection, and need not be there yet.
    pub fn new(origin: &str, folder: PathBuf, key: LocalKey, pass: PathBuf) -> Self {
        let reader = ReaderContext::of(&folder);
        Self {
            origin: origin.into(),
            folder,
            key,
            pass,
            reader,
            chain: None,
            strategy: None,
            snapshots: None,
        }
    }
}

/// Takes a line for the owner to read.
pub(crate) type Log = Arc<dyn Fn(&str) + Send + Sync>;
