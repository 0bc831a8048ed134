//! The pheromone field: signals that fade, unless someone else confirms them.

use std::fmt;

use golem_core::format::count;
use golem_core::{Feature, Signs, Span, Timestamp};
use golem_dreams::Omen;
use serde::{Deserialize, Serialize};

/// Each independent confirmation adds this share of the half-life, up to so many times it.
const EXTENSION: (f64, f64) = (0.5, 4.0);
/// The dead have no reason to flatter themselves, so what they leave lasts this many times as long.
pub(crate) const STAIN_LASTS: f64 = 3.0;
const FADED: f64 = 0.05;
/// A dream never joins more conditions, and more would be room for a message.
const MAX_CONDITIONS: usize = 2;

/// A layer of the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    /// It fades by half in 2 hours.
    Threat,
    /// In 12 hours.
    Opportunity,
    /// In 7 days.
    Wisdom,
}

impl Sort {
    pub(crate) fn half_life(self) -> Span {
        Span::from_seconds(3_600 * [2, 12, 168][self as usize])
    }
}

/// What a scent says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    /// A Golem has lost quickly.
    Loss,
    /// A limit on losses has made one sell.
    Limit,
    /// One has died losing, or of a world that it could not follow.
    Death,
    /// A rule has earned the right to act.
    Gate,
    /// A causal edge: this follows its conditions.
    Edge(Omen),
}

impl Sign {
    /// Its layer.
    pub fn sort(self) -> Sort {
        match self {
            Self::Loss | Self::Limit | Self::Death => Sort::Threat,
            Self::Gate => Sort::Opportunity,
            Self::Edge(_) => Sort::Wisdom,
        }
    }
}

/// It reads after "a Golem".
impl fmt::Display for Sign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Loss => "had a sudden loss",
            Self::Limit => "was stopped by a limit",
            Self::Death => "died in this market",
            Self::Gate => "proved an edge",
            Self::Edge(Omen::Rise) => "found that rises follow",
            Self::Edge(Omen::Fall) => "found that falls follow",
            Self::Edge(Omen::Storm) => "found that storms follow",
        })
    }
}

/// A share of equity, too rough to tell one Golem from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    /// Under 2%.
    Slight,
    /// Under 10%.
    Marked,
    /// Any more.
    Grave,
}

/// All that a Golem can tell a stranger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scent {
    /// What it says.
    pub sign: Sign,
    /// An edge's conditions.
    pub when: Signs,
    /// A threat's loss.
    pub size: Size,
}

impl Scent {
    /// One with no conditions, and a loss of this share of equity.
    pub fn of(sign: Sign, loss: f64) -> Self {
        let size = match loss {
            0.1.. => Size::Grave,
            0.02.. => Size::Marked,
            _ => Size::Slight,
        };
        Self { sign, when: Signs::ALWAYS, size }
    }

    /// A causal edge.
    pub fn edge(when: Signs, omen: Omen) -> Self {
        Self { sign: Sign::Edge(omen), when, size: Size::Slight }
    }

    pub(crate) fn is_sound(self) -> bool {
        match (self.sign, self.when.ends().count()) {
            (Sign::Edge(_), conditions) => (1..=MAX_CONDITIONS).contains(&conditions),
            (_, conditions) => conditions == 0,
        }
    }

    /// It is the same for scents that confirm each other.
    pub fn topic(self) -> String {
        format!("{:?}{:?}", self.sign, Vec::from_iter(self.when.ends())).to_lowercase()
    }

    /// It in words, which read after "a Golem".
    pub fn describe(self, features: &[Feature]) -> String {
        match (self.sign.sort(), self.size) {
            (Sort::Wisdom, _) => format!("{} {}", self.sign, self.when.clause(features).to_lowercase()),
            (Sort::Threat, Size::Marked) => format!("{}, down 2% to 10%", self.sign),
            (Sort::Threat, Size::Grave) => format!("{}, down over 10%", self.sign),
            _ => self.sign.to_string(),
        }
    }
}

/// A scent in the field.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    /// What it says.
    pub scent: Scent,
    /// When it was laid, or last confirmed.
    pub laid: Timestamp,
    /// How many owners have confirmed it, apart from the first.
    pub confirmations: u32,
}

impl Trail {
    /// A fresh one.
    pub fn new(scent: Scent, now: Timestamp) -> Self {
        Self { scent, laid: now, confirmations: 0 }
    }

    /// Renews and extends it. The caller vouches that this is from an owner who had no part in it.
    pub fn confirm(&mut self, scent: Scent, now: Timestamp) {
        self.scent.size = self.scent.size.max(scent.size);
        (self.laid, self.confirmations) = (self.laid.max(now), self.confirmations.saturating_add(1));
    }

    /// The time in which it fades by half.
    pub fn half_life(&self) -> Span {
        let extended = (1.0 + EXTENSION.0 * f64::from(self.confirmations)).min(EXTENSION.1);
        let lasting = if self.scent.sign == Sign::Death { STAIN_LASTS } else { 1.0 };
        Span::from_seconds((self.scent.sign.sort().half_life().seconds() as f64 * extended * lasting) as i64)
    }

    /// From 1 down to 0.
    pub fn strength(&self, now: Timestamp) -> f64 {
        fading(now - self.laid, self.half_life())
    }

    /// Whether it is too faint to count.
    pub fn has_faded(&self, now: Timestamp) -> bool {
        self.strength(now) < FADED
    }

    /// It as a sentence with no full stop.
    pub fn describe(&self, features: &[Feature]) -> String {
        let confirmed = count(self.confirmations.into(), "other owner");
        format!("A Golem {}; confirmed by {confirmed}", self.scent.describe(features))
    }
}

pub(crate) fn fading(age: Span, half_life: Span) -> f64 {
    libm::exp2(-age.over(half_life).max(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sort_fades_at_its_own_pace_and_confirmation_has_a_cap() {
        let now = Timestamp::from_unix(0);
        let hours = |trail: Trail| trail.half_life().over(Span::HOUR);
        let [threat, gate, stain] =
            [Sign::Loss, Sign::Gate, Sign::Death].map(|sign| Trail::new(Scent::of(sign, 0.0), now));
        let mut wisdom = Trail::new(Scent::edge(Signs::end(3), Omen::Fall), now);
        assert_eq!([threat, gate, stain, wisdom].map(hours), [2.0, 12.0, 6.0, 168.0]);
        assert!(threat.has_faded(now + Span::from_seconds(9 * 3_600)) && !stain.has_faded(now + Span::DAY));
        (0..100).for_each(|_| wisdom.confirm(wisdom.scent, now));
        assert_eq!(hours(wisdom), 4.0 * 168.0);
    }
}
