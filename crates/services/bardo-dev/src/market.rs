//! The prices that the local pool follows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use bardo_devnet::{Conditions, Devnet, DevnetError};
use golem_core::{Price, Span};
use golem_evm::{Clock, SystemClock};
use golem_market_data::{Series, Simulation};

use crate::error::DevError;
use crate::past::MarketPast;

/// The simulated prices before the chain starts, which warm a Golem's indicators up.
const HISTORY_BARS: usize = 1_800;
/// The simulated prices after it starts.
const PATH_BARS: usize = 20_000;
const NOISE: f64 = 0.0003;
const BLOCK_TIME: Duration = Duration::from_secs(1);
/// The peg's and BTC's feeds are written this often, in seconds, so that they do not go stale.
const FEED_REFRESH: u64 = 1_800;

/// A path of prices.
pub struct DevMarket {
    pub(crate) prices: Arc<MarketPast>,
}

fn closes(series: &Series) -> Result<Vec<Price>, DevError> {
    if let Some(bar) = series.bars().iter().find(|bar| !Devnet::PRICES.contains(&bar.close.to_f64())) {
        let (least, most) = Devnet::PRICES.into_inner();
        return Err(DevError::Input(format!(
            "{} closes at {} at {}, and the pool takes {least} to {most}",
            series.name(),
            bar.close,
            bar.time
        )));
    }
    Ok(series.bars().iter().map(|bar| bar.close).collect())
}

impl DevMarket {
    /// A random walk that never ends.
    pub fn simulated(seed: u64) -> Result<Self, DevError> {
        let mut simulation = Simulation::new(seed, HISTORY_BARS + PATH_BARS);
        simulation.noise = NOISE;
        let mut history = closes(&simulation.run("simulated"))?;
        let path = history.split_off(HISTORY_BARS);
        Ok(Self { prices: Arc::new(MarketPast::new(seed, history, path, true)) })
    }

    /// A history's closes, staying at the last.
    pub fn following(series: &Series) -> Result<Self, DevError> {
        Ok(Self { prices: Arc::new(MarketPast::new(0, Vec::new(), closes(series)?, false)) })
    }

    /// Makes a block every second with the price that is due, where each lasts for `pace`, until `stop` is set. The
    /// price is changed by whatever trouble is being rehearsed.
    pub fn drive(&self, chain: &Devnet, pace: Span, stop: &AtomicBool) -> Result<(), DevError> {
        let start = Instant::now();
        self.prices.begin(SystemClock.now(), pace);
        let mut next_block = start + BLOCK_TIME;
        let mut feed_period = 0;
        let mut failures = 0;
        let mut applied = Conditions::CALM;
        while !stop.load(Ordering::Relaxed) {
            if Instant::now() < next_block {
                sleep(Duration::from_millis(20));
                continue;
            }
            next_block = (next_block + BLOCK_TIME).max(Instant::now());
            let seconds = start.elapsed().as_secs();
            let price = self.prices.price_at((seconds / pace.seconds().unsigned_abs()) as usize);
            let is_refresh_due = feed_period != seconds / FEED_REFRESH;
            feed_period = seconds / FEED_REFRESH;
            let (before, moved) = (applied, make_block(chain, price, &mut applied, is_refresh_due));
            if applied != before {
                self.prices.rehearse(SystemClock.now(), applied);
            }
            // Someone may be trying a reorg or a halt to mining, so only a chain that has gone is an error.
            match moved {
                Ok(()) => failures = 0,
                Err(error) if failures >= 2 && chain.rpc().block(0).is_err() => return Err(error.into()),
                Err(_) => failures += 1,
            }
        }
        Ok(())
    }
}

/// In a calm market only ETH's pools move, so that a user can move the others by hand.
fn make_block(
    chain: &Devnet,
    price: Price,
    applied: &mut Conditions,
    is_refresh_due: bool,
) -> Result<(), DevnetError> {
    let wanted = Conditions::wanted(chain.rpc())?;
    if wanted.is_calm() && applied.is_calm() && !is_refresh_due {
        return chain.move_to(price);
    }
    if wanted.base_fee.is_none() && applied.base_fee.is_some() {
        chain.set_base_fee(Devnet::BASE_FEE)?;
    }
    chain.move_under(price, wanted)?;
    if wanted != *applied {
        wanted.mark_applied(chain.rpc())?;
        *applied = wanted;
    }
    Ok(())
}
