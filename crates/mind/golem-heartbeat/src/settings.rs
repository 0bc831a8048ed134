//! Everything that configures an engine.

use golem_mortality::LifeSettings;
use golem_oracle::{AttentionSettings, GateSettings};
use golem_safety::Limits;
use serde::{Deserialize, Serialize};

/// Which parts of the mind are on. The owner's rules and limits work with none of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Faculties {
    /// Predictions.
    pub oracle: bool,
    /// Shadow records, gates and lessons. Without them, every rule is a mandate.
    pub gate: bool,
    /// Death and running costs.
    pub mortality: bool,
}

impl Faculties {
    /// A whole Golem.
    pub const ALL: Self = Self { oracle: true, gate: true, mortality: true };
    /// The owner's rules alone.
    pub const NONE: Self = Self { oracle: false, gate: false, mortality: false };
}

/// An engine's settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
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
        }
    }
}
