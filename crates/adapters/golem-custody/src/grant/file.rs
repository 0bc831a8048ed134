//! The format of `grant.json`.

use alloy_primitives::{Address, Bytes, U256};
use golem_core::Timestamp;
use golem_venues::ExtraToken;
use serde::{Deserialize, Serialize};

pub(super) const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct GrantFile {
    pub(super) version: u32,
    pub(super) chain_id: u64,
    pub(super) issued: Timestamp,
    /// The only record that a Permit2 grant was revoked after it was drawn, since the chain has none.
    pub(super) revoked: bool,
    pub(super) notes: GrantNotes,
    #[serde(flatten)]
    pub(super) body: GrantBody,
}

/// Unsigned details that help to read the signed terms. None of them can widen what the terms allow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct GrantNotes {
    /// The names of the terms' other tokens.
    pub(super) others: Vec<ExtraToken>,
    /// Whether the Annex's pool is of Uniswap V4, and its fee.
    pub(super) pool: Option<(bool, u32)>,
    pub(super) is_vault: bool,
    /// The earlier PolicyCage whose books this grant takes over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) carried_from: Option<Address>,
    /// Whose trading account the delegator is. The account's address follows from this one, which proves it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) account_of: Option<Address>,
}

/// A context is ERC-7715's: the ABI encoding of a list of delegations.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum GrantBody {
    PolicyCage { context: Bytes },
    Float { context: Bytes },
    Permit2 { permit: PermitTerms, signature: Bytes },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PermitTerms {
    pub(super) owner: Address,
    pub(super) key: Address,
    pub(crate) amount: U256,
    pub(crate) nonce: U256,
    pub(super) expiry: Timestamp,
}
