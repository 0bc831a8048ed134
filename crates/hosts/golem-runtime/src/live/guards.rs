//! When a transaction must not be sent. An exit is held only for want of a price.

use golem_core::{Price, Timestamp};
use golem_custody::Bounds;
use golem_portfolio::HoldReason;
use golem_venues::{MarketSnapshot, OraclePrice};

/// USDC is off its peg from this far, in dollars.
const DEPEG: f64 = 0.01;
/// The least median that the breaker works from, in wei. Five times next to nothing is still nothing.
const LEAST_MEDIAN: u128 = 1_000_000;
/// More gas than an exit takes, with an approval before it or a sweep after.
pub(super) const EXIT_GAS: u128 = 1_000_000;
/// About what a swap through PolicyCage takes.
const SWAP_GAS: f64 = 450_000.0;
/// Gas that costs no more than this for a swap, in dollars, holds nothing. Base's fee sits on its floor for most of the
/// time, and five times that is three cents.
const CHEAP_SWAP: f64 = 0.25;
const HOP_GAS: f64 = 100_000.0;
/// The reserve pays for that at this multiple of the median.
const CRASH_FEES: u128 = 12;

/// The oracle's price, if a swap can be judged by it.
pub(super) fn price(
    snapshot: &MarketSnapshot,
    bounds: &Bounds,
    now: Timestamp,
    is_exit: bool,
) -> Result<Price, HoldReason> {
    while_sequencer_is_up(
        snapshot.oracle.filter(|reading| now - reading.time <= bounds.oracle_age),
        snapshot,
        bounds,
        now,
        is_exit,
    )
}

/// A fresh reading's price, unless the sequencer is down or has only just come back.
pub(super) fn while_sequencer_is_up(
    reading: Option<OraclePrice>,
    snapshot: &MarketSnapshot,
    bounds: &Bounds,
    now: Timestamp,
    is_exit: bool,
) -> Result<Price, HoldReason> {
    let up = snapshot.sequencer_up.ok_or(HoldReason::SequencerDown)?;
    let reading = reading.ok_or(HoldReason::StaleOracle)?;
    match now - up >= bounds.grace || (is_exit && reading.time > up) {
        true => Ok(reading.price),
        false => Err(HoldReason::SequencerRestarted),
    }
}

/// `has_feed` is false on a chain with no feed for USDC.
pub(super) fn peg(snapshot: &MarketSnapshot, now: Timestamp, has_feed: bool) -> Result<(), HoldReason> {
    match snapshot.fresh_dollar(now) {
        Some(_) if lost_peg(snapshot, now).is_some() => Err(HoldReason::Depegged),
        None if has_feed => Err(HoldReason::StalePeg),
        Some(_) | None => Ok(()),
    }
}

/// USDC in dollars, if it is off its peg.
pub(super) fn lost_peg(snapshot: &MarketSnapshot, now: Timestamp) -> Option<Price> {
    snapshot
        .fresh_dollar(now)
        .map(|reading| reading.price)
        .filter(|price| (price.to_f64() - 1.0).abs() > DEPEG)
}

pub(super) fn gas_price(snapshot: &MarketSnapshot, median: u128, breaker: u32) -> Result<(), HoldReason> {
    let is_unusual = snapshot.block.base_fee > median.max(LEAST_MEDIAN) * u128::from(breaker);
    match is_unusual && SWAP_GAS * snapshot.block.base_fee as f64 / 1e18 * snapshot.pool.to_f64() > CHEAP_SWAP
    {
        true => Err(HoldReason::GasPrice { times: breaker }),
        false => Ok(()),
    }
}

/// What a second pool's gas would be, as a share of an order of this worth in dollars.
pub(super) fn hop_gas_cost(snapshot: &MarketSnapshot, worth: f64) -> f64 {
    (HOP_GAS * snapshot.block.base_fee as f64 / 1e18 * snapshot.pool.to_f64() / worth).min(1.0)
}

/// The wei that only an exit may spend.
pub(super) fn reserve(snapshot: &MarketSnapshot, median: u128) -> u128 {
    CRASH_FEES * (EXIT_GAS * median.max(LEAST_MEDIAN) + snapshot.l1_fee)
}

/// The price that bars are made of: the pool's, unless someone has pushed that far from a fresh oracle.
pub(super) fn mark(snapshot: &MarketSnapshot, bounds: &Bounds, now: Timestamp) -> Price {
    let is_far = |oracle: &Price| {
        (snapshot.pool.to_f64() / oracle.to_f64() - 1.0).abs() * 1e4 > f64::from(bounds.exit_band)
    };
    price(snapshot, bounds, now, true).ok().filter(is_far).unwrap_or(snapshot.pool)
}
