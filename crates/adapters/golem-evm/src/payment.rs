//! USDC transfers that their sender authorizes by a signature (EIP-3009).

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use alloy_primitives::{Address, B256, Bytes, U256};
use alloy_sol_types::{SolEvent, SolStruct, eip712_domain};
use golem_core::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::abi::Erc20;
use crate::book::AddressBook;
use crate::call::Call;
use crate::error::ChainError;
use crate::networks::Network;
use crate::rpc::client::Rpc;
use crate::rpc::types::BlockHeader;
use crate::signer::local::LocalKey;
use crate::units::to_timestamp;

/// How many senders one query for logs may name.
const SENDERS_A_QUERY: usize = 100;
const LOG_SEARCH_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(600);
const BACKDATING_SECONDS: i64 = 600;

#[allow(unreachable_pub, clippy::too_many_arguments, reason = "the macro writes it")]
mod abi {
    alloy_sol_types::sol! {
        struct TransferWithAuthorization {
            address from; address to; uint256 value; uint256 validAfter; uint256 validBefore; bytes32 nonce;
        }
        function transferWithAuthorization(
            address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce,
            bytes signature
        );
        function authorizationState(address authorizer, bytes32 nonce) returns (bool);
        event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
    }
}

/// x402 writes its numbers as decimal strings.
fn decimal<S: serde::Serializer>(number: &U256, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(number)
}

/// One transfer that its sender allows. USDC honours each of a sender's nonces once, whoever submits it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Authorization {
    /// Who pays.
    pub from: Address,
    /// Who is paid.
    pub to: Address,
    #[serde(serialize_with = "decimal")]
    value: U256,
    #[serde(serialize_with = "decimal")]
    valid_after: U256,
    #[serde(serialize_with = "decimal")]
    valid_before: U256,
    /// A random value that makes the transfer happen at most once.
    pub nonce: B256,
}

impl Authorization {
    /// The amount, in millionths of a dollar.
    pub fn amount(&self) -> u64 {
        self.value.saturating_to()
    }

    /// It works strictly between these two times.
    pub fn window(&self) -> (Timestamp, Timestamp) {
        (to_timestamp(self.valid_after), to_timestamp(self.valid_before))
    }
}

/// A signed authorization, in the form of x402's `payload`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedAuthorization {
    /// What it allows.
    pub authorization: Authorization,
    /// The sender's signature.
    pub signature: Bytes,
}

/// USDC that has moved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsdcTransfer {
    /// Who paid.
    pub from: Address,
    /// Who was paid.
    pub to: Address,
    /// In millionths of a dollar.
    pub amount: u64,
    /// The nonce of the authorization that moved it, if one did.
    pub nonce: Option<B256>,
    /// Its transaction.
    pub transaction: B256,
    /// Its block's height.
    pub block: u64,
}

/// One chain's USDC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usdc {
    /// The chain.
    pub chain_id: u64,
    /// The token.
    pub address: Address,
}

impl Usdc {
    /// The version in its EIP-712 domain.
    pub const VERSION: &str = "2";

    /// The token in this book.
    pub fn new(book: &AddressBook) -> Self {
        Self { chain_id: book.chain_id, address: book.usdc }
    }

