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
use crate::rpc::types::{BlockHeader, EventLog};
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
        self.is_nonce_spent(rpc, authorization.from, authorization.nonce, block)
    }

    /// Whether a sender's nonce has been used or cancelled.
    pub fn is_nonce_spent(
        &self,
        rpc: &Rpc,
        authorizer: Address,
        nonce: B256,
        block: &BlockHeader,
    ) -> Result<bool, ChainError> {
        rpc.call(self.address, &abi::authorizationStateCall { authorizer, nonce }, block)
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

    /// Every transfer that changed an account's balance in these blocks, in order, from a search of the logs.
    pub fn transfers(
        &self,
        rpc: &Rpc,
        account: Address,
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<UsdcTransfer>, ChainError> {
        let logs = |topics| {
            rpc.logs(json!({ "address": self.address, "topics": topics }), blocks.clone(), LOG_SEARCH_TIMEOUT)
        };
        let (event, word) = (Erc20::Transfer::SIGNATURE_HASH, account.into_word());
        let mut found = [logs(json!([event, null, word]))?, logs(json!([event, word]))?].concat();
        let senders =
            self.transfers_among(&found, account).into_iter().map(|transfer| transfer.from.into_word());
        for senders in Vec::from_iter(BTreeSet::from_iter(senders)).chunks(SENDERS_A_QUERY) {
            found.extend(logs(json!([abi::AuthorizationUsed::SIGNATURE_HASH, senders]))?);
        }
        found.retain(|log| blocks.contains(&log.block));
        Ok(self.transfers_among(&found, account))
    }

    /// The transfers among some events, such as a receipt's, that changed an account's balance, in order.
    pub fn transfers_among(&self, logs: &[EventLog], account: Address) -> Vec<UsdcTransfer> {
        let logs = BTreeMap::from_iter(logs.iter().map(|log| ((log.block, log.index), log)));
        let transfer = |log: &&EventLog| {
            let Erc20::Transfer { from, to, amount } = log.decode(self.address)?;
            // USDC marks an authorization as used, and then at once makes its transfer.
            let nonce = logs
                .get(&(log.block, log.index.wrapping_sub(1)))
                .filter(|earlier| earlier.transaction == log.transaction)
                .and_then(|earlier| earlier.decode::<abi::AuthorizationUsed>(self.address))
                .filter(|used| used.authorizer == from)
                .map(|used| used.nonce);
            let (amount, transaction, block) = (amount.saturating_to(), log.transaction, log.block);
            (amount > 0 && (from == account) != (to == account)).then_some(UsdcTransfer {
                from,
                to,
                amount,
                nonce,
                transaction,
                block,
            })
        };
        logs.values().filter_map(transfer).collect()
    }
}
