//! Everything that configures an engine.

use golem_mortality::LifeSettings;
use golem_oracle::{AttentionSettings, GateSettings};
use golem_safety::Limits;
use serde::{Deserialize, Serialize};

/// Which parts of the mind are on. The owner's rules and limits work with none of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Faculties {
    /// Predictions.
    pub oracle: bool,
    /// Shadow records and gates. Without them, every rule is a mandate.
    pub gate: bool,
    /// Death and running costs.
    pub mortality: bool,
    /// Memory, affect, dreams and models, as far as [`MindSettings`] allows each.
    pub mind: bool,
}

impl Faculties {
    /// A whole Golem.
    pub const ALL: Self = Self { oracle: true, gate: true, mortality: true, mind: true };
    /// The owner's rules alone.
    pub const NONE: Self = Self { oracle: false, gate: false, mortality: false, mind: false };
}

/// The parts of the mind that an owner can switch off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MindSettings {
    /// The Grimoire.
    pub memory: bool,
    /// The Daimon.
    pub affect: bool,
    /// Dreams. Without them, parameters are as the owner wrote them.
    pub dreams: bool,
    /// Whether an heir starts with what its parent learned.
    pub inheritance: bool,
    /// The most ticks between dreams.
    pub dream_every: u32,
}

impl Default for MindSettings {
    fn default() -> Self {
        Self { memory: true, affect: true, dreams: true, inheritance: true, dream_every: 240 }
    }
}

/// An engine's settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Fixes every random draw.
    pub seed: u64,
    /// Which parts of the mind are on.
    pub faculties: Faculties,
    /// The terms of each life.
    pub life: LifeSettings,
    /// Whether the owner funds a successor at once after every natural death, and not only for a hand-over.
    pub always_succeed: bool,
    /// The owner's limits.
    pub limits: Limits,
    /// How demanding the action gate is.
    pub gate: GateSettings,
    /// How attention is shared out.
    pub attention: AttentionSettings,
    /// Which parts of the mind the owner wants.
    pub mind: MindSettings,
}

impl Settings {
    /// A whole Golem with no limits, on these terms.
    pub fn new(life: LifeSettings) -> Self {
        Self {
            seed: 0,
            faculties: Faculties::ALL,
            life,
            always_succeed: false,
            limits: Limits::default(),
            gate: GateSettings::default(),
            attention: AttentionSettings::default(),
            mind: MindSettings::default(),
        }
    }

    /// Brings each switch in line with the faculties.
    pub(crate) fn settle(&mut self) {
        self.life.immortal |= !self.faculties.mortality;
        let MindSettings { memory, affect, dreams, .. } = &mut self.mind;
        [memory, affect, dreams].into_iter().for_each(|is_on| *is_on &= self.faculties.mind);
    }
}
