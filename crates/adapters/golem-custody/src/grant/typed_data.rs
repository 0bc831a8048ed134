//! What an owner signs for a grant, by EIP-712.

use alloy_primitives::{Bytes, U256};
use alloy_sol_types::{Eip712Domain, SolStruct, eip712_domain};
use golem_evm::{AddressBook, BlockHeader, ChainError, LocalKey, Rpc};
use serde_json::{Value, json};

use crate::abi::typed;
use crate::grant::file::PermitTerms;
use crate::grant::signed::{Grant, ROOT, SignedGrant, hashed_part};

fn delegation_domain(book: &AddressBook) -> Eip712Domain {
    eip712_domain! { name: "DelegationManager", version: "1", chain_id: book.chain_id, verifying_contract: book.delegation_manager, }
}

fn permit_domain(book: &AddressBook) -> Eip712Domain {
    eip712_domain! { name: "Permit2", chain_id: book.chain_id, verifying_contract: book.permit2, }
}

fn permit_message(permit: &PermitTerms, book: &AddressBook) -> typed::PermitTransferFrom {
    typed::PermitTransferFrom {
        permitted: typed::TokenPermissions { token: book.usdc, amount: permit.amount },
        spender: permit.key,
        nonce: permit.nonce,
        deadline: U256::from(permit.expiry.unix()),
    }
}

impl Grant {
    /// The owner's signature of it.
    pub(super) fn signature_by(&self, owner: &LocalKey, book: &AddressBook) -> Bytes {
        match &self.signed {
            SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. } => {
                owner.sign_typed(&hashed_part(delegation), &delegation_domain(book))
            }
            SignedGrant::Permit { permit, .. } => {
                owner.sign_typed(&permit_message(permit, book), &permit_domain(book))
            }
        }
    }

    /// Whether its delegator accepts its signature. A trading account does once its owner's transaction is mined.
    pub fn is_signed(&self, rpc: &Rpc, book: &AddressBook, block: &BlockHeader) -> Result<bool, ChainError> {
        let (hash, signature) = match &self.signed {
            SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. } => {
                (hashed_part(delegation).eip712_signing_hash(&delegation_domain(book)), &delegation.signature)
            }
            SignedGrant::Permit { permit, signature } => {
                (permit_message(permit, book).eip712_signing_hash(&permit_domain(book)), signature)
            }
        };
        rpc.accepts(self.delegator(), hash, signature, block)
    }

    /// What to sign, as `eth_signTypedData_v4` takes it.
    pub(super) fn typed_data(&self, book: &AddressBook) -> Value {
        let fields = |list: &[(&str, &str)]| {
            Value::from_iter(list.iter().map(|(kind, name)| json!({ "name": name, "type": kind })))
        };
        let (name, version, chain, contract) = (
            ("string", "name"),
            ("string", "version"),
            ("uint256", "chainId"),
            ("address", "verifyingContract"),
        );
        match &self.signed {
            SignedGrant::Cage { delegation, .. } | SignedGrant::Float { delegation, .. } => {
                let caveats = delegation
                    .caveats
                    .iter()
                    .map(|caveat| json!({ "enforcer": caveat.enforcer, "terms": caveat.terms }));
                json!({
                    "types": {
                        "EIP712Domain": fields(&[name, version, chain, contract]),
                        "Caveat": fields(&[("address", "enforcer"), ("bytes", "terms")]),
                        "Delegation": fields(&[("address", "delegate"), ("address", "delegator"), ("bytes32", "authority"), ("Caveat[]", "caveats"), ("uint256", "salt")]),
                    },
                    "primaryType": "Delegation",
                    "domain": { "name": "DelegationManager", "version": "1", "chainId": book.chain_id, "verifyingContract": book.delegation_manager },
                    "message": { "delegate": delegation.delegate, "delegator": delegation.delegator, "authority": ROOT, "caveats": Value::from_iter(caveats), "salt": delegation.salt.to_string() },
                })
            }
            SignedGrant::Permit { permit, .. } => {
                let deadline = U256::from(permit.expiry.unix());
                json!({
                    "types": {
                        "EIP712Domain": fields(&[name, chain, contract]),
                        "TokenPermissions": fields(&[("address", "token"), ("uint256", "amount")]),
                        "PermitTransferFrom": fields(&[("TokenPermissions", "permitted"), ("address", "spender"), ("uint256", "nonce"), ("uint256", "deadline")]),
                    },
                    "primaryType": "PermitTransferFrom",
                    "domain": { "name": "Permit2", "chainId": book.chain_id, "verifyingContract": book.permit2 },
                    "message": { "permitted": { "token": book.usdc, "amount": permit.amount.to_string() }, "spender": permit.key, "nonce": permit.nonce.to_string(), "deadline": deadline.to_string() },
                })
            }
        }
    }
}
