//! Running totals of how predictions and actions have done.

use serde::{Deserialize, Serialize};

use crate::Resolution;
use crate::calibrator::{LEVELS, PUBLISHED_LEVEL};

/// The record of a set of predictions. Each measure is `None` until something has been graded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scorecard {
    graded: u64,
    void: u64,
    hits: [u64; LEVELS.len()],
    width: f64,
    /// Both scores count only predictions that had a baseline.
    score: f64,
    naive_score: f64,
}

impl Scorecard {
    /// Counts one more prediction.
    pub fn add(&mut self, resolution: &Resolution) {
        match &resolution.grade {
            None => self.add_void(),
            Some(grade) => {
                let width = resolution.prediction.upper - resolution.prediction.lower;
                self.add_graded(width, grade.hits, grade.naive_score.map(|naive| (grade.score, naive)));
            }
        }
    }

    /// Counts a prediction that had no reading to be graded by.
    pub fn add_void(&mut self) {
        self.void += 1;
    }

    /// Counts a graded interval of this width. `scores` are its own and the baseline's, if there was a baseline.
    #[inline]
    pub fn add_graded(&mut self, width: f64, hits: [bool; LEVELS.len()], scores: Option<(f64, f64)>) {
        self.graded += 1;
        self.hits.iter_mut().zip(hits).for_each(|(hits, hit)| *hits += u64::from(hit));
        self.width += width;
        if let Some((score, naive_score)) = scores {
            self.score += score;
            self.naive_score += naive_score;
        }
    }

    /// How many predictions were graded.
    pub fn graded(&self) -> u64 {
        self.graded
    }

    /// How many had no reading to be graded by.
    pub fn void(&self) -> u64 {
        self.void
    }

    /// The share of intervals that held.
    pub fn coverage(&self) -> Option<f64> {
        self.mean(self.hits[PUBLISHED_LEVEL] as f64)
    }

    /// The mean width of the intervals.
    pub fn width(&self) -> Option<f64> {
        self.mean(self.width)
    }

    /// The interval score over the naive baseline's. Under 1 is skill.
    pub fn score_ratio(&self) -> Option<f64> {
        (self.naive_score > 0.0).then(|| self.score / self.naive_score)
    }

    /// The mean gap between claimed and actual coverage of the 50%, 80%, 90% and 95% intervals.
    pub fn calibration_error(&self) -> Option<f64> {
        let gaps = LEVELS
            .iter()
            .zip(self.hits)
            .map(|(&(level, _), hits)| Some((self.mean(hits as f64)? - level).abs()));
        gaps.sum::<Option<f64>>().map(|total| total / LEVELS.len() as f64)
    }

    fn mean(&self, total: f64) -> Option<f64> {
        (self.graded > 0).then(|| total / self.graded as f64)
    }
}

/// The count, sum and spread of a series of gains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    count: u64,
    sum: f64,
    squares: f64,
}

impl Tally {
    /// Counts one more gain.
    pub fn add(&mut self, gain: f64) {
        self.count += 1;
        self.sum += gain;
        self.squares += gain * gain;
    }

    /// Counts all of another tally's gains.
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    /// How many gains were counted.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// Their mean, or 0 if there are none.
    pub fn mean(&self) -> f64 {
        self.sum / self.count.max(1) as f64
    }

    /// Keeps this share of the evidence, and the same mean.
    pub fn discount(&mut self, share: f64) {
        let count = (self.count as f64 * share) as u64;
        let kept = count as f64 / self.count.max(1) as f64;
        *self = Self { count, sum: self.sum * kept, squares: self.squares * kept };
    }

    /// Their mean over their standard deviation, or 0 if they do not vary.
    pub fn sharpe(&self) -> f64 {
        let count = self.count.max(1) as f64;
        let mean = self.sum / count;
        let variance = self.squares / count - mean * mean;
        if variance > 0.0 { mean / variance.sqrt() } else { 0.0 }
    }

    /// How many standard errors the sum is from zero. It is self-normalized, so it stays finite when every
    /// gain is the same.
    pub fn significance(&self) -> f64 {
        if self.squares > 0.0 { self.sum / self.squares.sqrt() } else { 0.0 }
    }
}
