//! Records outcomes, and picks the lessons that are acted on.

use golem_core::Signs;

use crate::ledger::{Lesson, SubjectRecord};
use crate::{Grimoire, LessonStatus, Subject};

/// A lesson is acted on from this confidence, which an inherited one keeps for four generations.
const MIN_CONFIDENCE_TO_ACT: f32 = 0.5;
/// In squared standard errors. A lesson at 3 is relied on for 69%, and one at 6 for 90%.
const SELECTION_SHRINKAGE: f64 = 4.0;

impl Grimoire {
    /// Names the subjects that outcomes are given for, by position. What it has learned of one that it followed
    /// before is dropped, unless that one is here and `is_same` still.
    pub fn follow(&mut self, subjects: Vec<Subject>, is_same: impl Fn(&Subject) -> bool) {
        let mut old = std::mem::take(&mut self.ledger.accounts);
        let is_stale =
            |account: &mut SubjectRecord| !(subjects.contains(&account.subject) && is_same(&account.subject));
        let stale: Vec<Subject> = old.extract_if(.., is_stale).map(|account| account.subject).collect();
        self.forget(|entry| entry.claim.as_ref().is_some_and(|claim| stale.contains(&claim.subject)));
        self.ledger.antibodies.retain(|(subject, ..)| !stale.contains(subject));
        let account = |subject: Subject| {
            let was = old.iter().find(|account| account.subject == subject);
            SubjectRecord {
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
        for entry in self.entries.iter().filter(|entry| entry.confidence >= MIN_CONFIDENCE_TO_ACT) {
            if let Some(claim) =
                entry.claim.as_ref().filter(|claim| claim.standing != LessonStatus::Quarantined)
                && let Some(account) =
                    self.ledger.accounts.iter_mut().find(|known| known.subject == claim.subject)
            {
                account.lessons.push(Lesson {
                    entry: entry.id,
                    when: claim.when,
                    effect: claim.basis.mean(),
                    reliance: 1.0
                        - SELECTION_SHRINKAGE / (SELECTION_SHRINKAGE + claim.basis.significance().powi(2)),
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
