//! Gut feelings: about situations, and about settings of a strategy.

use std::collections::VecDeque;

use golem_core::Situation;
use serde::{Deserialize, Serialize};

const MAX_MARKERS: usize = 64;
const MAX_POINTS: usize = 256;
/// How far a point's valence reaches, as a share of a parameter's range.
const REACH: f32 = 0.12;

/// How it felt after each of the latest situations that led to something strong.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Markers(VecDeque<(Situation, f32)>);

impl Markers {
    pub(crate) fn mark(&mut self, before: Situation, valence: f32) {
        if self.0.len() == MAX_MARKERS {
            self.0.pop_front();
        }
        self.0.push_back((before, valence));
    }

    /// From -1 to 1. It takes several near markers that agree to move it far from 0.
    pub(crate) fn gut(&self, situation: &Situation) -> f32 {
        let (sum, weight) = self.0.iter().fold((0.0, 1.0), |(sum, weight), (marked, valence)| {
            let near = marked.likeness(situation);
            (sum + near * near * valence, weight + near * near)
        });
        sum / weight
    }

    pub(crate) fn fade(&mut self, share: f32) {
        self.0.iter_mut().for_each(|(_, valence)| *valence *= share);
    }
}

/// How each tried setting of a strategy's parameters felt, spread to the settings around it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Landscape(VecDeque<(Vec<f32>, f32)>);

impl Landscape {
    /// Records a valence from -1 to 1. Each part of the point is from 0 to 1.
    pub fn mark(&mut self, point: Vec<f32>, valence: f32) {
        if self.0.len() == MAX_POINTS {
            self.0.pop_front();
        }
        self.0.push_back((point, valence));
    }

    /// How much a point draws the Golem: its valence, and more the less is known there.
    pub fn appeal(&self, point: &[f32]) -> f32 {
        let (sum, weight) = self.0.iter().fold((0.0, 0.0), |(sum, weight), (marked, valence)| {
            let squares: f32 = marked.iter().zip(point).map(|(a, b)| (a - b) * (a - b)).sum();
            let near = REACH * REACH / (REACH * REACH + squares);
            (sum + near * near * valence, weight + near * near)
        });
        sum / (weight + 0.5) + 1.0 / (weight + 1.0).sqrt()
    }
}
