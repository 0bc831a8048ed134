//! One life's scored record, by regime, and the lessons that it supports.
//!
//! An outcome enters only once it has resolved, so nothing here can come from the Golem's future.

use std::collections::BTreeMap;

use golem_core::Timestamp;
use golem_mortality::{Lesson, bequeath};
use golem_oracle::{Resolution, Scorecard, Tally};
use golem_safety::Limit;
use serde::{Deserialize, Serialize};

use crate::{Recall, Refusal, Source, Verdict};

/// A lesson needs this many ticks behind it.
const LEAST_TICKS: u64 = 30;
/// And a sum this many standard errors from zero, which chance gives about once in a hundred tries.
pub(crate) const SIGNIFICANT: f64 = 2.58;
/// The confidence of a lesson that a Golem saw itself. Many rules and regimes are tried, so no more is
/// claimed for one that clears the bar by far.
const FIRST_HAND: f64 = 0.99;

/// How one rule has done in this life.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RuleRecord {
    /// By regime: its gains over going without it, and the time of the last.
    gains: Vec<(Tally, Timestamp)>,
    pub(crate) growth: f64,
    pub(crate) decided: u64,
    pub(crate) orders: u64,
    pub(crate) held_back: u64,
}

impl RuleRecord {
    pub(crate) fn gains(&self) -> Tally {
        let mut all = Tally::default();
        self.gains.iter().for_each(|(tally, _)| all.merge(tally));
        all
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Memory {
    generation: u32,
    pub(crate) categories: Vec<Scorecard>,
    regimes: Vec<Scorecard>,
    pub(crate) rules: Vec<RuleRecord>,
    /// How many ticks each limit overrode the rules on.
    pub(crate) limited: BTreeMap<Limit, u64>,
    /// How many orders the Golem's own weakness refused.
    pub(crate) too_weak: u64,
    inherited: Vec<Lesson>,
}

impl Memory {
    pub(crate) fn new(categories: usize, regimes: usize, rules: usize) -> Self {
        let gains = vec![Default::default(); regimes];
        Self {
            generation: 0,
            categories: vec![Scorecard::default(); categories],
            regimes: vec![Scorecard::default(); regimes],
            rules: vec![RuleRecord { gains, growth: 1.0, decided: 0, orders: 0, held_back: 0 }; rules],
            limited: BTreeMap::new(),
            too_weak: 0,
            inherited: Vec::new(),
        }
    }

    /// A blank record that holds what this one has learned, at a discount.
    pub(crate) fn for_heir(&self) -> Self {
        let own: Vec<Lesson> = self.lessons().filter(|lesson| lesson.generation == self.generation).collect();
        Self { generation: self.generation + 1, inherited: bequeath(&own, &self.inherited), ..self.blank() }
    }

    /// The record as it was at birth.
    pub(crate) fn blank(&self) -> Self {
        let blank = Self::new(self.categories.len(), self.regimes.len(), self.rules.len());
        Self { generation: self.generation, inherited: self.inherited.clone(), ..blank }
    }

    /// Follows a change of rules, and forgets what it knew of any that has changed or gone.
    pub(crate) fn revise(&mut self, categories: usize, kept: &[Option<usize>]) {
        let blank = Self::new(0, self.regimes.len(), 1).rules;
        self.rules = kept.iter().map(|was| was.map_or(&blank[0], |was| &self.rules[was]).clone()).collect();
        let moved = |lesson: &Lesson| {
            Some(Lesson { rule: kept.iter().position(|&was| was == Some(lesson.rule))?, ..*lesson })
        };
        self.inherited = self.inherited.iter().filter_map(moved).collect();
        self.categories.resize(categories, Scorecard::default());
    }

    pub(crate) fn generation(&self) -> u32 {
        self.generation
    }

    pub(crate) fn grade(&mut self, resolution: &Resolution) {
        let prediction = &resolution.prediction;
        self.categories[prediction.category].add(resolution);
        if prediction.category == 0 {
            self.regimes[prediction.regime].add(resolution);
        }
    }

    pub(crate) fn credit(&mut self, now: Timestamp, rule: usize, regime: usize, gain: f64, growth: f64) {
        let record = &mut self.rules[rule];
        record.growth *= growth;
        record.gains[regime].0.add(gain);
        record.gains[regime].1 = now;
    }

    pub(crate) fn note<A>(&mut self, verdict: &Verdict<A>, held_back: Option<usize>) {
        if let Some(rule) = held_back {
            self.rules[rule].held_back += 1;
        }
        if let Some(Source::Rule(rule)) = verdict.source() {
            self.rules[rule].decided += 1;
        }
        match verdict {
            Verdict::Ordered { by: Source::Rule(rule), .. } => self.rules[*rule].orders += 1,
            Verdict::Ordered { by: Source::Limit(limit), .. }
            | Verdict::Refused { why: Refusal::Limit(limit), .. } => {
                *self.limited.entry(*limit).or_default() += 1
            }
            Verdict::Refused { why: Refusal::Phase(_), .. } => self.too_weak += 1,
            _ => {}
        }
    }

    #[inline]
    pub(crate) fn recall(&self, regime: usize) -> Recall {
        let record = &self.regimes[regime];
        Recall { regime, graded: record.graded(), coverage: record.coverage() }
    }

    /// What this life's record says of a rule in a regime, or else what an ancestor's did.
    pub(crate) fn lesson(&self, rule: usize, regime: usize) -> Option<Lesson> {
        let (gains, learned_at) = self.rules[rule].gains[regime];
        let significance = gains.significance();
        if gains.count() < LEAST_TICKS || significance.abs() < SIGNIFICANT {
            return self.inherited.iter().find(|old| (old.rule, old.regime) == (rule, regime)).copied();
        }
        Some(Lesson {
            rule,
            regime,
            helps: significance > 0.0,
            confidence: FIRST_HAND,
            generation: self.generation,
            learned_at,
        })
    }

    pub(crate) fn lessons(&self) -> impl Iterator<Item = Lesson> {
        let regimes = self.regimes.len();
        (0..self.rules.len() * regimes).filter_map(move |at| self.lesson(at / regimes, at % regimes))
    }
}
