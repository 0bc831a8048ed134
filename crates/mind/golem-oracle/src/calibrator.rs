//! Turns a domain's drafts into intervals that hold as often as they claim.

use golem_core::{Draft, Untrusted};
use serde::{Deserialize, Serialize};

use crate::COVERAGE;
use crate::window::Window;

/// The coverages that are checked for calibration error, each with the half-width to assume at birth.
pub(crate) const LEVELS: [(f64, f64); 4] = [(0.5, 0.62), (0.8, 1.27), (COVERAGE, 1.7), (0.95, 2.15)];
/// Which of [`LEVELS`] is published.
pub(crate) const PUBLISHED_LEVEL: usize = 2;

/// About a year of hourly errors. The draft's scale follows fast changes; this need only fix the tails.
const WINDOW: usize = 8_000;
/// How many independent errors the assumption at birth is worth.
const PRIOR_WEIGHT: f64 = 10.0;
/// How many independent errors the bias and the deviation are averaged over.
const AVERAGING_WINDOW: f64 = 500.0;
/// How far one independent miss moves the level that is asked of the window.
const ADAPTATION: f64 = 0.002;
const MAX_ADAPTED: f64 = 0.09;
/// A bias within this many standard errors is noise, and correcting it would add error.
const BIAS_Z_SCORE: f64 = 3.5;

/// The least and the most independent errors that are worth lending.
const LENT: (f64, f64) = (100.0, 500.0);
/// Borrowed half-widths are held within this factor of those assumed at birth.
const MAX_BORROWED_FACTOR: f64 = 1.6;

/// How large one category's errors have been, for a Golem that has seen few of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Residuals {
    /// The category's name.
    pub category: Untrusted,
    /// The sizes that 50%, 80%, 90% and 95% of the errors stayed within, in units of the draft's scale.
    pub sizes: [f64; LEVELS.len()],
    /// How many independent errors are behind that.
    pub worth: f64,
}

/// Another Golem's sizes, and how they have done here.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct BorrowedResiduals {
    sizes: [f64; LEVELS.len()],
    /// Zero once errors here have contradicted it.
    worth: f64,
    tested: f64,
    missed: f64,
}

impl BorrowedResiduals {
    fn test(&mut self, error: f64, weight: f64) {
        self.tested += weight;
        self.missed += weight * f64::from(error > self.sizes[PUBLISHED_LEVEL]);
        let expected = self.tested * (1.0 - COVERAGE);
        if (self.missed - expected).abs() > 1.0 + BIAS_Z_SCORE * (expected * COVERAGE).sqrt() {
            self.worth = 0.0;
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Calibrator {
    errors: Window,
    /// How many independent errors have been seen. Predictions that overlap in time share theirs.
    seen: f64,
    mean: f64,
    variance: f64,
    /// For each of [`LEVELS`], the level that is asked of the window. It rises with misses and falls with hits.
    asked: [f64; LEVELS.len()],
    loan: Option<BorrowedResiduals>,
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
            loan: None,
        }
    }

    pub(crate) fn calibrate(&self, draft: Draft) -> Calibrated {
        let loan = self.loan.as_ref().filter(|loan| loan.worth > 0.0);
        let trust = self.seen / (self.seen + PRIOR_WEIGHT + loan.map_or(0.0, |loan| loan.worth));
        let half_widths = std::array::from_fn(|at| {
            let assumed = loan.map_or(LEVELS[at].1, |loan| loan.sizes[at]);
            let learned = self.errors.conformal(self.asked[at]).unwrap_or(assumed);
            // The floor keeps an interval an interval when nothing has moved for a long time.
            draft.scale * (trust * learned + (1.0 - trust) * assumed).max(0.05)
        });
        let center = draft.center + self.bias() * draft.scale;
        Calibrated { center, half_widths, deviation: draft.scale * self.variance.sqrt() }
    }

    fn bias(&self) -> f64 {
        let noise =
            BIAS_Z_SCORE * BIAS_Z_SCORE * self.variance / (self.seen + 1.0).min(2.0 * AVERAGING_WINDOW);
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
        let size = ((actual - center) / draft.scale).abs();
        self.errors.push(size);
        self.loan.iter_mut().for_each(|loan| loan.test(size, weight));
        self.seen += weight;
        let rate = weight / (self.seen + PRIOR_WEIGHT).min(AVERAGING_WINDOW);
        // One wild reading must not own the averages.
        let error = ((actual - draft.center) / draft.scale - self.mean).clamp(-10.0, 10.0);
        self.mean += rate * error;
        self.variance += rate * (error * error - self.variance);
        for ((asked, (level, _)), hit) in self.asked.iter_mut().zip(LEVELS).zip(hits) {
            *asked += ADAPTATION * weight * (level - f64::from(hit));
            *asked = asked.clamp(level - MAX_ADAPTED, (level + MAX_ADAPTED).min(0.995));
        }
    }

    /// Keeps this share of the evidence, the newest first, and no more than `most` errors.
    pub(crate) fn discount(&mut self, confidence: f64, most: usize) {
        let before = self.errors.len();
        self.errors.keep_newest(((before as f64 * confidence) as usize).min(most));
        self.seen *= self.errors.len() as f64 / before.max(1) as f64;
    }

    /// From its own errors alone, so that nothing borrowed is passed on.
    pub(crate) fn lend(&self, category: &Untrusted) -> Option<Residuals> {
        (self.seen >= LENT.0).then(|| Residuals {
            category: category.clone(),
            sizes: LEVELS.map(|(level, _)| self.errors.quantile(level)),
            worth: self.seen.min(LENT.1),
        })
    }

    /// Only while the lender has seen more, and never again after one has been wrong.
    pub(crate) fn borrow(&mut self, lent: &Residuals, trust: f64) -> bool {
        let worth = trust * lent.worth.clamp(0.0, LENT.1);
        let is_better = self.loan.as_ref().is_none_or(|loan| loan.worth > 0.0 && worth > loan.worth);
        let is_taken = is_better && worth > self.seen && lent.sizes.is_sorted();
        if is_taken {
            let sizes = std::array::from_fn(|at| {
                lent.sizes[at].clamp(LEVELS[at].1 / MAX_BORROWED_FACTOR, LEVELS[at].1 * MAX_BORROWED_FACTOR)
            });
            self.loan = Some(BorrowedResiduals { sizes, worth, tested: 0.0, missed: 0.0 });
        }
        is_taken
    }

    pub(crate) fn repay(&mut self) {
        self.loan = None;
    }

    pub(crate) fn samples(&self) -> usize {
        self.errors.len()
    }
}
