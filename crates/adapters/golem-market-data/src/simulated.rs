//! Made-up markets, for the demo and for experiments whose right answer is known.

use std::f64::consts::TAU;
use std::io::{self, Write};

use golem_core::{Price, Rng, Span, Timestamp};
use golem_ta::Bar;

use crate::Series;

/// The first line of a simulated file, by which it stays labelled when it is read back.
pub(crate) const LABEL: &str = "# Simulated market";
/// 2024-01-01, a Monday.
const START: Timestamp = Timestamp::from_unix(1_704_067_200);
const FIRST_PRICE: f64 = 2_000.0;

/// The recipe for an hourly market. The same recipe gives the same bars on every machine, and a longer
/// run begins with the bars of a shorter one.
#[derive(Clone, Debug, PartialEq)]
pub struct Simulation {
    /// Fixes every draw.
    pub seed: u64,
    /// How many bars. At least 2 are made.
    pub bars: usize,
    /// The standard deviation of the new part of each bar's log return.
    pub noise: f64,
    /// The share of each return that carries into the next: a planted edge, if it is not zero.
    pub autocorrelation: f64,
    /// How many of the latest returns are averaged for that. Their mean is what carries.
    pub lookback: usize,
    /// After every so many bars the edge changes its sign, so that two regimes take turns.
    pub regime: Option<usize>,
    /// The bars in which that holds. In the others there is none.
    pub edge: std::ops::Range<usize>,
    /// Whether to add what real markets have: calm and stormy spells, busy hours, and months-long drifts.
    pub lifelike: bool,
}

impl Simulation {
    /// The most bars that end before 2100, and so can be read back from a file.
    pub const MAX_BARS: usize = 660_000;

    /// A random walk with 0.6% noise a bar.
    pub fn new(seed: u64, bars: usize) -> Self {
        Self {
            seed,
            bars,
            noise: 0.006,
            autocorrelation: 0.0,
            lookback: 1,
            regime: None,
            edge: 0..usize::MAX,
            lifelike: false,
        }
    }

    /// Makes the market.
    pub fn run(&self, name: &str) -> Series {
        let (mut rng, mut weather) = (Rng::new(self.seed, u64::MAX), Rng::new(self.seed, u64::MAX - 1));
        let (mut level, mut storm, mut drift) = (0.0, 0.0, 0.0);
        let mut latest = vec![0.0; self.lookback.max(1)];
        // The clamp keeps the price within what a price can be, however long the walk.
        let price = |level: f64| {
            Price::nearest(FIRST_PRICE * libm::exp(level.clamp(-30.0, 25.0)), 7).expect("it is in range")
        };
        let bar = |index: usize| {
            let mut noise = self.noise;
            if self.lifelike {
                storm = 0.985 * storm
                    + 0.06 * weather.normal()
                    + if weather.uniform() < 0.001 { 0.9 } else { 0.0 };
                drift = if weather.uniform() < 1.0 / 900.0 {
                    0.015 * self.noise * weather.normal()
                } else {
                    drift
                };
                let weekend = if index / 24 % 7 >= 5 { 0.7 } else { 1.0 };
                noise *= libm::exp(storm - 0.1)
                    * weekend
                    * (1.0 - 0.25 * libm::cos(TAU * (index % 24) as f64 / 24.0));
            }
            let way = if self.regime.is_some_and(|bars| index / bars.max(1) % 2 == 1) { -1.0 } else { 1.0 };
            let mean = latest.iter().sum::<f64>() / latest.len() as f64;
            let carried = if self.edge.contains(&index) { way * self.autocorrelation * mean } else { 0.0 };
            let change = drift + carried + noise * rng.normal();
            // How far a Brownian path with this net change strays past its midpoint, on one side.
            let mut reach = || (change * change + 2.0 * noise * noise * rng.exponential()).sqrt() / 2.0;
            let (open, middle) = (level, level + change / 2.0);
            (level, latest[index % self.lookback.max(1)]) = (level + change, change);
            let time = START + Span::from_seconds(Span::HOUR.seconds() * index as i64);
            Bar::new(time, [open, middle + reach(), middle - reach(), level].map(price))
        };
        let mut series = Series::new(name, (0..self.bars.max(2)).map(bar).collect(), Vec::new())
            .expect("there are two bars");
        series.simulated = true;
        series
    }

    /// Makes the market and writes it as CSV, under a line that says that it is not real.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        writeln!(
            out,
            "{LABEL} (seed {}): these prices are made up\ntimestamp,open,high,low,close",
            self.seed
        )?;
        for Bar { time, open, high, low, close, .. } in self.run("").bars() {
            writeln!(out, "{time},{open},{high},{low},{close}")?;
        }
        out.flush()
    }
}
