//! The ledger of open predictions: making them, and grading them when their time comes.

use std::collections::VecDeque;

use golem_core::{Category, Draft, PredictionDomain, Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::COVERAGE;
use crate::attention::{Attention, AttentionSettings, AttentionTier};
use crate::calibrator::{Calibrator, LEVELS, PUBLISHED_LEVEL, Residuals};
use crate::window::Window;

/// The naive baseline is the middle 90% of this many past changes.
const BASELINE_WINDOW: usize = 720;
/// The baseline is not scored with fewer changes than this.
const MIN_BASELINE: usize = 30;
/// At most this many outcomes are learned for each horizon's length of time. More would be near copies,
/// and would push older, different ones out of the windows.
const LESSONS_PER_HORIZON: i64 = 24;
/// Predictions are kept for grading a minute apart, or a sixtieth of a horizon under an hour. At a tick a second, a
/// day's worth would otherwise be 86,400 near copies, in memory and in every snapshot.
const SPACING: i64 = 60;

/// A 90% interval for an item's reading at a later time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    /// Its position among the domain's categories.
    pub category: usize,
    /// When it was made.
    pub made_at: Timestamp,
    /// When it is graded.
    pub resolves_at: Timestamp,
    /// The interval's lower end.
    pub lower: f64,
    /// The interval's upper end.
    pub upper: f64,
    /// The expected standard deviation of the error.
    pub deviation: f64,
    /// The regime in which it was made.
    pub regime: usize,
    /// How many times as wide it is as the domain's draft alone would have made it.
    pub stretch: f64,
}

/// How a prediction turned out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grade {
    /// The reading.
    pub actual: f64,
    /// Whether the interval held it.
    pub hit: bool,
    /// The interval score: width, plus 20 times any miss. Lower is better.
    pub score: f64,
    /// The score of the naive baseline, once that has enough history.
    pub naive_score: Option<f64>,
    /// The error in half-widths: 1 is on the interval's edge.
    pub surprise: f64,
    /// Whether the 50%, 80%, 90% and 95% intervals held it.
    pub hits: [bool; LEVELS.len()],
}

