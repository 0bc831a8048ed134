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
    pair_changes_without_swap(legs, markets, &mut counterparts);
    counterparts
}

/// A deposit that both traders had is no difference between them. Nor is a range that both closed, or interest that both earned.
fn pair_changes_without_swap(legs: &[Leg], markets: usize, counterparts: &mut [Option<usize>]) {
    let mut unanswered: Vec<Option<usize>> = vec![None; markets];
    for (place, leg) in legs.iter().enumerate().filter(|(_, leg)| leg.swap.is_none()) {
        let latest = &mut unanswered[leg.market.0];
        let is_same = |other: &mut usize| {
            let other = &legs[*other];
            other.trader != leg.trader && other.cause == leg.cause && other.quantity * leg.quantity > 0.0
        };
        match latest.take_if(is_same) {
            Some(other) => (counterparts[place], counterparts[other]) = (Some(other), Some(place)),
            None => *latest = Some(place),
        }
    }
}

/// For each market, the last obstacle that a swap met, until the two traders swap in step again. A trade that came late moves
/// the timers, the levels and the cash that later ones are decided by.
struct LastObstacles(Vec<Option<GapCause>>);

impl LastObstacles {
    /// Why a leg differs from its counterpart, or has none.
    fn cause_of(&mut self, leg: &Leg, other: Option<&Leg>) -> Option<GapCause> {
        let Some(swap) = &leg.swap else { return leg.cause };
        let market = leg.market.0;
        if let Some(other) = other {
            let cause = leg.cause.or(other.cause);
            let is_in_step =
                other.swap.as_ref().is_some_and(|other| other.timing.decided_at == swap.timing.decided_at);
            self.0[market] = cause.or(self.0[market].filter(|_| !is_in_step));
            return cause;
        }
        let earlier = self.0[market].or_else(|| self.0.iter().find_map(|&obstacle| obstacle));
        // A pause does not stop an exit. But one that made a purchase late has moved its exit's level.
        let is_exit = swap.timing.is_between_closes;
        let own = leg.cause.filter(|&cause| !(is_exit && cause == GapCause::Paused));
        self.0[market] = own.or(self.0[market]);
        Some(own.or(earlier).unwrap_or(if is_exit { GapCause::Price } else { GapCause::Unexplained }))
    }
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
    let mut last_obstacles = LastObstacles(vec![None; prices.len()]);
    for (place, leg) in legs.iter().enumerate() {
        let other = counterparts[place].map(|other| &legs[other]);
        let common =
            other.map_or(0.0, |other| other.quantity.abs().min(leg.quantity.abs()).copysign(leg.quantity));
        let cause = last_obstacles.cause_of(leg, other);

        let difference = &mut differences[leg.market.0];
        gap = gap + difference.earn_up_to(leg.price);
        let rest = if leg.trader == Trader::Golem { leg.quantity - common } else { common - leg.quantity };
        difference
            .change(rest, cause.map_or(knock_on(gap, GapCause::Price), |cause| Split::only(cause, 1.0)));

        match (leg.trader, other) {
            (Trader::Golem, Some(backtest)) if leg.swap.is_none() => {
                let gain = (backtest.price - leg.price) * common;
                gap = gap + Split::only(cause.unwrap_or(GapCause::Price), gain);
            }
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

#[cfg(test)]
mod tests {
    use golem_portfolio::InstrumentId;

    use super::*;

    #[test]
    fn a_deposit_that_both_had_leaves_an_earlier_difference_with_its_cause() {
        let leg = |trader, quantity, cause| Leg {
            trader,
            market: InstrumentId(0),
            quantity,
            price: 2_000.0,
            path: Split::default(),
            cause: Some(cause),
            swap: None,
        };
        let legs = [
            leg(Trader::Backtest, 2.0, GapCause::Paused),
            leg(Trader::Golem, 3.0, GapCause::Owner),
            leg(Trader::Backtest, 3.0, GapCause::Owner),
        ];
        let gap = attribute(&legs, &[2_500.0]).gap;
        assert_eq!((gap[GapCause::Paused], gap[GapCause::Owner]), (-1_000.0, 0.0));
    }
}
