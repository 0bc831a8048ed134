//! The calls with which a Golem's key keeps its ERC-8004 identity.

use alloy_primitives::{B256, Bytes, U256, keccak256};
use alloy_sol_types::SolValue;
use golem_evm::abi::Registry;
use golem_evm::{AgentProfile, Call, Registries, TxReceipt};

use crate::account::wallet::Account;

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
