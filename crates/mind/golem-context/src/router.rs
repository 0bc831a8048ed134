//! Which tier a tick gets.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The threshold moves so that this share of ticks pass it.
const TARGET_CALL_RATE: f64 = 0.025;
const ADAPTATION: f64 = 0.04;
/// Each tick earns this much of a call, and only so many can be saved up. So whatever the world does, at least
/// 96% of ticks use no model.
const CALLS_EARNED_PER_TICK: f64 = 0.04;
const MAX_SAVED_CALLS: f64 = 4.0;
/// An error this many times the threshold is worth the deliberate model.
const DELIBERATE_MULTIPLE: f64 = 2.0;

/// How much thought a tick gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelTier {
    /// No model.
    #[default]
    #[serde(alias = "T0")]
    T0,
    /// One question to the fast model.
    #[serde(alias = "T1")]
    T1,
    /// The deliberate model, with tools.
    #[serde(alias = "T2")]
    T2,
}

impl fmt::Display for ModelTier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// An adaptive threshold on prediction error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Router {
    threshold: f64,
    earned: f64,
}

impl Default for Router {
    fn default() -> Self {
        Self { threshold: 1.2, earned: 0.0 }
    }
}

impl Router {
    /// The error, in half-widths, that is worth a call at present.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// Takes each tick's error in turn, and says which tier it is worth. `thrift`, from 0 to 1, raises the bar by
    /// up to half, and from one half rules out T2.
    pub fn route(&mut self, surprise: f64, thrift: f64) -> ModelTier {
        let bar = self.threshold * (1.0 + thrift / 2.0);
        // An interval that held is never a surprise.
        self.threshold = (self.threshold
            + ADAPTATION * (f64::from(surprise > self.threshold) - TARGET_CALL_RATE))
            .max(1.0);
        self.earned = (self.earned + CALLS_EARNED_PER_TICK).min(MAX_SAVED_CALLS);
        match () {
            () if surprise <= bar || self.earned < 1.0 => ModelTier::T0,
            () if surprise > DELIBERATE_MULTIPLE * bar && thrift < 0.5 => ModelTier::T2,
            () => ModelTier::T1,
        }
    }

    /// Counts a call that a surprise has led to.
    pub fn spend(&mut self) {
        self.earned -= 1.0;
    }
}
