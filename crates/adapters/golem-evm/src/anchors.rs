//! Anchors: the head hash of a Golem's audit log, published on chain so that the log cannot be rewritten.

use alloy_primitives::{Address, B256, U256};
use golem_core::Timestamp;

use crate::abi::Anchors;
use crate::book::AddressBook;
use crate::create2::Create2Contract;
use crate::error::ChainError;
use crate::rpc::client::Rpc;
use crate::rpc::types::BlockHeader;
use crate::units::to_timestamp;

const PAGE: usize = 500;

/// The state of an audit log at one moment, as its Golem's key published it.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    /// The log's id.
    pub log: [u8; 16],
    /// How many entries it had.
    pub length: u64,
    /// The hash of its last entry, which covers all before it.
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
                time: to_timestamp(U256::from(found.time)),
            }));
            if page.len() < PAGE {
                return Ok(all);
            }
        }
    }
}

impl AddressBook {
    /// The contract that keeps anchors. It has the same address on every chain.
    pub fn anchors_contract() -> Create2Contract {
        Create2Contract::new("Anchors", include_str!("../../../../contracts/artifacts/Anchors.hex"), &[])
    }

    /// The address of [`Self::anchors_contract`].
    pub fn anchors() -> Address {
        Self::anchors_contract().address()
    }
}
