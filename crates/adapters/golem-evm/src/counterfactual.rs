//! Signatures of accounts that do not exist yet, as a new Base Account does not (ERC-6492).

use alloy_primitives::{Address, B256, Bytes};
use alloy_sol_types::{SolCall, SolValue};
use serde_json::json;

use crate::abi::{Multicall, isValidSignatureCall};
use crate::book::AddressBook;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::failure::is_evm_failure;
use crate::rpc::types::BlockHeader;

/// Three million gas. The factory and the account are untrusted, so their work is bounded.
const MAX_GAS: &str = "0x2dc6c0";

/// A signature, with the call that makes its account.
pub(crate) struct WrappedSignature {
    factory: Address,
    creation: Bytes,
    signature: Bytes,
}

impl WrappedSignature {
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let body = bytes.strip_suffix(&[0x64, 0x92].repeat(16)[..])?;
        let (factory, creation, signature) = SolValue::abi_decode_params(body).ok()?;
        Some(Self { factory, creation, signature })
    }

    /// The account is made inside one `eth_call`, and then asked. Only its own factory can put code at its address.
    /// Once it exists it alone decides, so that a signer whom it has since removed counts for nothing.
    pub(crate) fn verify(
        self,
        rpc: &Rpc,
        account: Address,
        hash: B256,
        block: &BlockHeader,
    ) -> Result<bool, ChainError> {
        let Self { factory, creation, signature } = self;
        if !rpc.code(account, block)?.is_empty() {
            return rpc.accepts(account, hash, &signature, block);
        }
        let Some(book) = AddressBook::of(rpc.chain_id()?) else { return Ok(false) };
        let question = isValidSignatureCall { hash, signature }.abi_encode().into();
        let asks = [(factory, creation), (account, question)].map(|(target, data)| Multicall::Ask {
            target,
            allowFailure: false,
            data,
        });
        let data = Bytes::from(Multicall::aggregate3Call { asks: asks.into() }.abi_encode());
        let call = json!([{ "to": book.multicall, "data": data, "gas": MAX_GAS }, block.pin()]);
        let output: Bytes = match rpc.request("eth_call", call) {
            Err(ChainError::Refused(words)) if is_evm_failure(&words.to_string()) => return Ok(false),
            output => output?,
        };
        // The whole word is compared, since the identity precompile's echo of the question begins with the same bytes.
        let yes = B256::right_padding_from(&isValidSignatureCall::SELECTOR);
        let answers = Multicall::aggregate3Call::abi_decode_returns(&output).unwrap_or_default();
        Ok(answers.get(1).is_some_and(|answer| answer.data[..] == yes[..]))
    }
}