/// A prediction whose time has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resolution {
    /// What was predicted.
    pub prediction: Prediction,
    /// `None` if there was no reading at that time. Nothing is learned from such a prediction.
    pub grade: Option<Grade>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Open {
    prediction: Prediction,
    draft: Draft,
    center: f64,
    half_widths: [f64; LEVELS.len()],
    reading: f64,
    naive: Option<(f64, f64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Track {
    category: Category,
    calibrator: Calibrator,
    changes: Window,
    open: VecDeque<Open>,
    last_learned: Option<Timestamp>,
}

impl Track {
    fn grade(&mut self, open: &Open, actual: f64) -> Grade {
        let Prediction { lower, upper, made_at, .. } = open.prediction;
        let error = (actual - open.center).abs();
        let hits = open.half_widths.map(|half_width| error <= half_width);
        let horizon = self.category.horizon;
        let since = self.last_learned.map_or(horizon, |last| (made_at - last).min(horizon));
        if since >= Span::from_seconds(horizon.seconds() / LESSONS_PER_HORIZON) {
            self.last_learned = Some(made_at);
            self.calibrator.learn(open.draft, open.center, actual, hits, since.over(horizon));
            self.changes.push(actual - open.reading);
        }
        Grade {
            actual,
            hit: hits[PUBLISHED_LEVEL],
            score: interval_score(lower, upper, actual),
            naive_score: open.naive.map(|(lower, upper)| interval_score(lower, upper, actual)),
            surprise: error / open.half_widths[PUBLISHED_LEVEL],
            hits,
        }
    }

    fn has_room(&self, now: Timestamp) -> bool {
        let least = (self.category.horizon.seconds() / SPACING).min(SPACING);
        self.open.back().is_none_or(|last| (now - last.prediction.made_at).seconds() >= least)
    }

    fn naive(&self, reading: f64) -> Option<(f64, f64)> {
        let tail = (1.0 - COVERAGE) / 2.0;
        (self.changes.len() >= MIN_BASELINE)
            .then(|| (reading + self.changes.quantile(tail), reading + self.changes.quantile(1.0 - tail)))
    }
}

fn interval_score(lower: f64, upper: f64, actual: f64) -> f64 {
    let miss = (lower - actual).max(actual - upper).max(0.0);
    upper - lower + miss * 2.0 / (1.0 - COVERAGE)
}

/// Makes, keeps and grades a Golem's predictions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Oracle {
    tracks: Vec<Track>,
    attention: Attention,
    current: Vec<Option<Prediction>>,
}

impl Oracle {
    /// An oracle that has seen nothing.
    pub fn new(domain: &impl PredictionDomain, attention: AttentionSettings) -> Self {
        let mut oracle = Self {
            tracks: Vec::new(),
            current: Vec::new(),
            attention: Attention::new(&domain.items(), attention),
        };
        oracle.revise(domain, attention);
        oracle
    }

    /// Takes on new settings, and any categories that the domain has added after its earlier ones.
    pub fn revise(&mut self, domain: &impl PredictionDomain, attention: AttentionSettings) {
        let track = |category| Track {
            category,
            calibrator: Calibrator::new(),
            changes: Window::new(BASELINE_WINDOW),
            open: VecDeque::new(),
            last_learned: None,
        };
        self.tracks.extend(domain.categories().into_iter().skip(self.tracks.len()).map(track));
        self.current.resize(self.tracks.len(), None);
        self.attention.settings = attention;
    }

    /// Grades each prediction that is due, and voids each whose time passed with no reading.
    pub fn resolve(
        &mut self,
        now: Timestamp,
        domain: &impl PredictionDomain,
        mut each: impl FnMut(Resolution),
    ) {
        for track in &mut self.tracks {
            let reading = domain.reading(track.category.item);
            while let Some(due) = track.open.front().map(|open| open.prediction.resolves_at) {
                let last_chance = due + track.category.grace;
                if now < due || (reading.is_none() && now < last_chance) {
                    break;
                }
                let open = track.open.pop_front().expect("it has a front");
                let grade = reading.filter(|_| now <= last_chance).map(|actual| track.grade(&open, actual));
                if let Some(grade) = &grade {
                    self.attention.notice(track.category.item, grade.surprise);
                }
                each(Resolution { prediction: open.prediction, grade });
            }
        }
    }

    /// Predicts for each item whose turn it is, or for the pinned ones alone. `stretch` widens a category's draft.
    pub fn predict(
        &mut self,
        now: Timestamp,
        domain: &impl PredictionDomain,
        pinned_only: bool,
        stretch: impl Fn(usize) -> f64,
    ) {
        self.attention.tick();
        for (index, track) in self.tracks.iter_mut().enumerate() {
            let item = track.category.item;
            let reading = domain.reading(item).filter(|_| self.attention.is_due(item, pinned_only));
            self.current[index] = reading.map(|reading| {
                let (mut draft, stretch) = (domain.draft(index), stretch(index));
                draft.scale *= stretch;
                let fitted = track.calibrator.calibrate(draft);
                let (center, half_widths) = (fitted.center, fitted.half_widths);
                let prediction = Prediction {
                    category: index,
                    made_at: now,
                    resolves_at: now.after(track.category.horizon),
                    lower: center - half_widths[PUBLISHED_LEVEL],
                    upper: center + half_widths[PUBLISHED_LEVEL],
                    deviation: fitted.deviation,
                    regime: domain.regime(),
                    stretch,
                };
                if track.has_room(now) {
                    let naive = track.naive(reading);
                    track.open.push_back(Open { prediction, draft, center, half_widths, reading, naive });
                }
                prediction
            });
        }
    }

    /// What the latest call to [`Self::predict`] made, by category.
    pub fn current(&self) -> &[Option<Prediction>] {
        &self.current
    }

    /// Moves items between attention tiers, and reports each move.
    pub fn refocus(&mut self, each: impl FnMut(usize, AttentionTier)) {
        self.attention.review(each);
    }

    /// How many items have full attention.
    pub fn active_items(&self) -> usize {
        self.attention.count(AttentionTier::Active)
    }

    /// How many predictions wait to be graded.
    pub fn open_predictions(&self) -> usize {
        self.tracks.iter().map(|track| track.open.len()).sum()
    }

    /// How many past errors the intervals rest on.
    pub fn samples(&self) -> usize {
        self.tracks.iter().map(|track| track.calibrator.samples()).sum()
    }

    /// Takes another oracle's calibration, in each category that both have. Its open predictions are left.
    pub fn inherit(&mut self, parent: &Self) {
        let kind = |track: &Track| (track.category.item, track.category.horizon, track.category.grace);
        for track in &mut self.tracks {
            if let Some(was) = parent.tracks.iter().find(|was| kind(was) == kind(track)) {
                (track.calibrator, track.changes) = (was.calibrator.clone(), was.changes.clone());
            }
        }
    }

    /// The sizes of its errors, in each category that has seen enough.
    pub fn lend(&self) -> impl Iterator<Item = Residuals> {
        self.tracks.iter().filter_map(|track| track.calibrator.lend(&track.category.name))
    }

    /// Starts a category from another Golem's errors, which count for the share `trust` until its own contradict
    /// them. Returns whether it had use for them.
    pub fn borrow(&mut self, category: usize, lent: &Residuals, trust: f64) -> bool {
        self.tracks[category].calibrator.borrow(lent, trust)
    }

    /// Leaves a category to its own errors.
    pub fn repay(&mut self, category: usize) {
        self.tracks[category].calibrator.repay();
    }

    /// Starts its calibration again. Open predictions stay open.
    pub fn forget(&mut self) {
        self.tracks.iter_mut().for_each(|track| track.calibrator = Calibrator::new());
    }

    /// Passes calibration to an heir: the newest `confidence` share of each category's errors, and no more
    /// than `most` of them. Open predictions stay open.
    pub fn bequeath(&mut self, confidence: f64, most: usize) {
        self.tracks.iter_mut().for_each(|track| track.calibrator.discount(confidence, most));
    }
}
