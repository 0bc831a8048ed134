//! Going over episodes again, which fixes them in memory and takes the sting out of them.

use crate::{Entry, EntryId, Grimoire, Origin, Relation};

/// The share of its charge that an episode keeps each time.
const REPLAY_DECAY: f32 = 0.6;

/// What there is still to learn from an episode.
fn urgency(entry: &Entry) -> f32 {
    let course = entry.course.as_ref().filter(|_| entry.origin == Origin::Lived);
    course.map_or(0.0, |course| course.error.min(5.0) * (0.1 + entry.charge) * entry.retention)
}

impl Grimoire {
    /// Replays so many episodes, the worst foreseen first, among the latest `among` entries. What led up to each
    /// and what came of it are gone over with it. Returns those that were chosen.
    pub fn replay(&mut self, count: usize, among: usize) -> Vec<EntryId> {
        let first = self.entries.len().saturating_sub(among);
        let latest = &mut self.entries[first..];
        let mut chosen = Vec::new();
        for _ in 0..count {
            let left = latest.iter().filter(|entry| !chosen.contains(&entry.id));
            let best = left.map(|entry| (urgency(entry), entry.id)).max_by(|a, b| a.0.total_cmp(&b.0));
            chosen.extend(best.filter(|&(urgency, _)| urgency > 0.0).map(|(_, id)| id));
        }
        let causes = latest.iter().filter(|entry| chosen.contains(&entry.id));
        let causes = Vec::from_iter(causes.flat_map(|entry| entry.linked(Relation::Cause)));
        for entry in latest {
            let is_near =
                causes.contains(&entry.id) || entry.linked(Relation::Cause).any(|id| chosen.contains(&id));
            if is_near || chosen.contains(&entry.id) {
                entry.rehearse();
                // Cut off, so that it does not decay into slow subnormal arithmetic.
                entry.charge = if entry.charge > 0.01 { entry.charge * REPLAY_DECAY } else { 0.0 };
            }
        }
        chosen
    }
}
