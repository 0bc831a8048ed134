//! A connected Golem, and what the chain has said of its identity.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use golem_core::Span;
use golem_evm::Address;
use styx_protocol::Author;

/// A Golem that has been let in.
pub(crate) struct ConnectedGolem {
    pub(crate) author: Author,
    pub(crate) name: String,
    pub(crate) owner: String,
    pub(crate) title: String,
    pub(crate) market: String,
    pub(crate) tick: Span,
    pub(crate) reputed: Option<Reputed>,
    /// Tells this connection from another of the same Golem.
    pub(crate) session: u64,
}

/// The identity whose reviews let a Golem into Lethe, and the owner that the chain gives it.
pub(crate) type Reputed = (u64, Address);

/// An identity, its key and its owner.
pub(crate) type IdentityKey = (u64, Address, Address);

/// The chain's recent answers about identities, and when each was given.
#[derive(Default)]
pub(crate) struct ReputationCache(pub(crate) Mutex<HashMap<IdentityKey, (Instant, Option<Reputed>)>>);
