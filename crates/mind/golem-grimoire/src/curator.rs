//! The Curator: it tests lessons on what followed them, draws new ones, links them, and lets the unused fade.

use std::collections::BTreeSet;

use golem_core::format::{count, grouped, percent};
use golem_core::{Feature, Pad, Signs, Timestamp};
use golem_oracle::Tally;

use crate::ledger::{CELLS, condition};
use crate::{
    Entry, EntryId, EntryLink, Grimoire, Kind, LessonClaim, LessonStatus, Origin, Relation, Subject,
};

/// The ticks between the Curator's passes.
pub const CURATE_EVERY: u64 = 50;
/// Nothing is judged on fewer outcomes than this.
const MIN_OUTCOMES: u64 = 30;
/// Standard errors from zero. A lesson is picked from many and looked for often, so its bar is high. The same
/// claim on later outcomes is one test. A claim that has proved false must clear more than either.
const Z_TO_LEARN: f64 = 3.0;
const Z_TO_JUDGE: f64 = 2.0;
const Z_TO_RELEARN: f64 = 4.5;
/// The confidence of a lesson that has been drawn, and of one that later outcomes have borne out.
const NEW_CONFIDENCE: f32 = 0.9;
const CONFIRMED_CONFIDENCE: f32 = 0.99;
/// A lesson that this many generations have each seen becomes a default.
const GENERATIONS_TO_DEFAULT: u32 = 3;
/// A basis is kept to this many outcomes, so that a world that changes can still overturn it.
const LONGEST_BASIS: f64 = 20_000.0;
const CITED: usize = 3;
const FORGOTTEN: f32 = 0.05;

/// What a pass did to a lesson.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// It has been drawn, or has left quarantine.
    Learned(Box<Entry>),
    /// It has proved false, and is gone.
    Refuted(Box<Entry>),
}

impl Grimoire {
    /// Makes a pass, which is due every [`CURATE_EVERY`] ticks.
    pub fn curate(&mut self, now: Timestamp, features: &[Feature], each: impl FnMut(Change)) {
        self.curate_hinted(now, features, &[], each);
    }

    /// The same, knowing what other Golems claim. Such a claim was not picked from many here, so outcomes here need
    /// only bear it out.
    pub fn curate_hinted(
        &mut self,
        now: Timestamp,
        features: &[Feature],
        hints: &[&LessonClaim],
        mut each: impl FnMut(Change),
    ) {
        let claims = self.entries.iter().filter(|entry| entry.claim.is_some());
        let claims: Vec<EntryId> = claims.map(|entry| entry.id).collect();
        let mut claimed = vec![[false; CELLS]; self.ledger.accounts.len()];
        for id in claims {
            if let Some((account, cell)) = self.cell_of(id, now) {
                claimed[account][cell] = true;
                self.judge(id, (account, cell), now, features).into_iter().for_each(&mut each);
            }
        }
        for (account, claimed) in claimed.into_iter().enumerate() {
            // What holds on the whole comes first, since it makes the same claim about part of the time needless.
            for cell in (0..CELLS).rev().filter(|&cell| !claimed[cell]) {
                self.draw((account, cell), now, features, hints).into_iter().for_each(&mut each);
            }
        }
        self.fade(now);
        self.enact();
    }

    /// Where the outcomes that test a lesson are counted.
    fn cell_of(&self, id: EntryId, now: Timestamp) -> Option<(usize, usize)> {
        let claim = self.get(id).filter(|entry| entry.at <= now)?.claim.as_ref()?;
        let account = self.ledger.accounts.iter().position(|account| account.subject == claim.subject)?;
        Some((account, (0..CELLS).find(|&cell| condition(cell) == claim.when)?))
    }

    fn judge(
        &mut self,
        id: EntryId,
        (account, cell): (usize, usize),
        now: Timestamp,
        features: &[Feature],
    ) -> Option<Change> {
        let (at, later) = (self.position(id)?, self.ledger.accounts[account].cells[cell]);
        let mut claim = *self.entries[at].claim.clone().filter(|_| later.count() >= MIN_OUTCOMES)?;
        let is_foreign = claim.standing == LessonStatus::Quarantined;
        let way = if claim.is_positive() { 1.0 } else { -1.0 };
        let mut all = later;
        if !is_foreign {
            all.merge(&claim.basis);
        }
        let has_faded = later.count() >= 2 * claim.basis.count() && way * all.significance() < Z_TO_JUDGE;
        if way * later.significance() <= -Z_TO_JUDGE || has_faded {
            self.ledger.immunize((claim.subject, claim.when, way > 0.0));
            let refuted = Box::new(self.entries[at].clone());
            self.forget(|entry| entry.id == id);
            return Some(Change::Refuted(refuted));
        } else if way * later.significance() < Z_TO_JUDGE {
            return None;
        }

        all.discount((LONGEST_BASIS / all.count() as f64).min(1.0));
        claim.basis = all;
        claim.witnesses += u32::from(is_foreign || self.entries[at].generation != self.generation);
        claim.standing = if claim.witnesses >= GENERATIONS_TO_DEFAULT {
            LessonStatus::Default
        } else {
            LessonStatus::Held
        };
        let mut renewed = self.lesson(claim, now, features)?;
        let old = &mut self.entries[at];
        old.rehearse();
        renewed.links.extend(old.links.iter().filter(|link| link.relation == Relation::Contrast));
        *old = Entry {
            id,
            generation: self.generation,
            confidence: CONFIRMED_CONFIDENCE,
            stability: old.stability,
            ..renewed
        };
        self.ledger.accounts[account].cells[cell] = Tally::default();
        is_foreign.then(|| Change::Learned(Box::new(old.clone())))
    }

