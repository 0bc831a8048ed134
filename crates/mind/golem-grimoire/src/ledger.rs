//! Every graded outcome, totalled under each sign that showed before it.
//!
//! The totals are kept apart from the episodes. Those are remembered by how they felt, which would bias a mean.

use golem_core::{Signs, Timestamp};
use golem_oracle::Tally;
use serde::{Deserialize, Serialize};

use crate::{EntryId, Subject};

/// The most lessons that are remembered to have been false.
const MAX_ANTIBODIES: usize = 512;

/// A cell for each end of a feature, and the last for all times.
pub(crate) const CELLS: usize = Signs::ENDS + 1;

/// A lesson that is in force.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    /// Its entry.
    pub entry: EntryId,
    /// When it applies.
    pub when: Signs,
    /// The mean outcome then.
    pub effect: f64,
    /// The share of that to count on. Lessons are picked for being large, so one that only just passed is flattered.
    pub reliance: f64,
    /// From 0 to 1.
    pub confidence: f32,
    /// The generation that last saw it.
    pub generation: u32,
    /// The time of the last outcome behind it.
    pub learned_at: Timestamp,
}

/// What is known of one subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SubjectRecord {
    pub(crate) subject: Subject,
    /// By condition: the outcomes since its lesson was last judged, or all of them if it has none.
    pub(crate) cells: [Tally; CELLS],
    /// Strongest first.
    pub(crate) lessons: Vec<Lesson>,
}

/// A claim that proved false: its subject, its condition, and whether it was of a gain.
pub(crate) type Antibody = (Subject, Signs, bool);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub(crate) accounts: Vec<SubjectRecord>,
    pub(crate) antibodies: Vec<Antibody>,
}

pub(crate) fn condition(cell: usize) -> Signs {
    if cell < Signs::ENDS { Signs::end(cell) } else { Signs::ALWAYS }
}

impl Ledger {
    pub(crate) fn forget(&mut self, gone: &[EntryId]) {
        for account in &mut self.accounts {
            account.lessons.retain(|lesson| gone.binary_search(&lesson.entry).is_err());
        }
    }

    pub(crate) fn immunize(&mut self, antibody: Antibody) {
        self.antibodies.retain(|known| *known != antibody);
        self.antibodies.drain(..self.antibodies.len().saturating_sub(MAX_ANTIBODIES - 1));
        self.antibodies.push(antibody);
    }
}
