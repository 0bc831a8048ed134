//! Chainlink's price feeds.

use alloy_primitives::Address;
use golem_core::{Price, Span, Timestamp};
use golem_evm::{ReadBatch, ReadHandle, ReadResults, to_timestamp};

use crate::extra_token::ExtraToken;

#[allow(unreachable_pub, reason = "the macro makes everything public")]
pub(crate) mod abi {
    alloy_sol_types::sol! {
        interface Feed {
            function decimals() returns (uint8);
            function latestRoundData() returns (uint80 round, int256 answer, uint256 startedAt, uint256 updatedAt, uint80 answeredIn);
        }
    }
}

/// A feed's answer.
#[derive(Clone, Copy, Debug)]
pub struct OraclePrice {
    /// The price.
    pub price: Price,
    /// When it was set.
    pub time: Timestamp,
}

impl OraclePrice {
    /// The age at which a stablecoin's feed is stale. These feeds are updated once a day.
    pub const STABLECOIN_MAX_AGE: Span = Span::from_seconds(26 * 3_600);

    /// The age at which the feed of one of a strategy's other tokens is stale, given that for a volatile token.
    pub fn max_age(other: ExtraToken, volatile_max_age: Span) -> Span {
        if other.token.symbol().ends_with("BTC") { volatile_max_age } else { Self::STABLECOIN_MAX_AGE }
    }
}

/// The reads in a batch that give one feed's price.
pub(crate) struct FeedRead {
    round: ReadHandle<abi::Feed::latestRoundDataCall>,
    decimals: ReadHandle<abi::Feed::decimalsCall>,
}

impl FeedRead {
    pub(crate) fn add(batch: &mut ReadBatch, feed: Address) -> Self {
        Self {
            round: batch.add(feed, abi::Feed::latestRoundDataCall {}),
            decimals: batch.add(feed, abi::Feed::decimalsCall {}),
        }
    }

    /// `None` if the feed did not answer, or its answer is not a price.
    pub(crate) fn price(&self, results: &ReadResults) -> Option<OraclePrice> {
        let round = results.get(&self.round)?;
        let decimals = results.get(&self.decimals)?;
        let price = format!("{}e-{decimals}", round.answer).parse().ok()?;
        Some(OraclePrice { price, time: to_timestamp(round.updatedAt) })
    }
}
