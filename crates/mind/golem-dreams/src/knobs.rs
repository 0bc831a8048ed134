//! The parameters that an owner lets a Golem tune.

use golem_core::{Rng, Untrusted};
use serde::{Deserialize, Serialize};

/// A parameter, and the values that it may take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Knob {
    /// Its name.
    pub name: Untrusted,
    /// Its values as they would be written, in rising order. There is at least one.
    pub values: Vec<String>,
    /// The position of the owner's own.
    pub written: usize,
}

/// A position on each knob. No value outside the owner's ranges can be named by one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tuning(Vec<usize>);

impl Tuning {
    /// The owner's own values.
    pub fn written(knobs: &[Knob]) -> Self {
        Self(knobs.iter().map(|knob| knob.written).collect())
    }

    /// The same with one knob at one of its values, or `None` if there is no such knob or value.
    pub fn with(&self, knobs: &[Knob], name: &str, value: &str) -> Option<Self> {
        let (mut changed, at) = (self.clone(), knobs.iter().position(|knob| knob.name.is(name))?);
        changed.0[at] = knobs[at].values.iter().position(|known| known == value)?;
        Some(changed)
    }

    /// The same with a knob turned at random, and sometimes a second.
    pub fn varied(&self, knobs: &[Knob], rng: &mut Rng) -> Self {
        let mut varied = self.clone();
        for _ in 0..=rng.below(2) {
            let at = rng.below(knobs.len());
            varied.0[at] = rng.below(knobs[at].values.len());
        }
        varied
    }

    /// Each knob's name and value.
    pub fn values<'a>(&self, knobs: &'a [Knob]) -> impl Iterator<Item = (&'a Untrusted, &'a str)> {
        knobs.iter().zip(&self.0).map(|(knob, &at)| (&knob.name, knob.values[at].as_str()))
    }

    /// As `fast = 12h, slow = 7d`.
    pub fn words(&self, knobs: &[Knob]) -> String {
        Vec::from_iter(self.values(knobs).map(|(name, value)| format!("{name} = {value}"))).join(", ")
    }

    /// How far along its range each knob is, from 0 to 1.
    pub fn point(&self, knobs: &[Knob]) -> Vec<f32> {
        knobs
            .iter()
            .zip(&self.0)
            .map(|(knob, &at)| at as f32 / (knob.values.len() - 1).max(1) as f32)
            .collect()
    }
}
