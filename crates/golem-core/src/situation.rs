//! What the world is like at one moment, in a form that memory, affect and dreams share.

use serde::{Deserialize, Serialize};

/// A feature counts as low or high from this many of its usual deviations.
const MARKED: f32 = 0.75;

/// One measure of a situation, by what it means to be at each end. Each reads after "when".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    /// Such as "the last days fell".
    pub low: &'static str,
    /// Such as "the last days rose".
    pub high: &'static str,
}

/// The value of each of a domain's features, in usual deviations from its usual level. Unused ones are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Situation(pub [f32; Self::FEATURES]);

impl Situation {
    /// The most features that a domain may have.
    pub const FEATURES: usize = 8;

    /// Which features are low, and which high.
    #[inline]
    pub fn signs(&self) -> Signs {
        let sign = |value: f32| u16::from(value < -MARKED) | u16::from(value > MARKED) << 1;
        Signs(self.0.iter().rev().fold(0, |signs, &value| signs << 2 | sign(value)))
    }

    /// From 1 for the same situation toward 0. Two taken at random score about 0.2.
    #[inline]
    pub fn likeness(&self, other: &Self) -> f32 {
        let squares: f32 = self.0.iter().zip(other.0).map(|(own, other)| (own - other) * (own - other)).sum();
        3.0 / (3.0 + squares)
    }
}

/// A set of features' ends: what is so in a situation, or what must be so for a claim to apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Signs(u16);

impl Signs {
    /// No condition at all.
    pub const ALWAYS: Self = Self(0);
    /// How many ends there are.
    pub const ENDS: usize = 2 * Situation::FEATURES;

    /// One end alone: the first feature's low, its high, and so on.
    pub fn end(position: usize) -> Self {
        Self(1 << position)
    }

    /// The position of each of its ends.
    #[inline]
    pub fn ends(self) -> impl Iterator<Item = usize> {
        let rest = |&bits: &u16| Some(bits & bits.wrapping_sub(1));
        let left = std::iter::successors(Some(self.0), rest).take_while(|&bits| bits != 0);
        left.map(|bits| bits.trailing_zeros() as usize)
    }

    /// The ends of both.
    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether all of its ends are among those present.
    #[inline]
    pub fn holds_in(self, present: Self) -> bool {
        self.0 & !present.0 == 0
    }

    /// What each of its ends means.
    pub fn meanings(self, features: &[Feature]) -> Vec<&'static str> {
        let meaning = |end: usize| features.get(end / 2).map(|feature| [feature.low, feature.high][end % 2]);
        self.ends().filter_map(meaning).collect()
    }

    /// The start of a sentence, such as "When the last days fell".
    pub fn clause(self, features: &[Feature]) -> String {
        match self.meanings(features).join(" and ") {
            none if none.is_empty() => "On the whole".into(),
            words => format!("When {words}"),
        }
    }
}

/// A feeling. Each part is from -1 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pad {
    /// Whether things go well.
    pub pleasure: f32,
    /// How stirred it is.
    pub arousal: f32,
    /// Whether it feels in control.
    pub dominance: f32,
}

impl Pad {
    /// A feeling with these three parts.
    pub const fn new(pleasure: f32, arousal: f32, dominance: f32) -> Self {
        Self { pleasure, arousal, dominance }
    }

    /// Above zero where two feelings are alike, and larger the stronger they are.
    #[inline]
    pub fn accord(self, other: Self) -> f32 {
        self.pleasure * other.pleasure + self.arousal * other.arousal + self.dominance * other.dominance
    }

    /// How far it is from no feeling.
    pub fn strength(self) -> f32 {
        self.accord(self).sqrt()
    }

    /// Each part multiplied.
    pub fn times(self, factor: f32) -> Self {
        Self::new(self.pleasure * factor, self.arousal * factor, self.dominance * factor)
    }

    /// This share of the way to another.
    #[inline]
    pub fn toward(self, other: Self, share: f32) -> Self {
        // Cut off, so that a feeling that fades does not end in slow subnormal arithmetic.
        let part = |from: f32, to: f32| {
            Some(from + (to - from) * share).filter(|part| part.abs() > 1e-12).unwrap_or(0.0)
        };
        Self::new(
            part(self.pleasure, other.pleasure),
            part(self.arousal, other.arousal),
            part(self.dominance, other.dominance),
        )
    }
}
