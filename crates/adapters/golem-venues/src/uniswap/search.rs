//! Estimates every route from one read, so that only the best few need an exact quote.

use alloy_primitives::Address;
use golem_evm::{AddressBook, ChainError, Fork, ReadBatch};

use crate::uniswap::pool::{Pool, PoolRead};
use crate::uniswap::route::Route;

/// The fee tiers, in millionths.
const TIERS: [u32; 4] = [100, 500, 3_000, 10_000];

/// Which routes a swap may take.
#[derive(Clone, Debug)]
pub struct RouteLimits {
    /// Whether it may use a V4 pool.
    pub allows_v4: bool,
    /// The tokens that it may pass through.
    pub hops: Vec<Address>,
}

/// Roughly what each allowed route would yield for `paid`.
pub(crate) fn estimate_routes(
    book: &AddressBook,
    fork: &mut Fork,
    [from, to]: [Address; 2],
    limits: &RouteLimits,
    paid: f64,
) -> Result<Vec<(Route, f64)>, ChainError> {
    let mut batch = ReadBatch::default();
    let mut tiers = |is_v4, tokens| {
        TIERS.map(|fee| Pool { is_v4, fee, tokens }).map(|pool| (pool, pool.add_reads(book, &mut batch)))
    };
    let versions =
        [false].into_iter().chain((limits.allows_v4 && !book.pool_manager.is_zero()).then_some(true));
    let direct = Vec::from_iter(versions.flat_map(|is_v4| tiers(is_v4, [from, to])));
    let hops = limits.hops.iter().filter(|hop| ![from, to].contains(hop));
    let paths = Vec::from_iter(hops.map(|&hop| (hop, tiers(false, [from, hop]), tiers(false, [hop, to]))));
    let results = fork.read(book, batch)?;
    let guess = |(pool, read): &(Pool, PoolRead), paid| {
        Some((*pool, pool.estimate(book, read.read(&results)?, paid))).filter(|(_, yielded)| *yielded > 0.0)
    };
    let best = |pools: &[_], paid| {
        pools.iter().filter_map(|pool| guess(pool, paid)).max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let direct = direct
        .iter()
        .filter_map(|pool| guess(pool, paid))
        .map(|(pool, yielded)| (Route { is_v4: pool.is_v4, fee: pool.fee, hop: None }, yielded));
    let through = paths.iter().filter_map(|(hop, firsts, seconds)| {
        let (first, between) = best(firsts, paid)?;
        let (second, yielded) = best(seconds, between)?;
        Some((Route { is_v4: false, fee: first.fee, hop: Some((*hop, second.fee)) }, yielded))
    });
    Ok(direct.chain(through).collect())
}