    /// The name in its EIP-712 domain.
    pub fn name(&self) -> &'static str {
        Network::of(self.chain_id).map_or("USDC", |network| network.usdc_name)
    }

    fn hash(&self, authorization: &Authorization) -> B256 {
        let Authorization { from, to, value, valid_after, valid_before, nonce } = *authorization;
        let domain = eip712_domain! { name: self.name(), version: Self::VERSION, chain_id: self.chain_id, verifying_contract: self.address, };
        abi::TransferWithAuthorization {
            from,
            to,
            value,
            validAfter: valid_after,
            validBefore: valid_before,
            nonce,
        }
        .eip712_signing_hash(&domain)
    }

    /// Signs a payment that is valid until `until`. It is valid from ten minutes before `now`, in case the chain's
    /// clock lags.
    pub fn sign(
        &self,
        key: &LocalKey,
        (to, amount): (Address, u64),
        nonce: B256,
        (now, until): (Timestamp, Timestamp),
    ) -> SignedAuthorization {
        let [valid_after, valid_before] =
            [now.unix() - BACKDATING_SECONDS, until.unix()].map(|time| U256::from(time.max(0)));
        let authorization = Authorization {
            from: key.address(),
            to,
            value: U256::from(amount),
            valid_after,
            valid_before,
            nonce,
        };
        SignedAuthorization {
            signature: key.sign(&self.hash(&authorization)).as_bytes().into(),
            authorization,
        }
    }

    /// Whether the sender signed it, for this token on this chain.
    pub fn is_signed(
        &self,
        rpc: &Rpc,
        signed: &SignedAuthorization,
        block: &BlockHeader,
    ) -> Result<bool, ChainError> {
        rpc.accepts(signed.authorization.from, self.hash(&signed.authorization), &signed.signature, block)
    }

    /// Whether its nonce has been used or cancelled.
    pub fn is_spent(
        &self,
        rpc: &Rpc,
        authorization: &Authorization,
        block: &BlockHeader,
    ) -> Result<bool, ChainError> {
        rpc.call(
            self.address,
            &abi::authorizationStateCall { authorizer: authorization.from, nonce: authorization.nonce },
            block,
        )
    }

    /// An account's balance, in millionths of a dollar.
    pub fn balance(&self, rpc: &Rpc, owner: Address, block: &BlockHeader) -> Result<u64, ChainError> {
        Ok(rpc.call(self.address, &Erc20::balanceOfCall { owner }, block)?.saturating_to())
    }

    /// The call that makes the authorized transfer. Anyone may send it.
    pub fn settlement_call(&self, signed: &SignedAuthorization) -> Call {
        let Authorization { from, to, value, valid_after, valid_before, nonce } = signed.authorization;
        let signature = signed.signature.clone();
        Call::new(
            self.address,
            &abi::transferWithAuthorizationCall {
                from,
                to,
                value,
                validAfter: valid_after,
                validBefore: valid_before,
                nonce,
                signature,
            },
        )
    }

    /// Every transfer that changed an account's balance in these blocks, in order.
    pub fn transfers(
        &self,
        rpc: &Rpc,
        account: Address,
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<UsdcTransfer>, ChainError> {
        let logs = |topics| {
            rpc.logs(json!({ "address": self.address, "topics": topics }), blocks.clone(), LOG_SEARCH_TIMEOUT)
        };
        let (event, word, mut found) =
            (Erc20::Transfer::SIGNATURE_HASH, account.into_word(), BTreeMap::new());
        for log in [logs(json!([event, null, word]))?, logs(json!([event, word]))?].concat() {
            let Some(Erc20::Transfer { from, to, amount }) = log.decode(self.address) else { continue };
            if !amount.is_zero() && (from == account) != (to == account) && blocks.contains(&log.block) {
                let (amount, transaction) = (amount.saturating_to(), log.transaction);
                found.insert(
                    (log.block, log.index),
                    UsdcTransfer { from, to, amount, nonce: None, transaction, block: log.block },
                );
            }
        }
        let senders =
            Vec::from_iter(BTreeSet::from_iter(found.values().map(|transfer| transfer.from.into_word())));
        for senders in senders.chunks(SENDERS_A_QUERY) {
            for log in logs(json!([abi::AuthorizationUsed::SIGNATURE_HASH, senders]))? {
                // USDC marks an authorization as used, and then at once makes its transfer.
                let next = found
                    .get_mut(&(log.block, log.index + 1))
                    .filter(|transfer| transfer.transaction == log.transaction);
                if let Some((transfer, used)) = next.zip(log.decode::<abi::AuthorizationUsed>(self.address)) {
                    transfer.nonce = (used.authorizer == transfer.from).then_some(used.nonce);
                }
            }
        }
        Ok(found.into_values().collect())
    }
}
