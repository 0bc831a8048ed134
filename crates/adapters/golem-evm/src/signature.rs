//! Checks signatures, of plain keys and of contract accounts.

use alloy_primitives::{Address, B256, Bytes, Signature, eip191_hash_message};
use alloy_sol_types::SolCall;
use serde_json::json;

use crate::abi::isValidSignatureCall;
use crate::counterfactual::WrappedSignature;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::failure::is_evm_failure;
use crate::rpc::types::BlockHeader;

/// A million gas. The account's code is untrusted, so its work is bounded.
const MAX_GAS: &str = "0xf4240";

/// The key that signed this text with `personal_sign`.
pub fn signer_of(text: &str, signature: &[u8]) -> Option<Address> {
    recover(eip191_hash_message(text), signature)
}

pub(crate) fn recover(hash: B256, signature: &[u8]) -> Option<Address> {
    Signature::from_raw(signature).ok()?.recover_address_from_prehash(&hash).ok()
}

impl Rpc {
    /// Whether an account is a contract. One that has a key, and runs another's code by EIP-7702, is not.
    pub fn is_contract(&self, account: Address, block: &BlockHeader) -> Result<bool, ChainError> {
        let code = self.code(account, block)?;
        Ok(!code.is_empty()
            && !code.starts_with(&alloy_eips::eip7702::constants::EIP7702_DELEGATION_DESIGNATOR))
    }

    /// Whether an account signed a hash, as contracts judge it: by ERC-1271 whenever the account has code.
    pub fn accepts(
        &self,
        account: Address,
        hash: B256,
        signature: &Bytes,
        block: &BlockHeader,
    ) -> Result<bool, ChainError> {
        if self.code(account, block)?.is_empty() {
            return Ok(recover(hash, signature) == Some(account));
        }
        let data = Bytes::from(isValidSignatureCall { hash, signature: signature.clone() }.abi_encode());
        match self.request::<Bytes>(
            "eth_call",
            json!([{ "to": account, "data": data, "gas": MAX_GAS }, block.pin()]),
        ) {
            Err(ChainError::Refused(words)) if is_evm_failure(&words.to_string()) => Ok(false),
            answer => Ok(answer?.starts_with(&isValidSignatureCall::SELECTOR)),
        }
    }

    /// Whether an account signed this text with `personal_sign`. The chain is asked only if its key did not. An
    /// account that has yet to be deployed can sign too, by ERC-6492.
    pub fn has_signed(&self, account: Address, text: &str, signature: &Bytes) -> Result<bool, ChainError> {
        let hash = eip191_hash_message(text);
        if recover(hash, signature) == Some(account) {
            return Ok(true);
        }
        match WrappedSignature::parse(signature) {
            Some(wrapped) => wrapped.verify(self, account, hash, &self.head()?),
            None => self.accepts(account, hash, signature, &self.head()?),
        }
    }
}
