//! The ways to learn what moved an account's USDC, on endpoints that may each lack some of them.

use std::ops::RangeInclusive;
use std::time::Duration;

use golem_evm::{Address, B256, BlockHeader, ChainError, EventLog, Rpc, TxReceipt, Usdc, UsdcTransfer};
use serde_json::json;

/// A search of the logs goes this many blocks at a time, and gives up once it is on course to take longer than this.
const LOG_SLICE: u64 = 1_900;
const LOG_PATIENCE: Duration = Duration::from_secs(600);
/// The same for reading every block, which takes far more calls.
const BLOCKS_PATIENCE: Duration = Duration::from_secs(120);
/// A search's pace is judged only after this long.
const TRIAL: Duration = Duration::from_secs(5);

/// One account's USDC on a chain. Any read may fail, and one of an old block often does.
pub trait UsdcHistory {
    /// Its balance at the end of a block.
    fn balance_at(&self, block: u64) -> Result<u64, ChainError>;
    /// Whether a payer's nonce had been used or cancelled by the end of a block.
    fn is_spent_at(&self, payer: Address, nonce: B256, block: u64) -> Result<bool, ChainError>;
    /// Its transfers in a transaction. There are none if that has not been mined.
    fn in_transaction(&self, hash: B256) -> Result<Vec<UsdcTransfer>, ChainError>;
    /// Its transfers in one block.
    fn in_block(&self, block: u64) -> Result<Vec<UsdcTransfer>, ChainError>;
    /// The same, for the block in which a nonce was spent. It fails unless the block's events show that, so that a node
    /// which lags cannot make a payment look cancelled.
    fn in_block_that_spent(
        &self,
        payer: Address,
        nonce: B256,
        block: u64,
    ) -> Result<Vec<UsdcTransfer>, ChainError>;
    /// Its transfers in many blocks, which takes an endpoint that searches logs.
    fn in_logs(&self, blocks: RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError>;
    /// The same by reading each block. It fails if there are too many.
    fn in_each_block(&self, blocks: RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError>;
}

/// The history that endpoints give, up to one block.
pub struct RpcHistory<'a> {
    /// The endpoints.
    pub rpc: &'a Rpc,
    /// The token.
    pub usdc: Usdc,
    /// Whose history it is.
    pub account: Address,
    /// The last block that is asked about.
    pub last: &'a BlockHeader,
}

impl RpcHistory<'_> {
    fn header(&self, block: u64) -> Result<BlockHeader, ChainError> {
        if block == self.last.number { Ok(self.last.clone()) } else { self.rpc.block(block) }
    }

    /// At least the token's events in a block, by the first of three methods that the endpoint has.
    fn events(&self, block: u64) -> Result<Vec<EventLog>, ChainError> {
        let (header, number) = (self.header(block)?, format!("{block:#x}"));
        let receipts = self.rpc.request::<Option<Vec<TxReceipt>>>("eth_getBlockReceipts", json!([number]));
        if let Some(all) = receipts.ok().flatten().filter(|all| all.len() == header.transactions.len()) {
            return Ok(all.into_iter().flat_map(|receipt| receipt.logs).collect());
        }
        let logs = self.rpc.logs(json!({ "address": self.usdc.address }), block..=block, LOG_PATIENCE);
        // A node's logs can lag its blocks, so an empty answer is taken only if there is no other.
        if logs.as_ref().is_ok_and(|logs| !logs.is_empty()) {
            return logs;
        }
        let one = |hash: &B256| {
            let missing = || ChainError::Unanswered(format!("no endpoint has the receipt of {hash}"));
            Ok(self.rpc.receipt(*hash)?.ok_or_else(missing)?.logs)
        };
        let each: Result<Vec<_>, ChainError> = header.transactions.iter().map(one).collect();
        each.map(|logs| logs.concat()).or(logs)
    }

    /// Reads blocks `width` at a time, and gives up once that is on course to take longer than `patience`.
    fn search(
        &self,
        blocks: RangeInclusive<u64>,
        width: u64,
        patience: Duration,
        read: impl Fn(RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError>,
    ) -> Result<Vec<UsdcTransfer>, ChainError> {
        let (start, mut found) = (self.rpc.clock().elapsed(), Vec::new());
        for first in blocks.clone().step_by(width as usize) {
            let spent = self.rpc.clock().elapsed().saturating_sub(start);
            let share_done = (first - blocks.start()) as f64 / (blocks.end() + 1 - blocks.start()) as f64;
            if spent > TRIAL && spent > patience.mul_f64(share_done) {
                return Err(ChainError::Unanswered("a search of those blocks would take too long".into()));
            }
            found.extend(read(first..=(first + width - 1).min(*blocks.end()))?);
        }
        Ok(found)
    }
}

impl UsdcHistory for RpcHistory<'_> {
    fn balance_at(&self, block: u64) -> Result<u64, ChainError> {
        self.usdc.balance(self.rpc, self.account, &self.header(block)?)
    }

    fn is_spent_at(&self, payer: Address, nonce: B256, block: u64) -> Result<bool, ChainError> {
        self.usdc.is_nonce_spent(self.rpc, payer, nonce, &self.header(block)?)
    }

    fn in_transaction(&self, hash: B256) -> Result<Vec<UsdcTransfer>, ChainError> {
        let logs = self.rpc.receipt(hash)?.map(|receipt| receipt.logs).unwrap_or_default();
        Ok(self.usdc.transfers_among(&logs, self.account))
    }

    fn in_block(&self, block: u64) -> Result<Vec<UsdcTransfer>, ChainError> {
        Ok(self.usdc.transfers_among(&self.events(block)?, self.account))
    }

    fn in_block_that_spent(
        &self,
        payer: Address,
        nonce: B256,
        block: u64,
    ) -> Result<Vec<UsdcTransfer>, ChainError> {
        // `AuthorizationUsed` and `AuthorizationCanceled` both index these two.
        let topics = [payer.into_word(), nonce];
        let events = self.events(block)?;
        if events.iter().any(|log| log.address == self.usdc.address && log.topics.ends_with(&topics)) {
            Ok(self.usdc.transfers_among(&events, self.account))
        } else {
            Err(ChainError::Unanswered(format!("no endpoint has all the events of block {block}")))
        }
    }

    fn in_logs(&self, blocks: RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError> {
        self.search(blocks, LOG_SLICE, LOG_PATIENCE, |slice| {
            self.usdc.transfers(self.rpc, self.account, slice)
        })
    }

    fn in_each_block(&self, blocks: RangeInclusive<u64>) -> Result<Vec<UsdcTransfer>, ChainError> {
        self.search(blocks, 1, BLOCKS_PATIENCE, |one| self.in_block(*one.start()))
    }
}
