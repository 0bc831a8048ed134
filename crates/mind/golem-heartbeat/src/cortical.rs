//! A snapshot of a Golem's signals, for anything that shows them.

use golem_core::Span;
use golem_daimon::Affect;
use golem_mortality::{Life, Phase, Vitality};
use golem_oracle::Oracle;
use serde::{Deserialize, Serialize};

use crate::{ActionDomain, Engine, Periods};

/// What a living Golem perceives and how it is doing. Measures of its predictions are for this life and
/// the domain's first category, and are `None` until one has been graded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CorticalState {
    /// How many came before it.
    pub generation: u32,
    /// How long it has lived.
    pub age: Span,
    /// How many ticks it has lived.
    pub ticks: u64,
    /// Its phase.
    pub phase: Phase,
    /// The product of its clocks.
    pub vitality: f64,
    /// Its clocks.
    pub clocks: Vitality,
    /// The present regime's position among the domain's.
    pub regime: usize,
    /// How roused by surprise it is, from 0 to 1.
    pub arousal: f64,
    /// Its three timescales.
    pub periods: Periods,
    /// The share of its intervals that held.
    pub coverage: Option<f64>,
    /// Their mean width.
    pub width: Option<f64>,
    /// Their score over the naive baseline's.
    pub score_ratio: Option<f64>,
    /// The mean gap between claimed and actual coverage.
    pub calibration_error: Option<f64>,
    /// How many predictions wait to be graded.
    pub open_predictions: usize,
    /// How many items have its full attention.
    pub active_items: usize,
    /// How many gated rules may act.
    pub open_gates: usize,
    /// How many lessons it acts on.
    pub lessons: usize,
    /// How many entries its Grimoire holds.
    pub memories: usize,
    /// How it feels, unless affect is off.
    pub affect: Option<Affect>,
    /// How many dreams its line has had.
    pub dreams: u64,
    /// How many of their hypotheses are under test.
    pub hypotheses: usize,
    /// The last forecast's error, in half-widths.
    pub surprise: f64,
    /// The error that is worth asking a model about.
    pub surprise_threshold: f64,
    /// Whether it is waiting for a model.
    pub thinking: bool,
    /// The share of today's cap on models that is spent or set aside.
    pub burn: f64,
    /// The owner's equity.
    pub equity: f64,
    /// The share of equity at risk.
    pub exposure: f64,
    /// Whether one of the owner's limits has stopped it.
    pub halted: bool,
    /// Whether the owner has paused it.
    pub paused: bool,
    /// Whether it has accepted death, and is closing its position.
    pub dying: bool,
}

impl<D: ActionDomain> Engine<D> {
    pub(crate) fn cortical(&self, life: &Life) -> CorticalState {
        let score = self.chronicle.categories.first().copied().unwrap_or_default();
        let standing = self.domain.standing();
        CorticalState {
            generation: life.generation(),
            age: self.now - life.born(),
            ticks: life.ticks(),
            phase: life.phase(),
            vitality: life.vitality().level(),
            clocks: life.vitality(),
            regime: self.domain.regime(),
            arousal: self.clock.arousal(),
            periods: self.clock.periods(),
            coverage: score.coverage(),
            width: score.width(),
            score_ratio: score.score_ratio(),
            calibration_error: score.calibration_error(),
            open_predictions: self.oracle.as_ref().map_or(0, Oracle::open_predictions),
            active_items: self.oracle.as_ref().map_or(0, Oracle::active_items),
            open_gates: self.evidence.as_ref().map_or(0, |evidence| evidence.open_gates()),
            lessons: self.grimoire.lessons_in_force(),
            memories: self.grimoire.entries().len(),
            affect: self.settings.mind.affect.then(|| {
                let mut affect = self.daimon.affect(&self.experience.situation);
                affect.mood = self.with_contagion(affect.mood);
                affect
            }),
            dreams: self.dreamer.count,
            hypotheses: self.hypotheses(),
            surprise: self.experience.surprise,
            surprise_threshold: self.counsel.router.threshold(),
            thinking: self.pending_model_request().is_some(),
            burn: self.model_setup().map_or(0.0, |model_setup| {
                self.counsel.purse.spent(self.now) as f64 / model_setup.terms.daily_cap.max(1) as f64
            }),
            equity: standing.equity,
            exposure: standing.exposure,
            halted: self.policy.halted_by().is_some(),
            paused: self.paused,
            dying: self.dying_of.is_some(),
        }
    }
}
