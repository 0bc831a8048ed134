//! Reads a block's prices for exits and for screens, and tells the owner when they cannot be trusted.

use golem_core::format::{number, percent};
use golem_core::{Price, Span, Timestamp, Token};
use golem_custody::Bounds;
use golem_portfolio::{Holding, Instrument, IntrabarPrices, PriceBounds};
use golem_venues::{ExtraToken, MarketSnapshot};

use super::guards;
use super::settings::Chain;
use crate::context::HostContext;
use crate::entry::Topic;
use crate::latest::{LatestLook, LatestPrice};
use crate::state::State;

/// The pool and the oracle have parted at this share of the price, and are together again at half of it.
const PARTED: f64 = 0.01;
/// An oracle follows the market within seconds. After this long, an exit that only one of the two has reached is stuck.
const ORACLE_LAG: Span = Span::from_seconds(15);
/// An alert that names prices is worded afresh when one has moved by this share. Each wording is a message to the owner.
const WORTH_RETELLING: f64 = 0.03;

/// The prices that an alert names.
#[derive(Default)]
struct Told(Option<[f64; 2]>);

impl Told {
    /// The prices to name now: the same as before, unless they are well out of date. With `None` the alert is over.
    fn follow(&mut self, prices: Option<[f64; 2]>) -> Option<[f64; 2]> {
        let is_close = |(old, new): (f64, f64)| (new / old - 1.0).abs() < WORTH_RETELLING;
        self.0 =
            prices.map(|new| self.0.filter(|old| old.iter().copied().zip(new).all(is_close)).unwrap_or(new));
        self.0
    }
}

#[derive(Default)]
pub(super) struct PriceWatch {
    parted: Told,
    peg: Told,
    /// Since when the pool or the oracle, and not both, has been past an exit.
    half_crossed_at: Option<Timestamp>,
}

impl PriceWatch {
    /// What a block shows of each instrument.
    pub(super) fn read(
        &self,
        instruments: &[Instrument],
        chain: &Chain,
        snapshot: &MarketSnapshot,
        bounds: &Bounds,
    ) -> LatestLook {
        let now = chain.rpc.clock().now();
        let oracle = snapshot.oracle.map(|reading| reading.price);
        let widest_gap = if self.parted.0.is_some() { PARTED / 2.0 } else { PARTED };
        let main = LatestPrice {
            asset: instruments[0].base(),
            mark: Some(guards::mark(snapshot, bounds, now.max(snapshot.block.time))),
            pool: Some(snapshot.pool),
            oracle,
            have_parted: oracle
                .is_some_and(|oracle| gap(snapshot.pool.to_f64(), oracle.to_f64()) > widest_gap),
        };
        // Further markets are priced by their oracles, since no one pool is theirs.
        let further = ExtraToken::among(instruments).into_iter().map(|extra| {
            let reading = snapshot.price_of(&chain.venue.book, extra, bounds.oracle_age, now);
            let oracle = reading.map(|reading| reading.price);
            LatestPrice { asset: extra.token, mark: oracle, pool: None, oracle, have_parted: false }
        });
        LatestLook {
            time: now,
            prices: [main].into_iter().chain(further).collect(),
            lost_peg: guards::lost_peg(snapshot, now),
            exit_blocked: None,
        }
    }

    /// Raises and ends the alerts about prices. `is_at_exit` is whether either source is past an exit that has not acted.
    pub(super) fn alert(&mut self, context: &mut HostContext, look: &LatestLook, is_at_exit: bool) {
        let (state, main) = (context.state(), look.prices[0]);
        let since = if is_at_exit { Some(self.half_crossed_at.unwrap_or(look.time)) } else { None };
        self.half_crossed_at = since;
        let is_stuck = since.is_some_and(|since| look.time - since >= ORACLE_LAG);
        let both = main.pool.zip(main.oracle).map(|(pool, oracle)| [pool.to_f64(), oracle.to_f64()]);
        let (is_alive, quote) = (state.is_alive(), state.portfolio().cash().token());

        let parted = self.parted.follow(both.filter(|_| is_alive && (main.have_parted || is_stuck)));
        let parted = parted.map(|[pool, oracle]| {
            format!(
                "the pool has {} at {} {quote} and the oracle at {}, {} apart, and no stop acts until both have reached it{}",
                main.asset,
                number(pool),
                number(oracle),
                percent(gap(pool, oracle)),
                way_out(context),
            )
        });
        context.alert(Topic::Parted, parted);

        let peg = self.peg.follow(look.lost_peg.filter(|_| is_alive).map(|peg| [peg.to_f64(); 2]));
        let depegged = peg.map(|[dollars, _]| {
            format!(
                "{quote} has lost its peg, at ${dollars:.3}. Its prices, its stops and its equity are in {quote}, and it buys \
                 nothing until the peg is back"
            )
        });
        context.alert(Topic::Peg, depegged);

        let blind = unpriced(context.state(), look).filter(|_| is_alive).map(|token| {
            format!("the oracle has no fresh price for {token}, so no stop can sell it{}", way_out(context))
        });
        context.alert(Topic::Unpriced, blind);
    }
}

/// A token that it holds, and that no exit can act on for want of an oracle's price.
pub(super) fn unpriced(state: &State, look: &LatestLook) -> Option<Token> {
    let mut holdings = state.portfolio().holdings().iter().zip(&look.prices);
    let is_at_risk =
        |holding: &Holding| !holding.instrument.is_refuge && holding.position.quantity.is_positive();
    holdings
        .find(|(holding, price)| is_at_risk(holding) && price.oracle.is_none())
        .map(|(_, price)| price.asset)
}

fn gap(pool: f64, oracle: f64) -> f64 {
    (pool / oracle - 1.0).abs()
}

/// Whether it holds anything but cash.
pub(super) fn has_position(state: &State) -> bool {
    let portfolio = state.portfolio();
    portfolio.has_liquidity_or_loans()
        || portfolio.holdings().iter().any(|holding| holding.balance.is_positive())
}

/// The end of an alert that gives the command for selling without the Golem, if it has real tokens to sell.
pub(super) fn way_out(context: &HostContext) -> String {
    match has_position(context.state()) && context.state().chain().origin.parties.is_some() {
        true => format!("; to sell by hand now, run `{}`", context.command("exit")),
        false => String::new(),
    }
}

/// The prices that exits and loss limits act on. An instrument with no oracle has none, since a pool alone can be pushed.
pub(super) fn for_exits(look: &LatestLook, is_at_close: bool) -> IntrabarPrices {
    let bounds = |price: &LatestPrice| {
        let oracle = PriceBounds::exactly(price.oracle?);
        let both = price.pool.map_or(oracle, |pool| oracle.including(pool));
        // A quote token that is failing lifts every price. That must not take a profit into it, nor raise a trailing stop.
        let in_dollars = look.lost_peg.map(|peg| both.low.to_f64() * peg.to_f64().min(1.0));
        let in_dollars = in_dollars.and_then(|price| Price::nearest(price, 9).ok());
        Some(in_dollars.map_or(both, |price| both.including(price)))
    };
    IntrabarPrices { bounds: look.prices.iter().map(bounds).collect(), is_at_close, simulated: None }
}
