//! Reads of transactions that have been mined.

use alloy_primitives::{Address, B256, Bytes, U64};
use serde::Deserialize;
use serde_json::json;

use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::failure::EndpointError;

/// A transaction, as its sender signed it.
#[derive(Clone, Debug, Deserialize)]
pub struct SentTx {
    /// Its hash.
    pub hash: B256,
    /// Who sent it.
    pub from: Address,
    /// Whom it calls, unless it makes a contract.
    pub to: Option<Address>,
    /// Its calldata.
    pub input: Bytes,
    /// The OP Stack's deposits can have none.
    #[serde(default)]
    nonce: U64,
    #[serde(default, rename = "blockNumber")]
    block_number: Option<U64>,
}

impl SentTx {
    /// How many transactions its sender had sent before it.
    pub fn nonce(&self) -> u64 {
        self.nonce.to()
    }

    /// The height of its block, once it is mined.
    pub fn block_number(&self) -> Option<u64> {
        self.block_number.map(|number| number.to())
    }
}

impl Rpc {
    /// The transaction with this hash.
    pub fn transaction(&self, hash: B256) -> Result<SentTx, ChainError> {
        self.first(|endpoint| {
            let found: Option<SentTx> = endpoint.ask("eth_getTransactionByHash", &json!([hash]))?;
            found.ok_or_else(|| EndpointError::Refused(format!("it does not have the transaction {hash}")))
        })
    }

    /// The transactions that an account sent in the block at this height.
    pub fn sent_in(&self, number: u64, sender: Address) -> Result<Vec<SentTx>, ChainError> {
        #[derive(Deserialize)]
        struct FullBlock {
            transactions: Vec<SentTx>,
        }
        let block = self.first(|endpoint| {
            let block: Option<FullBlock> =
                endpoint.ask("eth_getBlockByNumber", &json!([U64::from(number), true]))?;
            block.ok_or_else(|| EndpointError::Refused(format!("it does not have block {number}")))
        })?;
        Ok(block.transactions.into_iter().filter(|sent| sent.from == sender).collect())
    }
}
