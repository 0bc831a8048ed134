//! The pools that one swap goes through.

use std::fmt;

use alloy_primitives::{Address, U256};
use golem_core::Share;
use golem_core::format::setting;
use golem_evm::{AddressBook, ChainError, Fork, ReadBatch};

use crate::uniswap::pool::Pool;

/// One pool, or two of Uniswap V3 with a token between them. Fees are in millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// Whether its pool is of Uniswap V4.
    pub is_v4: bool,
    /// The fee of its first pool.
    pub fee: u32,
    /// The token that it passes through, and the fee of its second pool.
    pub hop: Option<(Address, u32)>,
}

impl Route {
    /// The pools' share of what is paid in.
    pub fn fee_share(&self) -> Share {
        let kept = |fee: u32| 1.0 - f64::from(fee) / 1e6;
        Share::nearest(1.0 - kept(self.fee) * self.hop.map_or(1.0, |(_, fee)| kept(fee)))
    }

    /// Reads in two requests what the exact quotes of all these routes are likely to need.
    pub(crate) fn read_ahead(
        routes: &[Self],
        book: &AddressBook,
        fork: &mut Fork,
        tokens: [Address; 2],
        paid: f64,
    ) -> Result<(), ChainError> {
        let (mut states, mut ticks) = (ReadBatch::default(), ReadBatch::default());
        let mut reads_of = |route: &Self| {
            Vec::from_iter(route.pools(tokens).map(|pool| (pool, pool.add_reads(book, &mut states))))
        };
        let reads = Vec::from_iter(routes.iter().map(&mut reads_of));
        let results = fork.read(book, states)?;
        for pools in reads {
            let mut paid = paid;
            for (pool, state) in
                pools.into_iter().map_while(|(pool, read)| Some((pool, read.read(&results)?)))
            {
                pool.add_likely_ticks(book, &mut ticks, state, paid);
                paid = pool.estimate(book, state, paid);
            }
        }
        fork.read(book, ticks).map(drop)
    }

    /// What the route yields at the fork's block, after fees, for `paid` of the first of `tokens`.
    pub(crate) fn quote(
        &self,
        book: &AddressBook,
        fork: &mut Fork,
        tokens: [Address; 2],
        paid: U256,
    ) -> Result<U256, ChainError> {
        self.pools(tokens).try_fold(paid, |paid, pool| pool.quote(book, fork, paid))
    }

    fn pools(&self, [from, to]: [Address; 2]) -> impl Iterator<Item = Pool> + use<> {
        let first =
            Pool { is_v4: self.is_v4, fee: self.fee, tokens: [from, self.hop.map_or(to, |(hop, _)| hop)] };
        [first].into_iter().chain(self.hop.map(|(hop, fee)| Pool { is_v4: false, fee, tokens: [hop, to] }))
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fee = |fee: u32| setting(f64::from(fee) / 1e6);
        write!(f, "Uniswap V{} at {}", 3 + u8::from(self.is_v4), fee(self.fee))?;
        self.hop.iter().try_for_each(|(hop, second)| write!(f, " and then {}, through {hop}", fee(*second)))
    }
}
