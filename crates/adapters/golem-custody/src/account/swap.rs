//! Swaps, each of which needs the engine's permit.

use alloy_primitives::aliases::U24;
use alloy_primitives::{I256, U256};
use alloy_sol_types::SolValue;
use golem_core::{Amount, Timestamp, Token};
use golem_evm::abi::Erc20;
use golem_evm::{Call, ChainError, Fork, to_units};
use golem_portfolio::Side;
use golem_safety::Permit;
use golem_venues::uniswap::{ExactInput, Route, RouteLimits, hop_tokens};

use crate::abi;
use crate::abi::Warden;
use crate::account::holdings::Holdings;
use crate::account::wallet::Account;
use crate::contracts::warden;
use crate::grant::signed::SignedGrant;

/// PolicyCage's kinds of order for a swap.
const BUY: u8 = 0;
const SELL: u8 = 1;

impl Account {
    /// As [`golem_venues::Venue::best_route`], among the routes that its grant allows. A float trades only in
    /// Uniswap V3.
    pub fn best_route(
        &self,
        fork: &mut Fork,
        pay: Amount,
        bought: Token,
        hop_gas_cost: f64,
    ) -> Result<(Route, Amount), ChainError> {
        let limits = match self.grant.terms() {
            Some(terms) => {
                RouteLimits { allows_v4: !terms.market.routerV4.is_zero(), hops: terms.market.hops.clone() }
            }
            None => RouteLimits { allows_v4: false, hops: hop_tokens(&self.venue.book) },
        };
        self.venue.best_route_within(&limits, fork, pay, bought, hop_gas_cost)
    }

    /// Redeems a permit for a swap of `pay`, or of what it allows if that is less. Under PolicyCage it can follow only the
    /// swaps that `holdings` has seen. Without a permit there is none:
    ///
    /// ```compile_fail,E0308
    /// fn unchecked(account: golem_custody::Account, order: golem_defi::Order, holdings: golem_custody::Holdings) {
    ///     account.swap(order, &holdings, account.venue().direct(), holdings.tokens, Default::default());
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// If the permit is for a move.
    pub fn swap(
        &self,
        permit: Permit<golem_defi::Order>,
        holdings: &Holdings,
        route: Route,
        [pay, least]: [Amount; 2],
        deadline: Timestamp,
    ) -> Call {
        let wanted = *permit.redeem().swap().expect("the permit is for a swap");
        let swap = ExactInput {
            token_in: self.venue.address(wanted.pay.token()),
            token_out: self.venue.address(wanted.expected.token()),
            route,
            amount_in: to_units(pay.min(wanted.pay)),
            min_out: to_units(least).max(U256::ONE),
            deadline: U256::from(deadline.unix()),
        };
        // With this, PolicyCage refuses a sale if the owner takes any of the token out before it lands.
        let untraded = holdings.untraded.iter().find(|(token, _)| *token == wanted.pay.token());
        let turn = holdings.cage.map_or(U256::ZERO, |cage| cage.swaps);
        self.swap_call(&swap, wanted.side, turn, untraded.map(|&(_, seen)| seen))
    }

    pub(super) fn swap_call(
        &self,
        swap: &ExactInput,
        side: Side,
        turn: U256,
        untraded: Option<I256>,
    ) -> Call {
        let call = match self.grant.terms().filter(|_| swap.route.is_v4) {
            Some(terms) => Call::encoded(terms.market.routerV4, swap.v4_calldata()),
            None => Call::encoded(self.venue.book.router, swap.v3_calldata(self.wallet())),
        };
        let order = self.cage_order(swap, side, turn);
        let approval =
            Call::new(swap.token_in, &Erc20::approveCall { spender: call.to(), amount: swap.amount_in });
        let arguments = match untraded {
            Some(seen) => (order, seen).abi_encode(),
            None => order.abi_encode(),
        };
        self.through_cage(arguments, vec![approval, call.clone()]).unwrap_or(call)
    }

    /// Describes a swap to PolicyCage, which checks the calls against the description.
    fn cage_order(&self, swap: &ExactInput, side: Side, turn: U256) -> abi::Order {
        let (terms, route) = (self.grant.terms(), swap.route);
        let tokens = [swap.token_in, swap.token_out];
        let asset =
            terms.and_then(|terms| terms.others.iter().position(|other| tokens.contains(&other.token)));
        let hop = terms
            .zip(route.hop)
            .and_then(|(terms, (hop, _))| terms.market.hops.iter().position(|known| *known == hop));
        // Tokens are numbered from one. One that the terms do not name gets zero, and PolicyCage refuses the calls.
        let number = |index: Option<usize>| U256::from(index.map_or(0, |index| index + 1));
        abi::Order {
            kind: if side == Side::Sell { SELL } else { BUY },
            amountIn: swap.amount_in,
            minOut: swap.min_out,
            deadline: swap.deadline,
            turn,
            asset: number(asset),
            route: abi::Route {
                isV4: route.is_v4,
                fee: U24::saturating_from(route.fee),
                hop: number(hop),
                secondFee: U24::saturating_from(route.hop.map_or(0, |(_, fee)| fee)),
            },
        }
    }

    /// Lets the router take exactly this much from a float. Zero ends an approval.
    pub fn approve(&self, allowed: Amount) -> Call {
        Call::new(
            self.venue.address(allowed.token()),
            &Erc20::approveCall { spender: self.venue.book.router, amount: to_units(allowed) },
        )
    }

    /// Announces a large purchase to the Warden, which starts the wait in which the owner can veto it. `None` without
    /// PolicyCage.
    pub fn announce(&self, cash: Amount) -> Option<Call> {
        let SignedGrant::Cage { cage, terms, .. } = &self.grant.signed else { return None };
        Some(Call::new(
            warden(*cage),
            &Warden::announceCall { owner: self.grant.delegator(), name: terms.name, amount: to_units(cash) },
        ))
    }
}
