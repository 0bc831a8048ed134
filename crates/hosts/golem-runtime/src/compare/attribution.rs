//! Lines two traders' swaps up, and splits what the market gave one more than the other by cause.
//!
//! Where both made a trade, the difference in its price is split by what stood in the way between the two. What only one
//! of them traded is a difference in position. That keeps its cause, and earns the market's moves until it is closed.

use super::cause::{GapCause, Split};
use super::legs::{Leg, SwapLeg, Trader};

/// A swap, with its counterpart if the other trader made one. Each is a place among the legs.
pub(super) struct Pairing {
    pub(super) backtest: Option<usize>,
    pub(super) golem: Option<usize>,
    /// The main reason for which the two differ, if they do.
    pub(super) cause: Option<GapCause>,
    /// What the Golem's price gained or lost against the backtest's, on the tokens that both traded.
    pub(super) price_gap: Option<f64>,
}

pub(super) struct Attribution {
    /// The Golem's gain from the market, less the backtest's.
    pub(super) gap: Split,
    pub(super) pairings: Vec<Pairing>,
}

/// How many more base tokens the Golem holds than the backtest.
#[derive(Clone, Copy, Default)]
struct Difference {
    /// The parts all have one sign.
    quantity: Split,
    /// The price that it has earned up to.
    price: f64,
}

impl Difference {
    fn earn_up_to(&mut self, price: f64) -> Split {
        self.quantity * (price - std::mem::replace(&mut self.price, price))
    }

    /// Closes as much as it can of the difference that there is, and opens the rest with these shares.
    fn change(&mut self, change: f64, shares: Split) {
        let before = self.quantity.total();
        let after = before + change;
        self.quantity = if before * change >= 0.0 {
            self.quantity + shares * change
        } else if before * after > 0.0 {
            self.quantity * (after / before)
        } else {
            shares * after
        };
    }
}

/// For each leg, the place of its counterpart. A swap of the Golem's answers the backtest's latest in its market, if
/// the same rule sent both the same way.
fn counterparts(legs: &[Leg], markets: usize) -> Vec<Option<usize>> {
    let mut swaps = Vec::from_iter(
        legs.iter().enumerate().filter_map(|(place, leg)| Some((place, leg, leg.swap.as_ref()?))),
    );
    swaps.sort_by_key(|(_, leg, swap)| (swap.timing.decided_at, swap.timing.is_between_closes, leg.trader));
    let mut counterparts = vec![None; legs.len()];
    let mut unanswered: Vec<Option<(usize, &SwapLeg)>> = vec![None; markets];
    for (place, leg, swap) in swaps {
        let latest = &mut unanswered[leg.market.0];
        let is_same = |(_, other): &mut (usize, &SwapLeg)| {
            other.sender == swap.sender && other.fill.side == swap.fill.side
        };
        if leg.trader == Trader::Backtest {
            *latest = Some((place, swap));
        } else if let Some((other, _)) = latest.take_if(is_same) {
            (counterparts[place], counterparts[other]) = (Some(other), Some(place));
        }
    }
    counterparts
}

/// The Golem's price less the backtest's, by cause.
fn price_difference(backtest: &Leg, golem: &Leg) -> Split {
    let [expected, actual] =
        [backtest, golem].map(|leg| leg.swap.as_ref().expect("only swaps are paired").timing);
    let (mut until_decided, mut since) = (actual.path - backtest.path, golem.path - actual.path);
    if !expected.is_between_closes && actual.decided_at > expected.decided_at {
        until_decided = until_decided.relabel(GapCause::Price, GapCause::Delay);
    }
    if actual.was_sent_late {
        since = since.relabel(GapCause::Price, GapCause::Delay);
    }
    let difference = until_decided + since;
    // A pause does not stop an exit.
    if expected.is_between_closes {
        difference.relabel(GapCause::Paused, GapCause::Price)
    } else {
        difference
    }
}

/// The shares for a difference that follows from earlier ones, as a smaller order does from a loss.
fn knock_on(gap: Split, otherwise: GapCause) -> Split {
    let sizes = gap.map(f64::abs);
    if sizes.total() > 0.0 { sizes * sizes.total().recip() } else { Split::only(otherwise, 1.0) }
}

/// `prices` are each market's last.
pub(super) fn attribute(legs: &[Leg], prices: &[f64]) -> Attribution {
    let counterparts = counterparts(legs, prices.len());
    let (mut gap, mut pairings) = (Split::default(), Vec::new());
    let mut differences = vec![Difference::default(); prices.len()];
    // A trade that came late moves the timers and the levels that later ones are decided by.
    let mut last_obstacle = None;
    for (place, leg) in legs.iter().enumerate() {
        let other = counterparts[place].map(|other| &legs[other]);
        let common =
            other.map_or(0.0, |other| other.quantity.abs().min(leg.quantity.abs()).copysign(leg.quantity));
        let cause = match other {
            Some(other) => leg.cause.or(other.cause),
            None if leg.swap.as_ref().is_some_and(|swap| swap.timing.is_between_closes) => Some(
                leg.cause
                    .filter(|&cause| cause != GapCause::Paused)
                    .or(last_obstacle)
                    .unwrap_or(GapCause::Price),
            ),
            None => Some(leg.cause.or(last_obstacle).unwrap_or(GapCause::Unexplained)),
        };
        last_obstacle = leg.cause.filter(|_| leg.swap.is_some()).or(last_obstacle);

        let difference = &mut differences[leg.market.0];
        gap = gap + difference.earn_up_to(leg.price);
        let rest = if leg.trader == Trader::Golem { leg.quantity - common } else { common - leg.quantity };
        difference
            .change(rest, cause.map_or(knock_on(gap, GapCause::Price), |cause| Split::only(cause, 1.0)));

        match (leg.trader, other) {
            _ if leg.swap.is_none() => {}
            (Trader::Backtest, Some(_)) => {}
            (Trader::Backtest, None) => {
                pairings.push(Pairing { backtest: Some(place), golem: None, cause, price_gap: None })
            }
            (Trader::Golem, None) => {
                pairings.push(Pairing { backtest: None, golem: Some(place), cause, price_gap: None })
            }
            (Trader::Golem, Some(backtest)) => {
                let gain = price_difference(backtest, leg) * -common;
                gap = gap + gain;
                pairings.push(Pairing {
                    backtest: counterparts[place],
                    golem: Some(place),
                    cause: cause.filter(|_| gain.largest().is_none()).or(gain.largest()),
                    price_gap: Some(gain.total()),
                });
            }
        }
    }
    for (difference, &price) in differences.iter_mut().zip(prices) {
        gap = gap + difference.earn_up_to(price);
    }
    Attribution { gap, pairings }
}
