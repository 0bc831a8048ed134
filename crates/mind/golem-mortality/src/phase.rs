//! The five phases of a life, and what each forbids.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Vitality must pass a phase's floor by this much to return to it, so that phases do not flicker.
const PHASE_HYSTERESIS: f64 = 0.03;

/// How well a Golem is. Each phase forbids what the ones before it do, and more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Vitality of 0.7 or more. Nothing is forbidden.
    Thriving,
    /// From 0.5. No closed gate opens.
    Stable,
    /// From 0.3. No new position, no added risk from a gated rule, and no deliberate model.
    Conservation,
    /// From 0.1. No added risk at all, no model and no dreams.
    Declining,
    /// Below 0.1. No attention to anything but what the Golem holds.
    Terminal,
}

/// Something that a phase can forbid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liberty {
    /// Starting to act on a gated rule whose evidence has become enough.
    OpenGate,
    /// Adding risk on a gated rule's word.
    Venture,
    /// Taking a position from none.
    OpenPosition,
    /// Adding to a position.
    AddToPosition,
    /// Predicting items that are not pinned.
    Explore,
    /// Asking the deliberate model.
    Deliberate,
    /// Asking any model unbidden, and dreaming.
    Wonder,
}

impl Phase {
    const FLOORS: [(Self, f64); 4] =
        [(Self::Thriving, 0.7), (Self::Stable, 0.5), (Self::Conservation, 0.3), (Self::Declining, 0.1)];

    /// Whether a Golem in this phase has the liberty.
    pub fn allows(self, liberty: Liberty) -> bool {
        self < match liberty {
            Liberty::OpenGate => Self::Stable,
            Liberty::Venture | Liberty::OpenPosition | Liberty::Deliberate => Self::Conservation,
            Liberty::AddToPosition | Liberty::Wonder => Self::Declining,
            Liberty::Explore => Self::Terminal,
        }
    }

    pub(crate) fn next(self, vitality: f64) -> Self {
        let reached = |&(phase, floor): &(Self, f64)| {
            vitality >= floor + if phase < self { PHASE_HYSTERESIS } else { 0.0 }
        };
        Self::FLOORS.into_iter().find(reached).map_or(Self::Terminal, |(phase, _)| phase)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
