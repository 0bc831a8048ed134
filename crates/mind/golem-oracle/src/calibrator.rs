//! Turns a domain's drafts into intervals that hold as often as they claim.

use golem_core::Draft;
use serde::{Deserialize, Serialize};

use crate::COVERAGE;
use crate::window::Window;

/// The coverages that are checked for calibration error, each with the half-width to assume at birth.
pub(crate) const LEVELS: [(f64, f64); 4] = [(0.5, 0.62), (0.8, 1.27), (COVERAGE, 1.7), (0.95, 2.15)];
/// Which of [`LEVELS`] is published.
pub(crate) const PUBLISHED: usize = 2;

/// About a year of hourly errors. The draft's scale follows fast changes; this need only fix the tails.
const WINDOW: usize = 8_000;
/// How many independent errors the assumption at birth is worth.
const PRIOR: f64 = 10.0;
/// How many independent errors the bias and the deviation are averaged over.
const MEMORY: f64 = 500.0;
/// How far one independent miss moves the level that is asked of the window.
const ADAPTATION: f64 = 0.002;
const MOST_ADAPTED: f64 = 0.09;
/// A bias within this many standard errors is noise, and correcting it would add error.
const SIGNIFICANT: f64 = 3.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Calibrator {
    errors: Window,
    /// How many independent errors have been seen. Predictions that overlap in time share theirs.
    seen: f64,
    mean: f64,
    variance: f64,
    /// For each of [`LEVELS`], the level that is asked of the window. It rises with misses and falls with hits.
    asked: [f64; LEVELS.len()],
}

/// A corrected centre, and a half-width for each of [`LEVELS`].
pub(crate) struct Calibrated {
    pub(crate) center: f64,
    pub(crate) half_widths: [f64; LEVELS.len()],
    pub(crate) deviation: f64,
}

impl Calibrator {
    pub(crate) fn new() -> Self {
        Self {
            errors: Window::new(WINDOW),
            seen: 0.0,
            mean: 0.0,
            variance: 1.0,
            asked: LEVELS.map(|(level, _)| level),
        }
    }

    pub(crate) fn calibrate(&self, draft: Draft) -> Calibrated {
        let trust = self.seen / (self.seen + PRIOR);
        let half_widths = std::array::from_fn(|at| {
            let assumed = LEVELS[at].1;
            let learned = self.errors.conformal(self.asked[at]).unwrap_or(assumed);
            // The floor keeps an interval an interval when nothing has moved for a long time.
            draft.scale * (trust * learned + (1.0 - trust) * assumed).max(0.05)
        });
        let center = draft.center + self.bias() * draft.scale;
        Calibrated { center, half_widths, deviation: draft.scale * self.variance.sqrt() }
    }

    fn bias(&self) -> f64 {
        let noise = SIGNIFICANT * SIGNIFICANT * self.variance / (self.seen + 1.0).min(2.0 * MEMORY);
        let signal = self.mean * self.mean;
        if signal > noise { self.mean * (1.0 - noise / signal) } else { 0.0 }
    }

    /// Learns from one outcome. `weight` is the share of it that earlier outcomes did not already show.
    pub(crate) fn learn(
        &mut self,
        draft: Draft,
        center: f64,
        actual: f64,
        hits: [bool; LEVELS.len()],
        weight: f64,
    ) {
        self.errors.push(((actual - center) / draft.scale).abs());
        self.seen += weight;
        let rate = weight / (self.seen + PRIOR).min(MEMORY);
        // One wild reading must not own the averages.
        let error = ((actual - draft.center) / draft.scale - self.mean).clamp(-10.0, 10.0);
        self.mean += rate * error;
        self.variance += rate * (error * error - self.variance);
        for ((asked, (level, _)), hit) in self.asked.iter_mut().zip(LEVELS).zip(hits) {
            *asked += ADAPTATION * weight * (level - f64::from(hit));
            *asked = asked.clamp(level - MOST_ADAPTED, (level + MOST_ADAPTED).min(0.995));
        }
    }

    /// Keeps this share of the evidence, the newest first, and no more than `most` errors.
    pub(crate) fn discount(&mut self, confidence: f64, most: usize) {
        let before = self.errors.len();
        self.errors.keep_newest(((before as f64 * confidence) as usize).min(most));
        self.seen *= self.errors.len() as f64 / before.max(1) as f64;
    }

    pub(crate) fn samples(&self) -> usize {
        self.errors.len()
    }
}
