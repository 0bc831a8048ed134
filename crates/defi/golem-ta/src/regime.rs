//! A coarse name for what the market is doing, under which a Golem files its record.

use golem_core::Span;
use serde::{Deserialize, Serialize};

use crate::average::Average;

/// The state of a market.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regime {
    /// No clear direction.
    Ranging,
    /// The recent drift is more than a standard error above zero.
    Rising,
    /// The recent drift is more than a standard error below zero.
    Falling,
    /// Recent moves are over one and a half times their usual size, whichever way they go.
    Turbulent,
}

impl Regime {
    /// Each regime's name, in the order of the variants.
    pub const NAMES: [&str; 4] = ["ranging", "rising", "falling", "turbulent"];
}

/// Names the regime from closes alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegimeDetector {
    previous: Option<f64>,
    drift: Average,
    recent: Average,
    usual: Average,
    /// The standard error of the drift, as a multiple of the mean size of a move.
    error: f64,
}

impl RegimeDetector {
    /// A detector for bars of this length.
    pub fn new(interval: Span) -> Self {
        let average = |days: f64, least: f64| Average::new((days * Span::DAY.over(interval)).max(least));
        let drift = average(3.0, 10.0);
        let error = (drift.rate / 2.0 * std::f64::consts::FRAC_PI_2).sqrt();
        Self { previous: None, drift, recent: average(1.0, 5.0), usual: average(30.0, 60.0), error }
    }

    /// Takes the next close.
    #[inline]
    pub fn push(&mut self, close: f64) {
        if let Some(previous) = self.previous.replace(close) {
            let change = 2.0 * (close - previous) / (close + previous);
            self.drift.push(change);
            self.recent.push(change.abs());
            self.usual.push(change.abs());
        }
    }

    /// The present regime.
    #[inline]
    pub fn regime(&self) -> Regime {
        let usual = self.usual.get();
        // The drift is not corrected for its short history, so a young detector says "ranging".
        match self.drift.sum {
            _ if self.recent.get() > 1.5 * usual => Regime::Turbulent,
            drift if drift > self.error * usual => Regime::Rising,
            drift if drift < -self.error * usual => Regime::Falling,
            _ => Regime::Ranging,
        }
    }
}
