//! The pool's price, the oracles and the cost of gas, read in one call at one block.

use alloy_primitives::{Address, U256};
use golem_core::{Price, Span, Timestamp};
use golem_evm::abi::getL1FeeUpperBoundCall;
use golem_evm::{AddressBook, BlockHeader, ChainError, ReadBatch, Rpc, to_timestamp};

use crate::chainlink::abi::Feed;
use crate::chainlink::{FeedRead, OraclePrice};
use crate::extra_token::ExtraToken;
use crate::venue::Venue;

/// The size in bytes of the largest transaction that a Golem sends, a move through PolicyCage.
const LARGEST_TRANSACTION: u64 = 4_700;

/// The market at one block. A feed that did not answer is `None`.
#[derive(Clone, Debug)]
pub struct MarketSnapshot {
    /// The block.
    pub block: BlockHeader,
    /// The pool's price.
    pub pool: Price,
    /// ETH in USDC, by the two feeds, as PolicyCage has it. Its time is that of ETH's feed.
    pub oracle: Option<OraclePrice>,
    /// USDC in dollars.
    pub dollar: Option<OraclePrice>,
    /// When the sequencer last came up, or `None` if it is down or its feed did not answer. It is 1970 on a chain with
    /// no such feed.
    pub sequencer_up: Option<Timestamp>,
    /// The most that Base would charge, in wei, for posting one transaction to Ethereum.
    pub l1_fee: u128,
    /// Each listed token's feed, in dollars.
    listed: Vec<(Address, OraclePrice)>,
}

impl Venue {
    /// Reads the market.
    pub fn snapshot(&self, rpc: &Rpc, block: &BlockHeader) -> Result<MarketSnapshot, ChainError> {
        let book = &self.book;
        let mut batch = ReadBatch::default();
        let pool = self.main_pool().add_reads(book, &mut batch);
        let eth = FeedRead::add(&mut batch, book.eth_feed);
        let usdc = FeedRead::add(&mut batch, book.usdc_feed);
        let listed = book.listed.iter().map(|listing| listing.feed).filter(|feed| !feed.is_zero());
        let listed = Vec::from_iter(listed.map(|feed| (feed, FeedRead::add(&mut batch, feed))));
        let sequencer = batch.add(book.sequencer_feed, Feed::latestRoundDataCall {});
        let l1_fee =
            batch.add(book.gas_oracle, getL1FeeUpperBoundCall { size: U256::from(LARGEST_TRANSACTION) });
        let results = batch.run(book, rpc, block)?;

        // The sequencer's feed answers zero while it is up.
        let up = results.get(&sequencer).filter(|round| round.answer.is_zero() && !round.startedAt.is_zero());
        let pool = pool.read(&results).and_then(|state| self.price(state.sqrt_price));
        let dollar = usdc.price(&results);
        Ok(MarketSnapshot {
            block: block.clone(),
            pool: pool.ok_or_else(|| {
                ChainError::Unanswered(format!("there is no {} with a price", self.describe()))
            })?,
            oracle: eth.price(&results).and_then(|eth| in_usdc(eth, fresh(dollar, block.time))),
            dollar,
            listed: listed
                .into_iter()
                .filter_map(|(feed, read)| Some((feed, read.price(&results)?)))
                .collect(),
            sequencer_up: match book.sequencer_feed.is_zero() {
                true => Some(Timestamp::from_unix(0)),
                false => up.map(|round| to_timestamp(round.startedAt)),
            },
            l1_fee: match book.gas_oracle.is_zero() {
                true => 0,
                false => results.need(&l1_fee, "the L1 fee")?.saturating_to::<u64>().into(),
            },
        })
    }
}

impl MarketSnapshot {
    /// The oracle's price of one of a strategy's other tokens in USDC, if its feed is fresh. A refuge is held in
    /// case USDC loses its peg, so it also needs USDC's feed to be fresh.
    pub fn price_of(
        &self,
        book: &AddressBook,
        other: ExtraToken,
        oracle_age: Span,
        now: Timestamp,
    ) -> Option<OraclePrice> {
        let feed = book.listing(other.token.symbol())?.feed;
        let (_, own) = self.listed.iter().find(|(listed, own)| {
            *listed == feed && now - own.time <= OraclePrice::max_age(other, oracle_age)
        })?;
        let dollar = self.fresh_dollar(now);
        let price = in_usdc(*own, dollar)?;
        if other.is_refuge { Some(OraclePrice { time: dollar?.time, ..price }) } else { Some(price) }
    }

    /// USDC in dollars, unless its feed is stale.
    pub fn fresh_dollar(&self, now: Timestamp) -> Option<OraclePrice> {
        fresh(self.dollar, now)
    }
}

fn fresh(dollar: Option<OraclePrice>, now: Timestamp) -> Option<OraclePrice> {
    dollar.filter(|dollar| now - dollar.time <= OraclePrice::STABLECOIN_MAX_AGE)
}

/// With no price of its own USDC counts as a dollar, so that its feed can never block an exit.
fn in_usdc(in_dollars: OraclePrice, dollar: Option<OraclePrice>) -> Option<OraclePrice> {
    let Some(dollar) = dollar else { return Some(in_dollars) };
    let price = Price::nearest(in_dollars.price.to_f64() / dollar.price.to_f64(), 12).ok()?;
    Some(OraclePrice { price, ..in_dollars })
}
