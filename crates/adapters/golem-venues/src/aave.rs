//! Aave V3, the lender. A Golem's loans are made by its Annex contract, so only rates are read here.

use alloy_primitives::{B256, U256};
use alloy_sol_types::SolEvent;

#[allow(unreachable_pub, reason = "the macro makes everything public")]
mod abi {
    alloy_sol_types::sol! {
        event ReserveDataUpdated(address indexed token, uint256 supplyRate, uint256 stableRate, uint256 borrowRate, uint256 supplyIndex, uint256 borrowIndex);
    }
}

/// A reserve's rates and indices after a change. Each pair is for lending and then for borrowing, scaled by 1e27.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateUpdate {
    /// The yearly rates.
    pub rates: [U256; 2],
    /// The cumulative interest: what one unit has grown to since the reserve opened.
    pub indices: [U256; 2],
}

impl RateUpdate {
    /// Its first topic. The second is the token.
    pub const TOPIC: B256 = abi::ReserveDataUpdated::SIGNATURE_HASH;

    /// `None` for any other log.
    pub fn decode(topics: &[B256], data: &[u8]) -> Option<Self> {
        let update = abi::ReserveDataUpdated::decode_raw_log(topics, data).ok()?;
        Some(Self {
            rates: [update.supplyRate, update.borrowRate],
            indices: [update.supplyIndex, update.borrowIndex],
        })
    }
}
