//! When to dream.

use serde::{Deserialize, Serialize};

/// This much feeling, or this many episodes like no other, bring a dream forward.
const EMOTION_TRIGGER: f32 = 3.0;
const NOVELTY_TRIGGER: u32 = 8;

/// What brought a dream on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// It was due.
    Time,
    /// Strong feelings had piled up.
    Emotion,
    /// Much had been new.
    Novelty,
}

/// What has built up since the last dream.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    ticks: u32,
    load: f32,
    novelty: u32,
}

impl Schedule {
    /// Counts an episode, with its charge from 0 to 1.
    pub fn episode(&mut self, charge: f32, is_novel: bool) {
        self.load += charge * charge;
        self.novelty += u32::from(is_novel);
    }

    /// Counts a tick, and says whether to dream: after `every` ticks, and no sooner than a quarter of that.
    /// A dream takes time, so it waits for a tick with no order to send, unless it is as long again overdue.
    pub fn tick(&mut self, every: u32, is_busy: bool) -> Option<Trigger> {
        self.ticks += 1;
        let trigger = match () {
            () if self.ticks < every / 4 || (is_busy && self.ticks / 2 < every) => return None,
            () if self.load >= EMOTION_TRIGGER => Trigger::Emotion,
            () if self.novelty >= NOVELTY_TRIGGER => Trigger::Novelty,
            () if self.ticks >= every => Trigger::Time,
            () => return None,
        };
        *self = Self::default();
        Some(trigger)
    }
}
