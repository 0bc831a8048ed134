//! Sends a person's transactions one at a time, and waits for each.

use std::time::Duration;

use alloy_consensus::{SignableTransaction, TxEip7702};
use alloy_eips::eip7702::Authorization;
use alloy_primitives::{Address, B256, U256};

use crate::book::AddressBook;
use crate::call::Call;
use crate::error::ChainError;
use crate::fork::Fork;
use crate::rpc::client::Rpc;
use crate::signer::transaction::{Fees, SignedTx, Signer};

const TIMEOUT: Duration = Duration::from_secs(120);
const FIRST_POLL_WAIT: Duration = Duration::from_millis(50);
/// How nodes refuse a transaction while its account has others pending. One that is delegated by EIP-7702 may have
/// only one to four, and a node can go on counting one for a moment after it is mined. The last is the answer when one
/// has been mined since the nonce was read.
const IN_FLIGHT: [&str; 4] =
    ["in-flight transaction limit", "gapped-nonce", "replacement transaction underpriced", "nonce too low"];
const IN_FLIGHT_WAIT: Duration = Duration::from_secs(1);

/// A transaction that has yet to be sent, with a description for whoever approves it.
#[derive(Clone, Debug)]
pub struct PlannedTx {
    /// What it does, in words.
    pub what: String,
    /// The call, or `None` for the EIP-7702 authorization, which a wallet makes in its own way.
    pub call: Option<Call>,
}

impl PlannedTx {
    /// Its description, and its transaction as `eth_sendTransaction` takes it.
    pub fn to_json(&self, from: Address) -> serde_json::Value {
        serde_json::json!({ "what": self.what, "transaction": self.call.as_ref().map(|call| call.to_json(from)) })
    }

    /// A call, with what it does in words.
    pub fn new(what: impl Into<String>, call: Call) -> Self {
        Self { what: what.into(), call: Some(call) }
    }
}

/// Sends one transaction at a time and waits for it. It keeps no journal, so it is for commands, and not for trading.
pub struct TxSender<'a> {
    rpc: &'a Rpc,
    book: &'a AddressBook,
    signer: &'a Signer,
}

impl<'a> TxSender<'a> {
    /// Sends with this signer.
    pub fn new(rpc: &'a Rpc, book: &'a AddressBook, signer: &'a Signer) -> Self {
        Self { rpc, book, signer }
    }

    /// Simulates a transaction, sends it, and returns its hash once it has succeeded.
    pub fn run(&self, tx: &PlannedTx) -> Result<B256, ChainError> {
        let (rpc, signed) = (self.rpc, self.broadcast(tx)?);
        let (sent, mut wait) = (rpc.clock().elapsed(), FIRST_POLL_WAIT);
        while rpc.clock().elapsed() < sent + TIMEOUT {
            match rpc.outcome(signed.hash) {
                Ok(Some(receipt)) if !receipt.succeeded() => {
                    return Err(ChainError::Reverts(format!("transaction {} reverted", signed.hash).into()));
                }
                Ok(Some(receipt)) => {
                    // The next transaction reads the head, which must have this one in it.
                    rpc.require_block(receipt.block_number);
                    return Ok(signed.hash);
                }
                Err(untold @ ChainError::Refused(_)) => return Err(untold),
                _ => rpc.clock().sleep(wait),
            }
            wait = (wait * 2).min(Duration::from_secs(1));
        }
        Err(ChainError::Unanswered(format!(
            "transaction {} has not been seen to land in two minutes, and still may",
            signed.hash
        )))
    }

    /// Waits while the account's earlier transactions are in flight. Each try is simulated and signed afresh, since
    /// those change its nonce and its balances.
    fn broadcast(&self, tx: &PlannedTx) -> Result<SignedTx, ChainError> {
        let (rpc, from) = (self.rpc, self.signer.address());
        let deadline = rpc.clock().elapsed() + TIMEOUT;
        loop {
            let head = rpc.head()?;
            let (nonce, fees) = (rpc.nonce(from, &head)?, Fees::at(head.base_fee));
            let signed = match &tx.call {
                Some(call) => self.signer.sign(
                    Fork::new(rpc, &head)?.simulate(from, call.clone(), rpc.clock().now())?,
                    nonce,
                    fees,
                )?,
                None => self.upgrade(nonce, fees)?,
            };
            // Any other failure leaves it unknown whether the transaction arrived.
            let Err(ChainError::Refused(reason)) = rpc.broadcast(&signed.raw) else { return Ok(signed) };
            let words = reason.to_string().to_lowercase();
            if !IN_FLIGHT.iter().any(|sign| words.contains(sign)) {
                return Err(ChainError::Refused(reason));
            }
            if rpc.clock().elapsed() >= deadline {
                return Err(ChainError::Refused(
                    format!("{reason}; an earlier transaction from {from} has been pending for two minutes, so speed it up or cancel it in its wallet").into(),
                ));
            }
            rpc.clock().sleep(IN_FLIGHT_WAIT);
            // A provider that offers it to several nodes can pass on a refusal from one, when another took it.
            if rpc.outcome(signed.hash)?.is_some() {
                return Ok(signed);
            }
        }
    }

    fn upgrade(&self, nonce: u64, fees: Fees) -> Result<SignedTx, ChainError> {
        let Signer::Local(key) = self.signer else {
            return Err(ChainError::Input("a Privy wallet cannot be an owner".into()));
        };
        // The nonce is one higher because the transaction's own nonce is used before its authorization is checked.
        let authorization = Authorization {
            chain_id: U256::from(self.book.chain_id),
            address: self.book.smart_account,
            nonce: nonce + 1,
        };
        let signature = key.sign(&authorization.signature_hash());
        let transaction = TxEip7702 {
            chain_id: self.book.chain_id,
            nonce,
            gas_limit: 100_000,
            max_fee_per_gas: fees.most,
            max_priority_fee_per_gas: fees.tip,
            to: key.address(),
            authorization_list: vec![authorization.into_signed(signature)],
            ..TxEip7702::default()
        };
        let signature = key.sign(&transaction.signature_hash());
        Ok(SignedTx::new(transaction.into_signed(signature)))
    }
}
