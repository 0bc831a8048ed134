//! Whoever signs for an owner: a key that is at hand, or the owner's own wallet.

use std::sync::Arc;

use alloy_primitives::{Address, B256, Bytes};
use serde_json::Value;

use crate::book::AddressBook;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::sender::{PlannedTx, TxSender};
use crate::signer::local::LocalKey;
use crate::signer::transaction::Signer;

/// A wallet that a person holds, and answers. Each method waits for as long as they take.
pub trait Wallet: Send + Sync {
    /// Settles the chain and the account that later requests are for. With none `expected`, the person picks one, once.
    fn account(&self, chain_id: u64, expected: Option<Address>) -> Result<Address, ChainError>;

    /// Says what stands in the way, and waits until the person wants to try again. With `may_switch`, they can pick
    /// another account, which [`Self::account`] then returns.
    fn reconnect(&self, obstacle: &str, may_switch: bool) -> Result<(), ChainError>;

    /// Has a transaction sent, and returns its hash once the chain shows that it has succeeded. It fails with
    /// [`ChainError::Reverts`] if the transaction would revert, now or after a wait.
    fn send(&self, rpc: &Rpc, tx: &PlannedTx) -> Result<B256, ChainError>;

    /// Has a text signed with `personal_sign`. `what` says why, in words. The signature is not checked.
    fn sign_text(&self, what: &str, text: &str) -> Result<Bytes, ChainError>;

    /// Makes any other request by EIP-1193 that sends nothing, and returns the answer unchecked.
    fn request(&self, what: &str, method: &str, params: Value) -> Result<Value, ChainError>;
}

/// Signs and sends for an owner.
#[derive(Clone)]
pub enum OwnerSigner {
    /// A key from a file.
    Key(LocalKey),
    /// Their own wallet, whose account may be a contract.
    Wallet(Arc<dyn Wallet>),
}

impl From<LocalKey> for OwnerSigner {
    fn from(key: LocalKey) -> Self {
        Self::Key(key)
    }
}

impl OwnerSigner {
    /// The owner's account. A wallet is held to the `expected` one, and a key has only its own. Call this first.
    pub fn account(&self, chain_id: u64, expected: Option<Address>) -> Result<Address, ChainError> {
        match self {
            Self::Key(key) => Ok(key.address()),
            Self::Wallet(wallet) => wallet.account(chain_id, expected),
        }
    }

    /// Signs a text with `personal_sign`. `what` says why, in words.
    pub fn sign_text(&self, what: &str, text: &str) -> Result<Bytes, ChainError> {
        match self {
            Self::Key(key) => Ok(key.sign_text(text)),
            Self::Wallet(wallet) => wallet.sign_text(what, text),
        }
    }
}

/// An account that can send a transaction and wait for it: a Golem's key, or an owner.
pub trait SendTx {
    /// Simulates a transaction, sends it, and returns its hash once it has succeeded.
    fn send(&self, rpc: &Rpc, book: &AddressBook, tx: &PlannedTx) -> Result<B256, ChainError>;
}

impl SendTx for Signer {
    fn send(&self, rpc: &Rpc, book: &AddressBook, tx: &PlannedTx) -> Result<B256, ChainError> {
        TxSender::new(rpc, book, self).run(tx)
    }
}

impl SendTx for OwnerSigner {
    fn send(&self, rpc: &Rpc, book: &AddressBook, tx: &PlannedTx) -> Result<B256, ChainError> {
        match self {
            Self::Key(key) => Signer::Local(key.clone()).send(rpc, book, tx),
            Self::Wallet(wallet) => wallet.send(rpc, tx),
        }
    }
}
