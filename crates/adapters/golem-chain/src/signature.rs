//! Whether an account has signed something, be it a key or a contract.

use alloy_primitives::{Address, B256, Bytes, Signature, eip191_hash_message};
use alloy_sol_types::SolCall;

use crate::abi::isValidSignatureCall;
use crate::{ChainError, Header, Rpc};

fn recover(hash: B256, signature: &[u8]) -> Option<Address> {
    Signature::from_raw(signature).ok()?.recover_address_from_prehash(&hash).ok()
}

impl Rpc {
    /// As contracts judge it: by ERC-1271 whenever the account has code.
    pub(crate) fn accepts(
        &self,
        account: Address,
        hash: B256,
        signature: &Bytes,
        block: &Header,
    ) -> Result<bool, ChainError> {
        if self.code(account, block)?.is_empty() {
            return Ok(recover(hash, signature) == Some(account));
        }
        match self.call(account, &isValidSignatureCall { hash, signature: signature.clone() }, block) {
            Err(ChainError::Refused(words)) if words.to_string().to_lowercase().contains("revert") => {
                Ok(false)
            }
            answer => Ok(answer? == isValidSignatureCall::SELECTOR),
        }
    }

    /// Whether an account signed this text with `personal_sign`. The chain is asked only if its key did not.
    pub fn has_signed(&self, account: Address, text: &str, signature: &Bytes) -> Result<bool, ChainError> {
        let hash = eip191_hash_message(text);
        Ok(recover(hash, signature) == Some(account)
            || self.accepts(account, hash, signature, &self.head()?)?)
    }
}
