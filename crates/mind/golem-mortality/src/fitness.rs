//! The epistemic clock: whether the Golem's predictions still fit its world.

use serde::{Deserialize, Serialize};

/// The weight of each new prediction: the averages forget half in about 100.
const RATE: f64 = 0.007;
/// A Golem that stays unfit for this many predictions is not going to recover, and while it lingers its
/// phase holds the owner's strategy back.
const PATIENCE: u32 = 72;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fitness {
    coverage: f64,
    /// The Golem's part of its own and the baseline's scores together. One half is a tie.
    recent_loss: f64,
    lifelong_loss: f64,
    compared: f64,
    unfit_for: u32,
}

impl Fitness {
    pub(crate) fn new() -> Self {
        Self { coverage: 0.9, recent_loss: 0.5, lifelong_loss: 0.5, compared: 0.0, unfit_for: 0 }
    }

    pub(crate) fn grade(&mut self, hit: bool, score: f64, naive_score: Option<f64>) {
        self.coverage += RATE * (f64::from(hit) - self.coverage);
        if let Some(naive_score) = naive_score.filter(|naive_score| naive_score + score > 0.0) {
            let loss = score / (score + naive_score);
            self.compared += 1.0;
            self.recent_loss += RATE * (loss - self.recent_loss);
            self.lifelong_loss += (loss - self.lifelong_loss) / self.compared;
        }
        self.unfit_for = if self.level() < 0.5 { self.unfit_for + 1 } else { 0 };
    }

    /// From 1, fit, to 0, senescent. Only decline counts against the baseline: in a world where the
    /// baseline always wins, an heir would do no better.
    pub(crate) fn level(&self) -> f64 {
        if self.unfit_for >= PATIENCE {
            return 0.0;
        }
        let covers = (self.coverage - 0.55) / 0.2;
        let keeps_up = (0.35 - (self.recent_loss - self.lifelong_loss.max(0.5))) / 0.2;
        covers.min(keeps_up).clamp(0.0, 1.0)
    }
}

/// The least fitness that any Golem could have on a run of predictions, whenever it was born.
#[derive(Clone, Debug)]
pub struct WorstFitness(Fitness);

impl Default for WorstFitness {
    fn default() -> Self {
        Self(Fitness::new())
    }
}

impl WorstFitness {
    /// Takes the next graded prediction.
    pub fn grade(&mut self, hit: bool, score: f64, naive_score: Option<f64>) {
        let (worst, newborn) = (&mut self.0, Fitness::new());
        worst.coverage = worst.coverage.min(newborn.coverage);
        worst.recent_loss = worst.recent_loss.max(newborn.recent_loss);
        worst.grade(hit, score, naive_score);
    }

    /// Whether the clock is full with room to spare. It starts to fall at a coverage of 0.75 or a loss of 0.65, and holds
    /// back the oldest Golem's orders at 0.717 or 0.683. The room is for lessons, which widen or narrow a forecast a little.
    pub fn is_ample(&self) -> bool {
        self.0.coverage >= 0.77 && self.0.recent_loss <= 0.6
    }
}
