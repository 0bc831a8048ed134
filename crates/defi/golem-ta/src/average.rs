//! Exponential averages.

use serde::{Deserialize, Serialize};

/// An exponential average that is unbiased from its first value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Average {
    pub(crate) rate: f64,
    pub(crate) sum: f64,
    weight: f64,
}

impl Average {
    /// An average that forgets half in this many steps.
    pub(crate) fn new(half_life: f64) -> Self {
        Self { rate: 1.0 - libm::exp2(-1.0 / half_life), sum: 0.0, weight: 0.0 }
    }

    pub(crate) fn push(&mut self, value: f64) {
        self.sum += self.rate * (value - self.sum);
        self.weight += self.rate * (1.0 - self.weight);
    }

    pub(crate) fn get(&self) -> f64 {
        if self.weight > 0.0 { self.sum / self.weight } else { 0.0 }
    }
}
