//! One life's scored record, which its testament is drawn from.

use std::collections::BTreeMap;

use golem_oracle::{Resolution, Scorecard, Tally};
use golem_safety::Limit;
use serde::{Deserialize, Serialize};

use crate::{HeldBack, Recall, Refusal, Source, Verdict};

/// How one rule has done in this life.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RuleRecord {
    /// Its gains over going without it.
    pub(crate) gains: Tally,
    pub(crate) growth: f64,
    pub(crate) decided: u64,
    pub(crate) orders: u64,
    pub(crate) held_back: u64,
}

impl Default for RuleRecord {
    fn default() -> Self {
        Self { gains: Tally::default(), growth: 1.0, decided: 0, orders: 0, held_back: 0 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Chronicle {
    pub(crate) categories: Vec<Scorecard>,
    regimes: Vec<Scorecard>,
    pub(crate) rules: Vec<RuleRecord>,
    /// How many ticks each limit overrode the rules on.
    pub(crate) limited: BTreeMap<Limit, u64>,
    /// How many orders the Golem's own weakness refused.
    pub(crate) too_weak: u64,
}

impl Chronicle {
    pub(crate) fn new(categories: usize, regimes: usize, rules: usize) -> Self {
        Self {
            categories: vec![Scorecard::default(); categories],
            regimes: vec![Scorecard::default(); regimes],
            rules: vec![RuleRecord::default(); rules],
            limited: BTreeMap::new(),
            too_weak: 0,
        }
    }

    /// The record as it was at birth.
    pub(crate) fn blank(&self) -> Self {
        Self::new(self.categories.len(), self.regimes.len(), self.rules.len())
    }

    /// Follows a change of rules, and forgets what it knew of any that has changed or gone.
    pub(crate) fn revise(&mut self, categories: usize, kept: &[Option<usize>]) {
        self.rules =
            kept.iter().map(|was| was.map(|was| self.rules[was].clone()).unwrap_or_default()).collect();
        self.categories.resize(categories, Scorecard::default());
    }

    pub(crate) fn grade(&mut self, resolution: &Resolution) {
        let prediction = &resolution.prediction;
        self.categories[prediction.category].add(resolution);
        if prediction.category == 0 {
            self.regimes[prediction.regime].add(resolution);
        }
    }

    pub(crate) fn credit(&mut self, rule: usize, gain: f64, growth: f64) {
        let record = &mut self.rules[rule];
        record.growth *= growth;
        record.gains.add(gain);
    }

    #[inline]
    pub(crate) fn note_rules(&mut self, content: &[usize], held_back: &[HeldBack]) {
        content.iter().for_each(|&rule| self.rules[rule].decided += 1);
        held_back.iter().for_each(|held| self.rules[held.rule].held_back += 1);
    }

    #[inline]
    pub(crate) fn note<A>(&mut self, verdict: &Verdict<A>) {
        if let Verdict::Ordered { by: Source::Rule(rule), .. }
        | Verdict::Refused { by: Source::Rule(rule), .. } = verdict
        {
            self.rules[*rule].decided += 1;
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
        Recall { regime, graded: record.graded(), coverage: record.coverage(), episode: None }
    }
}
