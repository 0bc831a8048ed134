//! Decides what a Golem publishes. It sends each thing once, and repeats a threat only once that has grown or faded.

use golem_core::Timestamp;
use golem_dreams::Skill;
use golem_grimoire::{Entry, EntryId};
use serde::{Deserialize, Serialize};

use crate::{PeerMessage, Scent, Sign};

/// A fall of this share from a recent peak is a threat. The peak closes this share of the gap on each tick.
const SUDDEN_FALL: f64 = 0.03;
const PEAK_DECAY: f64 = 0.02;
/// A Golem that joins late tells of its past a little at a time.
const ENTRIES_A_TICK: usize = 32;
const MAX_SCENTS: usize = 64;

/// What a Golem and its predecessors have already published.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PublishThrottle {
    peak: f64,
    fall: f64,
    last_entry: EntryId,
    scents: Vec<(Scent, Timestamp)>,
    /// Each skill's number, and how often it had been tried.
    skills: Vec<(u64, f32)>,
}

impl PublishThrottle {
    /// Follows equity for a tick, and gives the threat if it has fallen suddenly.
    pub fn watch(&mut self, equity: f64) -> Option<Scent> {
        self.peak = equity.max(self.peak + PEAK_DECAY * (equity - self.peak));
        self.fall = if self.peak > 0.0 { (1.0 - equity / self.peak).clamp(0.0, 1.0) } else { 0.0 };
        (self.fall >= SUDDEN_FALL).then(|| Scent::of(Sign::Loss, self.fall))
    }

    /// The share of equity that has lately been lost.
    pub fn fall(&self) -> f64 {
        self.fall
    }

    /// Measures from the next tick's equity.
    pub fn forget_peak(&mut self) {
        self.peak = 0.0;
    }

    /// The scent as a message, unless it has been laid within its half-life and is no larger now.
    pub fn lay(&mut self, scent: Scent, now: Timestamp) -> Option<PeerMessage> {
        self.scents.retain(|(old, at)| now - *at < old.sign.sort().half_life());
        let is_known = |(old, _): &(Scent, _)| {
            (old.sign, old.when) == (scent.sign, scent.when) && old.size >= scent.size
        };
        (self.scents.len() < MAX_SCENTS && !self.scents.iter().any(is_known)).then(|| {
            self.scents.push((scent, now));
            PeerMessage::Scent(scent)
        })
    }

    /// What is new among a Grimoire's entries, and may leave.
    pub fn entries(&mut self, entries: &[Entry]) -> Vec<PeerMessage> {
        let new = &entries[entries.partition_point(|entry| entry.id <= self.last_entry)..];
        let new = &new[..new.len().min(ENTRIES_A_TICK)];
        self.last_entry = new.last().map_or(self.last_entry, |entry| entry.id);
        new.iter().filter_map(PeerMessage::of).collect()
    }

    /// The skills whose record has changed.
    pub fn skills(&mut self, skills: &[Skill]) -> Vec<PeerMessage> {
        let record = |skill: &Skill| (skill.id, skill.paid + skill.failed);
        let known = std::mem::replace(&mut self.skills, skills.iter().map(record).collect());
        skills
            .iter()
            .filter(|skill| !known.contains(&record(skill)))
            .cloned()
            .map(PeerMessage::Skill)
            .collect()
    }
}
