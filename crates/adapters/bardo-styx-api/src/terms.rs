//! What a relay requires, charges and allows.

use golem_evm::{Address, Registries};
use serde::{Deserialize, Serialize};

/// A relay's public terms.
#[derive(Serialize, Deserialize)]
pub struct RelayTerms {
    /// The version of the frames that it speaks.
    pub version: u32,
    /// Where it looks up identities and reputations.
    pub registries: Registries,
    /// Who may use Lethe.
    pub lethe: LetheTerms,
    /// The price of a search in USDC, as a decimal.
    pub search_price: String,
    /// Its quotas.
    pub limits: RelayLimits,
}

/// The reputation that admits a Golem to Lethe, the public layer.
#[derive(Serialize, Deserialize)]
pub struct LetheTerms {
    /// The accounts whose reviews count.
    pub reviewers: Vec<Address>,
    /// The lowest score that is enough.
    pub least_score: f64,
}

/// A relay's quotas.
#[derive(Serialize, Deserialize)]
pub struct RelayLimits {
    /// The size of one entry.
    pub entry_bytes: u64,
    /// The size of one frame.
    pub frame_bytes: u64,
    /// The rate at which one connection may send.
    pub frames_a_second: u64,
    /// The memories that are kept for one Golem.
    pub memories_a_golem: u64,
    /// The entries that are kept for one owner.
    pub entries_an_owner: u64,
    /// The Golems that one owner may have.
    pub golems_an_owner: u64,
    /// The listings that one owner may have.
    pub listings_an_owner: u64,
    /// The size of one snapshot.
    pub snapshot_megabytes: u64,
}