    fn draw(
        &mut self,
        (account, cell): (usize, usize),
        now: Timestamp,
        features: &[Feature],
        hints: &[&LessonClaim],
    ) -> Option<Change> {
        let (basis, when) = (self.ledger.accounts[account].cells[cell], condition(cell));
        let is_same = |hint: &&LessonClaim| {
            (&hint.subject, hint.when, hint.is_positive()) == (self.subject(account), when, basis.sum() > 0.0)
        };
        if basis.count() < MIN_OUTCOMES
            || basis.significance().abs() < if hints.iter().any(is_same) { Z_TO_JUDGE } else { Z_TO_LEARN }
        {
            return None;
        }
        let subject = self.subject(account).clone();
        let antibody = (subject.clone(), when, basis.sum() > 0.0);
        let is_barred =
            self.ledger.antibodies.contains(&antibody) && basis.significance().abs() < Z_TO_RELEARN;
        // On the whole, a forecast's errors are what they usually are.
        let says_nothing = when == Signs::ALWAYS && matches!(subject, Subject::Forecast(_));
        let rivals = self.entries.iter().filter_map(|entry| Some((entry.id, entry.claim.as_deref()?)));
        let rivals: Vec<_> = rivals.filter(|(_, rival)| rival.subject == subject).collect();
        let is_implied = rivals.iter().any(|(_, rival)| {
            let share = basis.mean() / rival.basis.mean();
            rival.when == Signs::ALWAYS
                && rival.standing != LessonStatus::Quarantined
                && (0.0..1.5).contains(&share)
        });
        if is_barred || says_nothing || is_implied {
            return None;
        }
        let contrasts = rivals.iter().filter(|(_, rival)| rival.is_positive() != antibody.2).take(CITED);
        let contrasts =
            Vec::from_iter(contrasts.map(|&(to, _)| EntryLink { relation: Relation::Contrast, to }));
        let claim = LessonClaim { subject, when, basis, standing: LessonStatus::Held, witnesses: 1 };
        let mut lesson = self.lesson(claim, now, features)?;
        lesson.links.extend(contrasts);
        self.forget(|old| {
            old.claim.as_ref().is_some_and(|old| (&old.subject, old.when) == (&antibody.0, when))
        });
        let id = self.admit(lesson).ok()?;
        self.ledger.antibodies.retain(|known| *known != antibody);
        self.ledger.accounts[account].cells[cell] = Tally::default();
        self.get(id).cloned().map(Box::new).map(Change::Learned)
    }

    /// A claim in words, citing the episodes that show it best, or `None` if there is no episode to cite.
    fn lesson(&self, claim: LessonClaim, now: Timestamp, features: &[Feature]) -> Option<Entry> {
        let (mean, way) = (claim.basis.mean(), if claim.is_positive() { 1.0 } else { -1.0 });
        let shows = |entry: &Entry| {
            let course = entry.course.as_ref().filter(|_| entry.origin == Origin::Lived)?;
            let outcome = course.outcomes.iter().find(|(subject, _)| *subject == claim.subject);
            claim.when.holds_in(course.signs).then(|| way * outcome.map_or(0.0, |(_, sum)| *sum))
        };
        let mut cases = Vec::from_iter(self.entries.iter().filter_map(|entry| Some((shows(entry)?, entry))));
        cases.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (_, best) = cases.first()?;

        let (kind, finding, unit) = match &claim.subject {
            Subject::Rule(name) => {
                let (kind, verb) =
                    if mean > 0.0 { (Kind::Heuristic, "gains") } else { (Kind::Warning, "loses") };
                let size = grouped(mean.abs() * 100.0, 3);
                (
                    kind,
                    format!("rule “{name}” {verb} {size}% of equity a tick against going without it"),
                    "tick",
                )
            }
            Subject::Forecast(name) => {
                let way = if mean > 0.0 { "larger" } else { "smaller" };
                (
                    Kind::Insight,
                    format!("my errors in {name} are {} {way} than usual", percent(mean.abs())),
                    "forecast",
                )
            }
        };
        let (clause, size) = (claim.when.clause(features), claim.basis.significance().abs());
        let text =
            format!("{clause}, {finding} ({}, {size:.1} standard errors).", count(claim.basis.count(), unit));
        let mut entry = Entry::new(kind, Origin::Lived, &text, now);
        let valence = if kind == Kind::Insight { 0.0 } else { way };
        (entry.situation, entry.feeling) = (best.situation, Pad::new(0.5 * valence, 0.0, 0.0));
        (entry.importance, entry.confidence) = ((0.5 + size / 10.0).min(1.0) as f32, NEW_CONFIDENCE);
        entry.cite(cases.iter().take(CITED).map(|(_, case)| case.id));
        entry.claim = Some(Box::new(claim));
        Some(entry)
    }

    /// Ebbinghaus's curve. Evidence stays for as long as what it supports.
    fn fade(&mut self, now: Timestamp) {
        let mut has_faded = false;
        for entry in self.entries.iter_mut().filter(|entry| entry.at <= now && !entry.is_default()) {
            let was_gone = entry.retention < FORGOTTEN;
            entry.retention *= entry.stability / (entry.stability + CURATE_EVERY as f32);
            entry.retention = entry.retention.max(FORGOTTEN / 2.0);
            has_faded |= entry.retention < FORGOTTEN && !was_gone;
        }
        if has_faded {
            let remembered = self.entries.iter().filter(|entry| entry.retention >= FORGOTTEN);
            let cited = BTreeSet::from_iter(remembered.flat_map(|entry| entry.linked(Relation::Evidence)));
            self.forget(|entry| entry.retention < FORGOTTEN && !cited.contains(&entry.id));
        }
    }
}
