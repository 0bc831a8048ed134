//! The heads of a Golem's audit log, on chain.

use alloy_primitives::{Address, B128, B256, U256};
use golem_core::Timestamp;

use crate::abi::Anchors;
use crate::snapshot::moment;
use crate::{Account, BlockHeader, Call, ChainError, Rpc};

const PAGE: usize = 500;

/// A key's word on what its log held.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    /// Which log.
    pub log: [u8; 16],
    /// How many entries it had.
    pub length: u64,
    /// The hash that they chain to.
    pub head: B256,
    /// When it was put on chain.
    pub time: Timestamp,
}

impl Anchor {
    /// Every anchor that a key has left in a contract, oldest first.
    pub fn all(
        rpc: &Rpc,
        contract: Address,
        key: Address,
        block: &BlockHeader,
    ) -> Result<Vec<Self>, ChainError> {
        let mut all = Vec::new();
        loop {
            let page = rpc.call(
                contract,
                &Anchors::anchorsOfCall { key, skip: U256::from(all.len()), most: U256::from(PAGE) },
                block,
            )?;
            all.extend(page.iter().map(|found| Self {
                log: found.log.0,
                length: found.length,
                head: found.head,
                time: moment(U256::from(found.time)),
            }));
            if page.len() < PAGE {
                return Ok(all);
            }
        }
    }
}

impl Account {
    /// Keeps its anchors in this contract, and not in the one that this release would deploy.
    pub fn anchored_in(self, anchors: Address) -> Self {
        Self { anchors, ..self }
    }

    /// Puts the head of a log on chain.
    pub fn anchor(&self, log: [u8; 16], length: u64, head: B256) -> Call {
        Call::new(self.anchors, &Anchors::anchorCall { log: B128::from(log), length, head })
    }
}
