//! Sending an owner's transactions, or handing them to the owner's own wallet.

use bardo_user::{Proposal, ProposalPart, User};
use golem_custody::Account;
use golem_evm::{Address, AddressBook, B256, LocalKey, OwnerSigner, PlannedTx, Rpc, SendTx};
use serde::Serialize;
use serde_json::Value;

use crate::error::OwnerError;

/// A transaction that has been mined.
#[derive(Clone, Serialize)]
pub struct SentTransaction {
    /// What it did, in words.
    pub what: String,
    /// Its hash.
    pub hash: B256,
}

impl SentTransaction {
    pub(crate) fn report(tx: &PlannedTx, hash: B256, user: &dyn User) -> Self {
        user.transaction_mined(&tx.what, &hash.to_string());
        Self { what: tx.what.clone(), hash }
    }
}

/// Transactions for the owner's own wallet to send.
pub struct UnsentTransactions {
    /// What the owner should read first.
    pub preface: Vec<ProposalPart>,
    /// The account that is to send them.
    pub from: Address,
    /// In the order that they must be sent.
    pub transactions: Vec<PlannedTx>,
}

impl UnsentTransactions {
    /// Each one's `what`, and its `transaction` as `eth_sendTransaction` takes it.
    pub fn to_json(&self) -> Vec<Value> {
        self.transactions.iter().map(|tx| tx.to_json(self.from)).collect()
    }

    /// Only the `transaction` of each that is a call.
    pub fn calls_json(&self) -> Vec<Value> {
        self.transactions.iter().filter_map(|tx| Some(tx.call.as_ref()?.to_json(self.from))).collect()
    }
}

/// What came of an action that needs the owner's transactions.
pub enum Delivery<T = Vec<SentTransaction>> {
    /// They were sent, with this result.
    Sent(T),
    /// There is no key or wallet to send them with.
    Unsent(UnsentTransactions),
}

/// An owner's account, with its key or its wallet if one is at hand.
pub struct OwnerWallet {
    /// The account.
    pub address: Address,
    signer: Option<OwnerSigner>,
}

impl OwnerWallet {
    /// An account whose transactions are signed here.
    pub fn with_key(key: LocalKey) -> Self {
        Self { address: key.address(), signer: Some(key.into()) }
    }

    /// The account of a key, or the one that a wallet's holder picks unless one is `expected`.
    pub fn connect(
        signer: OwnerSigner,
        chain_id: u64,
        expected: Option<Address>,
    ) -> Result<Self, OwnerError> {
        Ok(Self { address: signer.account(chain_id, expected)?, signer: Some(signer) })
    }

    /// An account whose transactions are only listed, for its owner to send.
    pub fn external(address: Address) -> Self {
        Self { address, signer: None }
    }

    /// The owner of a grant. A key must be that owner's.
    pub(crate) fn of_grant(account: &Account, signer: Option<OwnerSigner>) -> Result<Self, OwnerError> {
        let owner = account.grant().owner();
        let Some(signer) = signer else { return Ok(Self::external(owner)) };
        match Self::connect(signer, account.venue().book.chain_id, Some(owner))? {
            wallet if wallet.address == owner => Ok(wallet),
            Self { address, .. } => Err(OwnerError::Input(format!(
                "that is the key of {address}, and the grant's owner is {owner}"
            ))),
        }
    }

    pub(crate) fn has_key(&self) -> bool {
        self.signer.is_some()
    }

    pub(crate) fn signer(&self) -> Option<&OwnerSigner> {
        self.signer.as_ref()
    }

    /// Shows `preface` and the transactions, asks, and sends them in order. With no signer, it returns them unsent.
    pub fn submit(
        &self,
        rpc: &Rpc,
        book: &AddressBook,
        mut preface: Vec<ProposalPart>,
        transactions: Vec<PlannedTx>,
        user: &dyn User,
    ) -> Result<Delivery, OwnerError> {
        if transactions.is_empty() {
            return Ok(Delivery::Sent(Vec::new()));
        }
        let Some(signer) = &self.signer else {
            return Ok(Delivery::Unsent(UnsentTransactions { preface, from: self.address, transactions }));
        };
        preface.push(list("You will", &transactions));
        user.confirm(&Proposal::to_sign(preface))?;
        send_all(rpc, book, signer, &transactions, user).map(Delivery::Sent)
    }
}

pub(crate) fn list(title: &str, transactions: &[PlannedTx]) -> ProposalPart {
    ProposalPart::numbered(title, transactions.iter().map(|tx| tx.what.clone()))
}

/// Sends a transaction that the user has already agreed to, and waits until it is mined.
pub(crate) fn send(
    rpc: &Rpc,
    book: &AddressBook,
    signer: &dyn SendTx,
    tx: &PlannedTx,
    user: &dyn User,
) -> Result<SentTransaction, OwnerError> {
    let hash = signer
        .send(rpc, book, tx)
        .map_err(|error| OwnerError::context(error, format!("cannot {}", tx.what)))?;
    Ok(SentTransaction::report(tx, hash, user))
}

pub(crate) fn send_all(
    rpc: &Rpc,
    book: &AddressBook,
    signer: &dyn SendTx,
    transactions: &[PlannedTx],
    user: &dyn User,
) -> Result<Vec<SentTransaction>, OwnerError> {
    transactions.iter().map(|tx| send(rpc, book, signer, tx, user)).collect()
}
