//! A sale by the owner's own hand. It goes by the pools alone, and asks no oracle.

use alloy_primitives::U256;
use golem_core::format::money;
use golem_core::{Amount, Share, Span, Timestamp};
use golem_evm::{Call, ChainError, PlannedTx, to_units};
use golem_venues::uniswap::{ExactInput, Route, RouteLimits, hop_tokens};
use serde::Serialize;

use crate::account::steps::Steps;

/// Long enough to read the quote, or to take the transaction to a wallet.
const DEADLINE: Span = Span::from_seconds(1_200);
/// Long enough for a multisig wallet's other owners to sign. The sale's minimum holds all the while.
const COSIGNED_DEADLINE: Span = Span::DAY;

/// Tokens that are to be sold for the quote token.
#[derive(Clone, Debug, Serialize)]
pub struct Sale {
    /// The token's symbol.
    pub token: String,
    /// How many.
    pub sold: Amount,
    /// What they fetch, if the pools do not change first.
    pub quote: Amount,
    /// How much less that is than the pools' price before the sale, their fees included.
    pub cost: Amount,
    /// The pools that it goes through, in words.
    pub route: String,
}

impl Sale {
    pub(super) fn new([sold, quote]: [Amount; 2], worth: Amount, route: Route) -> Self {
        let cost = worth - quote.min(worth);
        Self { token: sold.token().symbol().into(), sold, quote, cost, route: route.to_string() }
    }

    pub(super) fn words(&self) -> String {
        format!("sell {} for about {}, in {}", money(self.sold), money(self.quote), self.route)
    }
}

impl Steps<'_> {
    pub(super) fn deadline(&self) -> Timestamp {
        self.now + if self.has_cosigners { COSIGNED_DEADLINE } else { DEADLINE }
    }

    /// The best route for these tokens, and what it pays.
    pub(super) fn quote(&mut self, tokens: Amount, allows_v4: bool) -> Result<(Route, Amount), ChainError> {
        let venue = &self.account.venue;
        let has_router = self.account.grant.terms().is_some_and(|terms| !terms.market.routerV4.is_zero());
        let limits = RouteLimits { allows_v4: allows_v4 && has_router, hops: hop_tokens(&venue.book) };
        venue.best_route_within(&limits, &mut self.fork, tokens, venue.quote, 0.0)
    }

    /// What tokens are worth before any fee, at the price that a sale too small to move a pool would get.
    pub(super) fn worth(&mut self, tokens: Amount) -> Result<Amount, ChainError> {
        let (_, whole) = self.quote(tokens, true)?;
        // About ten of the quote token, which is still precise to a hundredth of a basis point.
        let sample = Amount::nearest(tokens.to_f64() * 10.0 / whole.to_f64().max(10.0), tokens.token());
        let (route, paid) = self.quote(sample, true)?;
        let net = sample.share(route.fee_share().rest());
        Ok(if net.is_positive() { paid.prorate(tokens, net) } else { whole })
    }

    /// Sells exactly these tokens, for no more than `slippage` under their quote. `None` if they would fetch nothing.
    pub(super) fn sell(&mut self, tokens: Amount, slippage: Share) -> Result<Option<Sale>, ChainError> {
        let (route, quote) = self.quote(tokens, true)?;
        let least = quote.share(slippage.rest());
        if !least.is_positive() {
            return Ok(None);
        }
        let sale = Sale::new([tokens, quote], self.worth(tokens)?, route);
        let swap = self.swap_call(route, tokens, least);
        self.approve(swap.to(), tokens)?;
        self.take(PlannedTx::new(sale.words(), swap))?;
        Ok(Some(sale))
    }

    /// To Uniswap V3's router, no tokens means all that it has been sent.
    pub(super) fn swap_call(&self, route: Route, tokens: Amount, least: Amount) -> Call {
        let (account, venue) = (self.account, &self.account.venue);
        let swap = ExactInput {
            token_in: venue.address(tokens.token()),
            token_out: venue.book.usdc,
            route,
            amount_in: to_units(tokens),
            min_out: to_units(least),
            deadline: U256::from(self.deadline().unix()),
        };
        match account.grant.terms().filter(|_| route.is_v4) {
            Some(terms) => Call::encoded(terms.market.routerV4, swap.v4_calldata()),
            None => Call::encoded(venue.book.router, swap.v3_calldata(account.wallet())),
        }
    }
}
