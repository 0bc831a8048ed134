//! The demo: a built-in strategy on a simulated market with an edge planted in it for a while.

use golem_defi::{Override, Strategy};
use golem_market_data::{Series, Simulation};

use crate::{Backtest, Error, Options};

const BARS: usize = 540 * 24;
const EDGE: std::ops::Range<usize> = 14 * 24..300 * 24;

/// Everything that the demo runs on.
pub struct Demo {
    strategy: Strategy,
    market: Series,
    watched: Vec<Series>,
    seed: u64,
}

impl Demo {
    /// The demo's `STRATEGY.md`.
    pub const STRATEGY: &str = include_str!("demo.md");

    /// Makes the markets from a seed, and reads the strategy with these settings laid over it.
    pub fn new(seed: u64, overrides: &[Override]) -> Result<Self, Error> {
        let simulate = |seed: u64, name: &str, autocorrelation: f64| {
            let mut recipe = Simulation::new(seed, BARS);
            (recipe.noise, recipe.lifelike, recipe.autocorrelation, recipe.edge) =
                (0.005, true, autocorrelation, EDGE);
            recipe.run(name)
        };
        let watched = [(1, "ASH"), (2, "CLAY"), (3, "DUST")]
            .map(|(step, name)| simulate(seed.wrapping_add(step << 32), name, 0.0));
        Ok(Self {
            strategy: Strategy::parse("the demo's strategy", Self::STRATEGY, overrides)?,
            market: simulate(seed, "a simulated market", 0.3),
            watched: watched.into(),
            seed,
        })
    }

    /// The strategy.
    pub fn strategy(&self) -> &Strategy {
        &self.strategy
    }

    /// The market that it trades.
    pub fn market(&self) -> &Series {
        &self.market
    }

    /// What was planted in the market, for whoever is shown the result.
    pub fn disclosure(&self) -> String {
        let day = |bar: usize| self.market.bars()[bar].time.date();
        format!(
            "An edge is planted from {} to {}: each hour tends to follow the last.",
            day(EDGE.start),
            day(EDGE.end)
        )
    }

    /// The backtest to run.
    pub fn backtest(&self) -> Result<Backtest<'_>, Error> {
        Backtest::new(
            &self.strategy,
            &self.market,
            Options { seed: self.seed, watched: &self.watched, ..Options::default() },
        )
    }
}
