//! Plutchik's eight emotions, as directions in the space of feelings.

use std::fmt;

use golem_core::Pad;
use serde::{Deserialize, Serialize};

/// A feeling weaker than this has no name.
const MIN_NAMED_STRENGTH: f32 = 0.2;

/// The name of a feeling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Emotion {
    /// Nothing much.
    Calm,
    /// A gain, while in control.
    Joy,
    /// Quiet times that go as it expected.
    Trust,
    /// A sudden loss that it did not foresee.
    Fear,
    /// Something unforeseen that did no harm.
    Surprise,
    /// A long decline.
    Sadness,
    /// A loss that it had allowed for.
    Disgust,
    /// Being kept from acting.
    Anger,
    /// Stirred, and in control.
    Anticipation,
}

impl Emotion {
    const DIRECTIONS: [(Self, Pad); 8] = [
        (Self::Joy, Pad::new(0.9, 0.2, 0.35)),
        (Self::Trust, Pad::new(0.3, -0.6, 0.7)),
        (Self::Fear, Pad::new(-0.6, 0.65, -0.45)),
        (Self::Surprise, Pad::new(0.3, 0.8, -0.5)),
        (Self::Sadness, Pad::new(-0.5, -0.4, -0.75)),
        (Self::Disgust, Pad::new(-0.9, -0.2, 0.3)),
        (Self::Anger, Pad::new(-0.7, 0.65, 0.3)),
        (Self::Anticipation, Pad::new(0.2, 0.7, 0.7)),
    ];

    /// The emotion that a feeling points most nearly toward.
    pub fn of(feeling: Pad) -> Self {
        let fit = |direction: Pad| feeling.accord(direction) / direction.strength();
        let nearest = Self::DIRECTIONS.into_iter().max_by(|a, b| fit(a.1).total_cmp(&fit(b.1)));
        nearest
            .filter(|_| feeling.strength() >= MIN_NAMED_STRENGTH)
            .map_or(Self::Calm, |(emotion, _)| emotion)
    }
}

impl fmt::Display for Emotion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
