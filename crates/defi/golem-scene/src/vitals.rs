//! How the living Golem is.

use golem_core::{Amount, Pad, Span, Untrusted};
use golem_daimon::Emotion;
use golem_heartbeat::CorticalState;
use golem_mortality::Phase;
use golem_ta::Regime;
use serde::{Deserialize, Serialize};

/// A living Golem's signals. Shares run from 0 to 1, and feelings from -1 to 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vitals {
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
    /// The clocks of credit, forecasts and youth.
    pub clocks: [f64; 3],
    /// What it has spent a day on hosting and models, once that is known.
    pub daily_burn: Option<f64>,
    /// How long its credit lasts at that rate, if it can run out.
    pub credit_lasts: Option<Span>,
    /// The market's regime.
    pub regime: Untrusted,
    /// The name of its emotion, unless affect is off.
    pub emotion: Option<Emotion>,
    /// Its feeling over the last few ticks.
    pub feeling: Pad,
    /// The same over the last few dozen.
    pub mood: Pad,
    /// What its somatic markers say of the present.
    pub gut: f32,
    /// Why it is wary, if it is.
    pub unease: Option<Untrusted>,
    /// How roused by surprise it is.
    pub arousal: f64,
    /// The last forecast's error, in half-widths.
    pub surprise: f64,
    /// The share of this life's intervals that held.
    pub coverage: Option<f64>,
    /// Their score over the naive baseline's.
    pub score_ratio: Option<f64>,
    /// The share of equity at risk.
    pub exposure: f64,
    /// How many entries its Grimoire holds.
    pub memories: usize,
    /// How many lessons it acts on.
    pub lessons: usize,
    /// How many hypotheses are under test.
    pub hypotheses: usize,
    /// How many gated rules may act.
    pub open_gates: usize,
    /// Whether it is waiting for a model.
    pub thinking: bool,
    /// Whether its owner has paused it.
    pub paused: bool,
    /// Whether a limit has stopped it.
    pub halted: bool,
    /// Whether it is closing its position to die.
    pub dying: bool,
}

impl Vitals {
    /// `spent` is what this life has paid for hosting and models, and `credit` what it may, if it can run out.
    pub(crate) fn of(state: &CorticalState, spent: Option<f64>, credit: Option<Amount>) -> Self {
        let spent = spent.filter(|_| state.age.seconds() > 0);
        let daily_burn = spent.map(|spent| spent / state.age.over(Span::DAY));
        let lasts = |(spent, burn): (f64, f64)| {
            let days = (credit?.to_f64() - spent).max(0.0) / burn;
            Span::nearest(days * 86_400.0).ok().filter(|_| burn > 0.0)
        };
        let affect = state.affect;
        Self {
            generation: state.generation,
            age: state.age,
            ticks: state.ticks,
            phase: state.phase,
            vitality: state.vitality,
            clocks: [state.clocks.economic, state.clocks.epistemic, state.clocks.stochastic],
            daily_burn,
            credit_lasts: spent.zip(daily_burn).and_then(lasts),
            regime: Untrusted::new(Regime::NAMES.get(state.regime).unwrap_or(&"")),
            emotion: affect.map(|affect| affect.label),
            feeling: affect.map(|affect| affect.emotion).unwrap_or_default(),
            mood: affect.map(|affect| affect.mood).unwrap_or_default(),
            gut: affect.map_or(0.0, |affect| affect.gut),
            unease: affect.and_then(|affect| affect.unease).map(|why| why.to_string().into()),
            arousal: state.arousal,
            surprise: state.surprise.min(1e6),
            coverage: state.coverage,
            score_ratio: state.score_ratio,
            exposure: state.exposure,
            memories: state.memories,
            lessons: state.lessons,
            hypotheses: state.hypotheses,
            open_gates: state.open_gates,
            thinking: state.thinking,
            paused: state.paused,
            halted: state.halted,
            dying: state.dying,
        }
    }
}
