//! Every graded outcome, totalled under each sign that showed before it, and the lessons that are acted on.
//!
//! The totals are kept apart from the episodes. Those are remembered by how they felt, which would bias a mean.

use golem_core::{Signs, Timestamp};
use golem_oracle::Tally;
use serde::{Deserialize, Serialize};

use crate::{EntryId, Grimoire, LessonStatus, Subject};

/// A lesson is acted on from this confidence, which an inherited one keeps for four generations.
const HEEDED: f32 = 0.5;
/// In squared standard errors. A lesson at 3 is relied on for 69%, and one at 6 for 90%.
const FLATTERY: f64 = 4.0;
/// The most lessons that are remembered to have been false.
const ANTIBODIES: usize = 512;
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
pub(crate) struct Account {
    pub(crate) subject: Subject,
    /// By condition: the outcomes since its lesson was last judged, or all of them if it has none.
    pub(crate) cells: [Tally; CELLS],
    /// Strongest first.
    lessons: Vec<Lesson>,
}

/// A claim that proved false: its subject, its condition, and whether it was of a gain.
pub(crate) type Antibody = (Subject, Signs, bool);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub(crate) accounts: Vec<Account>,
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
        self.antibodies.drain(..self.antibodies.len().saturating_sub(ANTIBODIES - 1));
        self.antibodies.push(antibody);
    }
}

impl Grimoire {
    /// Names the subjects that outcomes are given for, by position. What it has learned of one that it followed
    /// before is dropped, unless that one is here and `is_same` still.
    pub fn follow(&mut self, subjects: Vec<Subject>, is_same: impl Fn(&Subject) -> bool) {
        let mut old = std::mem::take(&mut self.ledger.accounts);
        let is_stale =
            |account: &mut Account| !(subjects.contains(&account.subject) && is_same(&account.subject));
        let stale: Vec<Subject> = old.extract_if(.., is_stale).map(|account| account.subject).collect();
        self.forget(|entry| entry.claim.as_ref().is_some_and(|claim| stale.contains(&claim.subject)));
        self.ledger.antibodies.retain(|(subject, ..)| !stale.contains(subject));
        let account = |subject: Subject| {
            let was = old.iter().find(|account| account.subject == subject);
            Account {
                subject,
                cells: was.map_or_else(Default::default, |was| was.cells),
                lessons: Vec::new(),
            }
        };
        self.ledger.accounts = subjects.into_iter().map(account).collect();
        self.enact();
    }

    /// The subject at this position.
    pub fn subject(&self, position: usize) -> &Subject {
        &self.ledger.accounts[position].subject
    }

    /// Counts an outcome that has resolved, under the signs that showed when it was decided.
    #[inline]
    pub fn observe(&mut self, subject: usize, signs: Signs, outcome: f64) {
        let cells = &mut self.ledger.accounts[subject].cells;
        signs.ends().chain([Signs::ENDS]).for_each(|cell| cells[cell].add(outcome));
    }

    /// The lessons about a subject that apply now, strongest first.
    #[inline]
    pub fn lessons(&self, subject: usize, signs: Signs) -> impl Iterator<Item = &Lesson> {
        self.ledger.accounts[subject].lessons.iter().filter(move |lesson| lesson.when.holds_in(signs))
    }

    /// How many lessons are in force.
    pub fn lessons_in_force(&self) -> usize {
        self.ledger.accounts.iter().map(|account| account.lessons.len()).sum()
    }

    /// How many claims it has found to be false.
    pub fn antibodies(&self) -> usize {
        self.ledger.antibodies.len()
    }

    /// Puts into force each lesson that is trusted enough.
    pub(crate) fn enact(&mut self) {
        self.ledger.accounts.iter_mut().for_each(|account| account.lessons.clear());
        for entry in self.entries.iter().filter(|entry| entry.confidence >= HEEDED) {
            if let Some(claim) =
                entry.claim.as_ref().filter(|claim| claim.standing != LessonStatus::Quarantined)
                && let Some(account) =
                    self.ledger.accounts.iter_mut().find(|known| known.subject == claim.subject)
            {
                account.lessons.push(Lesson {
                    entry: entry.id,
                    when: claim.when,
                    effect: claim.basis.mean(),
                    reliance: 1.0 - FLATTERY / (FLATTERY + claim.basis.significance().powi(2)),
                    confidence: entry.confidence,
                    generation: entry.generation,
                    learned_at: entry.at,
                });
            }
        }
        for account in &mut self.ledger.accounts {
            account.lessons.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
        }
    }
}
