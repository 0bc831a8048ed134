//! How far a strategy is ahead of holding, and how much of that chance could explain.
//!
//! The interval is a circular block bootstrap (Politis and Romano, 1992) of the difference in log returns. Blocks keep
//! neighbouring returns together, since both volatility and positions last for many bars.

use golem_core::Rng;
use golem_core::format::{change, percent, setting};
use serde::{Deserialize, Serialize};

/// A long run is kept as between half this many steps and this many, each of the same number of closes.
const MOST_STEPS: usize = 512;
/// Fewer closes than this leave too few blocks to draw from.
const LEAST_STEPS: usize = 20;
const RESAMPLES: usize = 1_000;
const CONFIDENCE: f64 = 0.95;
/// The bootstrap's own stream of the run's seed.
const STREAM: u64 = u64::from_be_bytes(*b"interval");

/// A strategy's final equity over that of holding, less 1, with an interval for it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Lead {
    /// What it came to in this run.
    pub estimate: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// The upper end.
    pub high: f64,
    /// How often such an interval holds the true lead.
    pub confidence: f64,
}

impl Lead {
    /// Two sentences: the lead with its interval, and what to make of that.
    pub fn words(&self) -> String {
        // An interval that prints as nothing but zeros is a strategy that holds.
        if self.low.abs().max(self.high.abs()) < 0.0005 {
            return "It did the same as holding.".into();
        }
        let verdict = match (self.low > 0.0, self.high < 0.0) {
            (true, _) => "That lead is more than luck would explain, if this was your only try.",
            (_, true) => "It trails by more than luck would explain.",
            _ => "Luck could explain that.",
        };
        let confidence = setting(self.confidence);
        let [low, high] = [self.low, self.high].map(change);
        let (size, side) = (percent(self.estimate.abs()), if self.estimate < 0.0 { "less" } else { "more" });
        format!("It has {size} {side} than holding ({confidence} interval {low} to {high}). {verdict}")
    }
}

/// The course of a strategy's equity over that of holding, in bounded memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeadRecord {
    /// The ratio at the end of each whole step.
    ratios: Vec<f64>,
    closes_a_step: u64,
    /// The closes since the last whole step, and the two equities at the latest.
    closes: u64,
    latest: [f64; 2],
}

impl Default for LeadRecord {
    fn default() -> Self {
        Self { ratios: Vec::new(), closes_a_step: 1, closes: 0, latest: [1.0; 2] }
    }
}

impl LeadRecord {
    /// Takes the two equities at each close in turn. Both began with the same capital.
    #[inline]
    pub fn push(&mut self, own: f64, hold: f64) {
        self.latest = [own, hold];
        self.closes += 1;
        if self.closes == self.closes_a_step {
            self.end_step();
        }
    }

    fn end_step(&mut self) {
        self.closes = 0;
        self.ratios.push(self.latest[0] / self.latest[1]);
        if self.ratios.len() == MOST_STEPS {
            self.ratios = self.ratios.iter().skip(1).step_by(2).copied().collect();
            self.closes_a_step *= 2;
        }
    }

    /// The lead so far. `None` if the run is too short, or either account has had nothing left.
    pub fn lead(&self, seed: u64) -> Option<Lead> {
        let last = (self.closes > 0).then(|| self.latest[0] / self.latest[1]);
        let ratios = [1.0].into_iter().chain(self.ratios.iter().copied()).chain(last);
        let path = Vec::from_iter(ratios.map(libm::log));
        let steps = path.len() - 1;
        if steps < LEAST_STEPS || !path.iter().all(|point| point.is_finite()) {
            return None;
        }
        let (total, errors) = (path[steps], resampled_errors(&path, seed));
        let tail = (RESAMPLES as f64 * (1.0 - CONFIDENCE) / 2.0).round() as usize;
        let [estimate, low, high] =
            [0.0, errors[tail - 1], errors[RESAMPLES - tail]].map(|error| libm::expm1(total + error));
        high.is_finite().then_some(Lead { estimate, low, high, confidence: CONFIDENCE })
    }
}

/// By how much the end of each resampled path differs from that of the real one, in rising order.
fn resampled_errors(path: &[f64], seed: u64) -> Vec<f64> {
    let steps = path.len() - 1;
    let (total, length) = (path[steps], libm::cbrt(steps as f64).round() as usize);
    let mean = total * length as f64 / steps as f64;
    let block = |start: usize| match start + length {
        end if end <= steps => path[end] - path[start] - mean,
        end => total + path[end - steps] - path[start] - mean,
    };
    let (blocks, drawn) = (Vec::from_iter((0..steps).map(block)), steps / length);
    // Whole blocks fall a little short of the path. And blocks vary less about their own mean than about the true one.
    let scale = (steps as f64 / (drawn * length) as f64 * steps as f64 / (steps - length) as f64).sqrt();
    let mut rng = Rng::new(seed, STREAM);
    let resample = |_| scale * (0..drawn).map(|_| blocks[rng.below(steps)]).sum::<f64>();
    let mut errors = Vec::from_iter((0..RESAMPLES).map(resample));
    errors.sort_by(f64::total_cmp);
    errors
}
