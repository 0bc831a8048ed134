//! A Golem's ERC-8004 identity.

use alloy_primitives::{B256, Bytes, U256, keccak256};
use alloy_sol_types::SolValue;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::abi::Registry;
use crate::{Account, Call, Registries, TxReceipt};

/// What a Golem says of itself in public. Its strategy is not part of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AgentProfile {
    /// The name of its line.
    pub line: String,
    /// How many came before it.
    pub generation: u32,
    /// Its id, once it has one.
    pub id: Option<u64>,
    /// The id of the last of its line to have one.
    pub parent: Option<u64>,
    /// What it died of, if it has.
    pub death: Option<String>,
    /// Whether Bardo Compute runs it.
    pub is_hosted: bool,
}

impl Registries {
    pub(crate) fn registration_file(&self, profile: &AgentProfile) -> String {
        let AgentProfile { line, generation, id, death, .. } = profile;
        let registry = format!("eip155:{}:{}", self.chain_id, self.identity);
        let fate = death.as_ref().map_or(String::new(), |cause| format!(" It is dead: {cause}."));
        let file = json!({
            "type": "https://eips.ethereum.org/EIPS/eip-8004#registration-v1",
            "name": format!("{line} {generation}"),
            "description": format!("A Bardo Golem that trades ETH/USDC.{fate}"),
            "services": [],
            "x402Support": false,
            "active": death.is_none(),
            "registrations": Vec::from_iter(id.map(|id| json!({ "agentId": id, "agentRegistry": registry }))),
        });
        format!("data:application/json;base64,{}", BASE64_STANDARD.encode(file.to_string()))
    }
}

impl Account {
    fn registration_file(&self, profile: &AgentProfile) -> String {
        Registries::new(&self.venue.book).registration_file(profile)
    }

    /// Changes whenever [`Self::describe`] would say something else.
    pub fn fingerprint(&self, profile: &AgentProfile) -> B256 {
        keccak256(self.registration_file(profile))
    }

    /// Mints an identity. Each call mints another.
    pub fn register(&self, profile: &AgentProfile) -> Call {
        let entries = [
            ("bardo.owner", Some(self.grant.owner().to_vec())),
            ("bardo.key", Some(self.grant.key().to_vec())),
            ("bardo.generation", Some(profile.generation.abi_encode())),
            ("bardo.deploymentType", Some(if profile.is_hosted { "compute" } else { "self-hosted" }.into())),
            ("bardo.parent", profile.parent.map(|parent| parent.abi_encode())),
        ];
        let entry = |(key, value): (&str, Option<Vec<u8>>)| {
            Some(Registry::Entry { key: key.into(), value: Bytes::from(value?) })
        };
        let metadata = entries.into_iter().filter_map(entry).collect();
        Call::new(
            self.venue.book.identity_registry,
            &Registry::registerCall { uri: self.registration_file(profile), metadata },
        )
    }

    /// The id that a registration was given.
    pub fn registered(&self, receipt: &TxReceipt) -> Option<u64> {
        Registries::new(&self.venue.book).registered(receipt)
    }

    /// Replaces an identity's registration file.
    pub fn describe(&self, id: u64, profile: &AgentProfile) -> Call {
        Call::new(
            self.venue.book.identity_registry,
            &Registry::setAgentURICall { id: U256::from(id), uri: self.registration_file(profile) },
        )
    }

    /// Gives a dead Golem's identity to its owner.
    pub fn bequeath(&self, id: u64) -> Call {
        let (from, to) = (self.grant.key(), self.grant.owner());
        Call::new(
            self.venue.book.identity_registry,
            &Registry::transferFromCall { from, to, id: U256::from(id) },
        )
    }
}
