//! ERC-8004 identities: reading the registries, registering, and signing statements.

use alloy_primitives::{Address, B256, Bytes, U256, keccak256};
use alloy_sol_types::{SolStruct, eip712_domain};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::abi::Registry;
use crate::book::AddressBook;
use crate::call::Call;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::failure::is_evm_failure;
use crate::rpc::types::{BlockHeader, TxReceipt};
use crate::sender::PlannedTx;
use crate::signature::recover;
use crate::signer::local::LocalKey;

/// What an identity signs by EIP-712. The names of these types are part of the signed hash.
#[allow(unreachable_pub, reason = "the macro makes everything public")]
mod typed {
    alloy_sol_types::sol! {
        struct Parcel { uint256 agentId; bytes32 log; bytes32 contents; }
        struct Bloodstain { uint256 agentId; uint32 generation; string cause; bytes32 log; bytes32 contents; }
    }
}

/// A Golem's public description. Its strategy is not part of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AgentProfile {
    /// The name that it shares with its predecessors and successors.
    pub line: String,
    /// How many predecessors it has.
    pub generation: u32,
    /// Its ERC-8004 id, once it has one.
    pub id: Option<u64>,
    /// The id of its latest predecessor that had one.
    pub parent: Option<u64>,
    /// What it died of, if it has.
    pub death: Option<String>,
    /// Whether Bardo Compute runs it.
    pub is_hosted: bool,
}

/// One chain's registries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registries {
    /// The chain.
    pub chain_id: u64,
    /// The registry of identities.
    pub identity: Address,
    /// The registry of reputations.
    pub reputation: Address,
}

/// Something that a Golem says under its identity.
#[derive(Clone, Debug)]
pub struct Statement<'a> {
    /// Its ERC-8004 id.
    pub agent: u64,
    /// The first hash of its audit log.
    pub log: B256,
    /// What it says.
    pub contents: &'a str,
    /// For a death notice (a bloodstain), the generation that died and the cause.
    pub death: Option<(u32, String)>,
}

impl Registries {
    /// The registries in this book.
    pub fn new(book: &AddressBook) -> Self {
        Self {
            chain_id: book.chain_id,
            identity: book.identity_registry,
            reputation: book.reputation_registry,
        }
    }

    /// Who holds an identity, or `None` if it has not been registered.
    pub fn holder(&self, rpc: &Rpc, id: u64, block: &BlockHeader) -> Result<Option<Address>, ChainError> {
        match rpc.call(self.identity, &Registry::ownerOfCall { id: U256::from(id) }, block) {
            Err(ChainError::Refused(words)) if is_evm_failure(&words.to_string()) => Ok(None),
            holder => holder.map(Some),
        }
    }

    /// An identity's registration file, as a `data:` URI.
    pub fn registration_file(&self, profile: &AgentProfile) -> String {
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

    fn metadata(&self, rpc: &Rpc, id: u64, key: &str, block: &BlockHeader) -> Result<Bytes, ChainError> {
        rpc.call(self.identity, &Registry::getMetadataCall { id: U256::from(id), key: key.into() }, block)
    }

    /// The key that an identity says it has.
    pub fn key(&self, rpc: &Rpc, id: u64, block: &BlockHeader) -> Result<Option<Address>, ChainError> {
        Ok(Address::try_from(&self.metadata(rpc, id, "bardo.key", block)?[..]).ok())
    }

    /// The account that an identity says it trades for.
    pub fn principal(&self, rpc: &Rpc, id: u64, block: &BlockHeader) -> Result<Option<Address>, ChainError> {
        Ok(Address::try_from(&self.metadata(rpc, id, "bardo.owner", block)?[..]).ok())
    }

    /// The identity that one says it descends from.
    pub fn parent(&self, rpc: &Rpc, id: u64, block: &BlockHeader) -> Result<Option<u64>, ChainError> {
        let word = B256::try_from(&self.metadata(rpc, id, "bardo.parent", block)?[..]).ok();
        Ok(word.and_then(|word| U256::from_be_bytes(word.0).try_into().ok()))
    }

    /// The mean of these reviewers' `starred` scores, from 0 to 100, if they have given any.
    pub fn score(
        &self,
        rpc: &Rpc,
        id: u64,
        reviewers: &[Address],
        block: &BlockHeader,
    ) -> Result<Option<f64>, ChainError> {
        // The registry reverts when it is given no reviewer.
        if reviewers.is_empty() {
            return Ok(None);
        }
        let call = Registry::getSummaryCall {
            id: U256::from(id),
            reviewers: reviewers.into(),
            tag1: "starred".into(),
            tag2: String::new(),
        };
        let summary = rpc.call(self.reputation, &call, block)?;
        Ok((summary.count > 0).then(|| summary.mean as f64 / 10f64.powi(summary.decimals.into())))
    }

    /// Mints an identity that its sender holds, for a Golem whose key cannot mint its own.
    pub fn registration_tx(&self, key: Address) -> PlannedTx {
        let profile =
            AgentProfile { line: format!("Golem {}", &key.to_string()[2..10]), ..AgentProfile::default() };
        let metadata = vec![Registry::Entry { key: "bardo.key".into(), value: key.to_vec().into() }];
        let call = Call::new(
            self.identity,
            &Registry::registerCall { uri: self.registration_file(&profile), metadata },
        );
        PlannedTx::new(format!("register an ERC-8004 identity for the key {key}"), call)
    }

    /// The id that a registration was given.
    pub fn registered(&self, receipt: &TxReceipt) -> Option<u64> {
        let event = receipt.logs.iter().find_map(|log| log.decode::<Registry::Registered>(self.identity));
        event.and_then(|event| event.id.try_into().ok())
    }

    fn hash(&self, statement: &Statement<'_>) -> B256 {
        let domain = eip712_domain! { name: "Styx", version: "1", chain_id: self.chain_id, verifying_contract: self.identity, };
        let (id, log, contents) = (U256::from(statement.agent), statement.log, keccak256(statement.contents));
        match statement.death.clone() {
            Some((generation, cause)) => typed::Bloodstain { agentId: id, generation, cause, log, contents }
                .eip712_signing_hash(&domain),
            None => typed::Parcel { agentId: id, log, contents }.eip712_signing_hash(&domain),
        }
    }

    /// Signs a statement by EIP-712.
    pub fn seal(&self, key: &LocalKey, statement: &Statement<'_>) -> Bytes {
        key.sign(&self.hash(statement)).as_bytes().into()
    }

    /// The key that signed a statement.
    pub fn signer_of(&self, statement: &Statement<'_>, seal: &[u8]) -> Option<Address> {
        recover(self.hash(statement), seal)
    }
}
