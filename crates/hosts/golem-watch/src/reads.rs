//! Reading many pools in one request.

use alloy_sol_types::SolCall;
use golem_core::Untrusted;
use golem_evm::{Address, AddressBook, BlockHeader, Bytes, ChainError, Rpc};
use golem_venues::uniswap::pool_address;

use crate::pool::{Pair, ratio};

/// How many pools one request reads.
pub(crate) const PAGE: usize = 100;

#[allow(unreachable_pub, reason = "the macro makes everything public")]
mod abi {
    alloy_sol_types::sol! {
        function token0() returns (address);
        function token1() returns (address);
        function fee() returns (uint32);
        function slot0() returns (uint256);
        function liquidity() returns (uint128);
        function symbol() returns (string);
        function decimals() returns (uint8);
    }
}

pub(crate) struct Reads<'a> {
    pub(crate) rpc: &'a Rpc,
    pub(crate) book: &'a AddressBook,
    pub(crate) block: &'a BlockHeader,
}

fn answer<C: SolCall>(bytes: &Option<Bytes>) -> Option<C::Return> {
    C::abi_decode_returns(bytes.as_ref()?).ok()
}

impl Reads<'_> {
    fn ask<const N: usize>(
        &self,
        contracts: &[Address],
        calls: [[u8; 4]; N],
    ) -> Result<Vec<[Option<Bytes>; N]>, ChainError> {
        let all = Vec::from_iter(
            contracts.iter().flat_map(|&contract| calls.map(|call| (contract, Bytes::from(call)))),
        );
        let answers =
            if all.is_empty() { Vec::new() } else { self.rpc.read_many(self.book, &all, self.block)? };
        Ok(answers.as_chunks().0.to_vec())
    }

    /// Each pool's ratio of smallest units and its liquidity, if it has a price.
    pub(crate) fn depths(&self, pools: &[Address]) -> Result<Vec<Option<(f64, f64)>>, ChainError> {
        let depth = |[slot, liquidity]: &[Option<Bytes>; 2]| {
            Some((ratio(answer::<abi::slot0Call>(slot)?), answer::<abi::liquidityCall>(liquidity)? as f64))
                .filter(|depth| depth.0 > 0.0)
        };
        Ok(self
            .ask(pools, [abi::slot0Call::SELECTOR, abi::liquidityCall::SELECTOR])?
            .iter()
            .map(depth)
            .collect())
    }

    /// `None` for a contract that is not where the factory would have put a pool of its tokens.
    pub(crate) fn pairs(&self, pools: &[Address]) -> Result<Vec<Option<Pair>>, ChainError> {
        let claims =
            self.ask(pools, [abi::token0Call::SELECTOR, abi::token1Call::SELECTOR, abi::feeCall::SELECTOR])?;
        let proven = |(pool, [first, second, fee]): (&Address, &[Option<Bytes>; 3])| {
            let (tokens, fee) = (
                [answer::<abi::token0Call>(first)?, answer::<abi::token1Call>(second)?],
                answer::<abi::feeCall>(fee)?,
            );
            (pool_address(self.book, tokens, fee) == *pool).then_some((tokens, fee))
        };
        let claims = Vec::from_iter(pools.iter().zip(&claims).map(proven));
        let tokens = Vec::from_iter(claims.iter().flatten().flat_map(|(tokens, _)| *tokens));
        // A token can burn all of a request's gas, which must not hide the pools that are asked about with it.
        let names =
            self.ask(&tokens, [abi::symbolCall::SELECTOR, abi::decimalsCall::SELECTOR]).or_else(|error| {
                match error {
                    ChainError::Refused(_) => Ok(Vec::new()),
                    error => Err(error),
                }
            })?;
        let (listed, mut names) = (self.book.tokens(), names.into_iter());
        let mut pair = |(tokens, fee): ([Address; 2], u32)| {
            let names = tokens.map(|_| names.next().unwrap_or_default());
            Pair {
                symbols: names.each_ref().map(|[symbol, _]| {
                    Untrusted::cut(&answer::<abi::symbolCall>(symbol).unwrap_or("?".into()), 12)
                }),
                decimals: names
                    .each_ref()
                    .map(|[_, decimals]| answer::<abi::decimalsCall>(decimals).unwrap_or(18).min(36)),
                fee,
                is_listed: tokens.iter().all(|token| listed.iter().any(|(_, known)| known.token == *token)),
                is_turned: self.book.is_quote_first(tokens),
            }
        };
        Ok(claims.into_iter().map(|claim| claim.map(&mut pair)).collect())
    }
}
