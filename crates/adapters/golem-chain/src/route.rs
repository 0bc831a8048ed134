//! Finds the pools that pay the most for a swap.

use std::fmt;

use alloy_primitives::Address;
use golem_core::format::setting;
use golem_core::{Amount, Share, Token};

use crate::multicall::Questions;
use crate::pool::Pool;
use crate::venue::{amount, units};
use crate::{Account, ChainError, Fork, Venue};

const TIERS: [u32; 4] = [100, 500, 3_000, 10_000];
/// How many routes are quoted to the unit besides the main pool. Each costs a few round trips.
const FINALISTS: usize = 2;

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

impl Venue {
    /// The main pool alone.
    pub fn direct(&self) -> Route {
        Route { is_v4: self.is_v4, fee: self.fee, hop: None }
    }

    /// What paying one of its tokens into the main pool would yield at the fork's block, after the fee.
    pub fn quote(&self, fork: &mut Fork, pay: Amount) -> Result<Amount, ChainError> {
        self.quote_by(fork, self.direct(), pay, self.other(pay.token()))
    }

    fn quote_by(
        &self,
        fork: &mut Fork,
        route: Route,
        pay: Amount,
        bought: Token,
    ) -> Result<Amount, ChainError> {
        let mut pools = route.pools([pay.token(), bought].map(|token| self.address(token)));
        pools
            .try_fold(units(pay), |paid, pool| pool.quote(&self.book, fork, paid))
            .map(|units| amount(units, bought))
    }

    /// The route that yields the most, and what it yields. A second pool costs gas, so it must yield more by `toll`,
    /// as a share.
    pub fn best_route(
        &self,
        fork: &mut Fork,
        pay: Amount,
        bought: Token,
        toll: f64,
    ) -> Result<(Route, Amount), ChainError> {
        self.search(fork, (pay, bought), (true, &self.book.hops()), toll)
    }

    fn search(
        &self,
        fork: &mut Fork,
        (pay, bought): (Amount, Token),
        (has_v4, hops): (bool, &[Address]),
        toll: f64,
    ) -> Result<(Route, Amount), ChainError> {
        let ends = [pay.token(), bought].map(|token| self.address(token));
        let is_main = [pay.token(), bought].contains(&self.base) && (has_v4 || !self.is_v4);
        let score =
            |route: &Route, yielded: f64| yielded * if route.hop.is_some() { 1.0 - toll } else { 1.0 };
        let mut routes = Vec::from_iter(is_main.then(|| self.direct()));
        if self.routes || !is_main {
            let mut guesses = match self.estimates(fork, ends, (has_v4, hops), pay.units() as f64) {
                Err(_) if is_main => Vec::new(),
                guesses => guesses?,
            };
            guesses.retain(|(route, _)| !routes.contains(route));
            guesses.sort_by(|a, b| score(&b.0, b.1).total_cmp(&score(&a.0, a.1)));
            routes.extend(guesses.into_iter().take(FINALISTS).map(|(route, _)| route));
        }
        let mut best = Err(ChainError::Reverts(golem_core::Untrusted::new("no pool can take the order")));
        for (place, route) in routes.into_iter().enumerate() {
            let quote = self.quote_by(fork, route, pay, bought).map(|yielded| (route, yielded));
            let worth = |(route, yielded): &(Route, Amount)| score(route, yielded.to_f64());
            if place == 0 || quote.as_ref().ok().map(worth) > best.as_ref().ok().map(worth) {
                best = quote;
            }
        }
        best
    }

    /// A guess at what every route would yield, from one read.
    fn estimates(
        &self,
        fork: &Fork,
        [from, to]: [Address; 2],
        (has_v4, hops): (bool, &[Address]),
        paid: f64,
    ) -> Result<Vec<(Route, f64)>, ChainError> {
        let (book, mut questions) = (&self.book, Questions::default());
        let mut tiers = |is_v4, tokens| {
            TIERS.map(|fee| Pool { is_v4, fee, tokens }).map(|pool| (pool, pool.ask(book, &mut questions)))
        };
        let versions = [false].into_iter().chain((has_v4 && !book.pool_manager.is_zero()).then_some(true));
        let direct = Vec::from_iter(versions.flat_map(|is_v4| tiers(is_v4, [from, to])));
        let hops = hops.iter().filter(|hop| ![from, to].contains(hop));
        let paths =
            Vec::from_iter(hops.map(|&hop| (hop, tiers(false, [from, hop]), tiers(false, [hop, to]))));
        let (rpc, block) = fork.pinned();
        let answers = questions.ask(self, rpc, block)?;
        let guess = |(pool, asked): &(Pool, crate::pool::Asked), paid| {
            Some((*pool, pool.estimate(book, asked.read(&answers)?, paid)))
                .filter(|(_, yielded)| *yielded > 0.0)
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
}

impl Account {
    /// As [`Venue::best_route`], among the routes that its grant allows. A float trades only in Uniswap V3.
    pub fn best_route(
        &self,
        fork: &mut Fork,
        pay: Amount,
        bought: Token,
        toll: f64,
    ) -> Result<(Route, Amount), ChainError> {
        let reach = match self.grant.terms() {
            Some(terms) => (!terms.market.routerV4.is_zero(), terms.market.hops.clone()),
            None => (false, self.venue.book.hops()),
        };
        self.venue.search(fork, (pay, bought), (reach.0, &reach.1), toll)
    }
}
