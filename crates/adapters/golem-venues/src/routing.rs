//! Quotes a swap, and picks the route that pays the most.

use golem_core::{Amount, Token, Untrusted};
use golem_evm::{ChainError, Fork, to_amount, to_units};

use crate::uniswap::hop_tokens;
use crate::uniswap::route::Route;
use crate::uniswap::search::{RouteLimits, estimate_routes};
use crate::venue::Venue;

/// How many routes besides the main pool get an exact quote.
const FINALISTS: usize = 2;

impl Venue {
    /// What paying one of its tokens into the main pool would yield at the fork's block, after the fee.
    pub fn quote(&self, fork: &mut Fork, pay: Amount) -> Result<Amount, ChainError> {
        let bought = self.other(pay.token());
        let tokens = [pay.token(), bought].map(|token| self.address(token));
        Route::read_ahead(&[self.direct()], &self.book, fork, tokens, pay.units() as f64)?;
        self.quote_by(fork, self.direct(), pay, bought)
    }

    fn quote_by(
        &self,
        fork: &mut Fork,
        route: Route,
        pay: Amount,
        bought: Token,
    ) -> Result<Amount, ChainError> {
        let tokens = [self.address(pay.token()), self.address(bought)];
        Ok(to_amount(route.quote(&self.book, fork, tokens, to_units(pay))?, bought))
    }

    /// The route that yields the most, and what it yields. `hop_gas_cost` is the gas for a second pool as a share of
    /// the swap: a route through two pools must yield that much more.
    pub fn best_route(
        &self,
        fork: &mut Fork,
        pay: Amount,
        bought: Token,
        hop_gas_cost: f64,
    ) -> Result<(Route, Amount), ChainError> {
        let limits = RouteLimits { allows_v4: true, hops: hop_tokens(&self.book) };
        self.best_route_within(&limits, fork, pay, bought, hop_gas_cost)
    }

    /// As [`Self::best_route`], among the routes that `limits` allows.
    pub fn best_route_within(
        &self,
        limits: &RouteLimits,
        fork: &mut Fork,
        pay: Amount,
        bought: Token,
        hop_gas_cost: f64,
    ) -> Result<(Route, Amount), ChainError> {
        let ends = [pay.token(), bought].map(|token| self.address(token));
        let can_use_main_pool =
            [pay.token(), bought].contains(&self.base) && (limits.allows_v4 || !self.is_v4);
        let score = |route: &Route, yielded: f64| {
            yielded * if route.hop.is_some() { 1.0 - hop_gas_cost } else { 1.0 }
        };
        let mut routes = Vec::from_iter(can_use_main_pool.then(|| self.direct()));
        if self.routes || !can_use_main_pool {
            let mut guesses = match estimate_routes(&self.book, fork, ends, limits, pay.units() as f64) {
                Err(_) if can_use_main_pool => Vec::new(),
                guesses => guesses?,
            };
            guesses.retain(|(route, _)| !routes.contains(route));
            guesses.sort_by(|a, b| score(&b.0, b.1).total_cmp(&score(&a.0, a.1)));
            routes.extend(guesses.into_iter().take(FINALISTS).map(|(route, _)| route));
        }
        Route::read_ahead(&routes, &self.book, fork, ends, pay.units() as f64)?;
        let mut best = Err(ChainError::Reverts(Untrusted::new("no pool can take the order")));
        for (place, route) in routes.into_iter().enumerate() {
            let quote = self.quote_by(fork, route, pay, bought).map(|yielded| (route, yielded));
            let worth = |(route, yielded): &(Route, Amount)| score(route, yielded.to_f64());
            if place == 0 || quote.as_ref().ok().map(worth) > best.as_ref().ok().map(worth) {
                best = quote;
            }
        }
        best
    }
}
