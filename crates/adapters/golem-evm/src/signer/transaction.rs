//! Signs a simulated call as an EIP-1559 transaction.

use alloy_consensus::{SignableTransaction, TxEip1559, TxEnvelope};
use alloy_eips::eip2718::Encodable2718;
use alloy_primitives::{Address, B256, Bytes, TxKind, U256};
use serde::{Deserialize, Serialize};

use crate::error::ChainError;
use crate::signer::local::LocalKey;
use crate::signer::privy::Privy;
use crate::signer::privy_wallet::PrivyWallet;
use crate::simulated::Simulated;

/// Base's usual tip, in wei.
const MIN_TIP: u128 = 1_000_000;

/// What a transaction offers for each unit of gas, in wei.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fees {
    /// The maximum fee: base fee and tip together.
    pub most: u128,
    /// The priority fee.
    pub tip: u128,
}

impl Fees {
    /// Fees that are enough even if this base fee doubles.
    pub fn at(base_fee: u128) -> Self {
        let tip = (base_fee / 10).max(MIN_TIP);
        Self { most: 2 * base_fee + tip, tip }
    }

    /// Fees that replace a pending transaction: these, or 25% above `earlier` where that is higher. Nodes need 10%
    /// more.
    pub fn outbidding(self, earlier: Self) -> Self {
        let raise = |own: u128, earlier: u128| own.max(earlier + earlier.div_ceil(4));
        Self { most: raise(self.most, earlier.most), tip: raise(self.tip, earlier.tip) }
    }
}

/// A transaction that is ready to send.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedTx {
    /// Its hash.
    pub hash: B256,
    /// Its bytes.
    pub raw: Bytes,
}

impl SignedTx {
    pub(crate) fn new(envelope: impl Into<TxEnvelope>) -> Self {
        let envelope: TxEnvelope = envelope.into();
        Self { hash: *envelope.tx_hash(), raw: envelope.encoded_2718().into() }
    }
}

/// Whoever signs for an address.
pub enum Signer {
    /// A key in this process.
    Local(LocalKey),
    /// A wallet that Privy keeps.
    Privy(Box<(Privy, PrivyWallet)>),
}

impl Signer {
    /// The address that it signs for.
    pub fn address(&self) -> Address {
        match self {
            Self::Local(key) => key.address(),
            Self::Privy(remote) => remote.1.address(),
        }
    }

    /// Signs exactly what was simulated. It sends nothing.
    pub fn sign(&self, simulated: Simulated, nonce: u64, fees: Fees) -> Result<SignedTx, ChainError> {
        let transaction = TxEip1559 {
            chain_id: simulated.chain_id,
            nonce,
            gas_limit: simulated.gas_limit(),
            max_fee_per_gas: fees.most,
            max_priority_fee_per_gas: fees.tip,
            to: TxKind::Call(simulated.call.to),
            value: U256::from(simulated.call.value),
            input: simulated.call.data,
            ..TxEip1559::default()
        };
        let signature = match self {
            Self::Local(key) => key.sign(&transaction.signature_hash()),
            Self::Privy(remote) => remote.0.sign(&remote.1, &transaction)?,
        };
        Ok(SignedTx::new(transaction.into_signed(signature)))
    }
}
