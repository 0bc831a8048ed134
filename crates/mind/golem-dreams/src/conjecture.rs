//! Stray thoughts and anticipations, as bets on the next forecast.

use golem_core::format::{count, percent};
use golem_core::{Feature, Signs, Timestamp};
use golem_oracle::{Gate, GateSettings};
use serde::{Deserialize, Serialize};

use crate::{Discovery, Play};

const TESTED_AT_ONCE: usize = 4;
const MAX_HELD: usize = 16;
/// A conjecture is given up when its evidence is this low, or after this many ticks.
const MIN_EVIDENCE: f64 = 0.4;
const MAX_TEST_TICKS: u32 = 12_000;
/// An interval that misses a little too often in some times is to be expected of any forecaster.
const MANY_MISSES: f64 = 0.15;

/// What a conjecture expects of the next reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omen {
    /// Above the middle of its forecast, more often than not.
    Rise,
    /// Below it.
    Fall,
    /// Outside its 90% interval, more than 15% of the time.
    Storm,
}

/// What has become of a conjecture.
#[derive(Clone, Debug, PartialEq)]
pub enum ConjectureOutcome {
    /// It has passed its test.
    Held(Play),
    /// It had passed, and no longer holds.
    Retracted(Play),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Conjecture {
    when: Signs,
    omen: Omen,
    gate: Gate,
    dreamed: Timestamp,
    ticks: u32,
    /// How often it was right, and how often it was put to the test.
    record: (u64, u64),
    play: Option<Play>,
}

impl Conjecture {
    fn claim(&self, features: &[Feature]) -> String {
        let expects = match self.omen {
            Omen::Rise => "the next move is up more often than not",
            Omen::Fall => "the next move is down more often than not",
            Omen::Storm => "my next interval misses more than 15% of the time",
        };
        format!("{}, {expects}", self.when.clause(features))
    }

    fn bet(&mut self, error: f64) {
        let (is_right, chance) = match self.omen {
            Omen::Storm => (error.abs() > 1.0, MANY_MISSES),
            _ if error.abs() < 1e-9 => return,
            omen => ((error > 0.0) == (omen == Omen::Rise), 0.5),
        };
        self.record = (self.record.0 + u64::from(is_right), self.record.1 + 1);
        self.gate.bet(f64::from(is_right) - chance);
    }
}

/// The conjectures that are being tested, and those that have held.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conjectures {
    all: Vec<Conjecture>,
    discovery: Discovery,
}

impl Conjectures {
    /// Puts one to the test, unless there is no room or one like it. Returns whether it did.
    pub fn propose(&mut self, when: Signs, omen: Omen, now: Timestamp, mut settings: GateSettings) -> bool {
        let is_known = |known: &Conjecture| known.omen == omen && known.when.holds_in(when);
        if self.under_test().count() >= TESTED_AT_ONCE
            || self.all.len() >= MAX_HELD
            || self.all.iter().any(is_known)
        {
            return false;
        }
        // These bets swing far more than returns do.
        settings.close_at = 0.001;
        let gate = self.discovery.test(settings);
        self.all.push(Conjecture { when, omen, gate, dreamed: now, ticks: 0, record: (0, 0), play: None });
        true
    }

    /// Settles the bets on a forecast that was made under these signs. `error` is in half-widths, with its sign.
    pub fn settle(
        &mut self,
        (made_at, signs): (Timestamp, Signs),
        error: f64,
        now: Timestamp,
        features: &[Feature],
        mut each: impl FnMut(ConjectureOutcome),
    ) {
        self.all.retain_mut(|conjecture| {
            conjecture.ticks = conjecture.ticks.saturating_add(1);
            if conjecture.when.holds_in(signs) && made_at >= conjecture.dreamed {
                conjecture.bet(error);
            }
            match (conjecture.gate.is_open(), &conjecture.play) {
                (true, None) => {
                    let (right, tried) = conjecture.record;
                    let record =
                        format!("{} of {}", percent(right as f64 / tried as f64), count(tried, "time"));
                    let text = format!("{}: {record}.", conjecture.claim(features));
                    let play = Play::new(text, (conjecture.dreamed, now), &conjecture.gate);
                    self.discovery.discover();
                    each(ConjectureOutcome::Held(conjecture.play.insert(play).clone()));
                    true
                }
                (true, Some(_)) => true,
                (false, Some(play)) => {
                    each(ConjectureOutcome::Retracted(play.clone()));
                    false
                }
                (false, None) => {
                    conjecture.gate.evidence() >= MIN_EVIDENCE && conjecture.ticks < MAX_TEST_TICKS
                }
            }
        });
    }

    fn under_test(&self) -> impl Iterator<Item = &Conjecture> {
        self.all.iter().filter(|conjecture| conjecture.play.is_none())
    }

    /// How many wait for a verdict, and how many there have ever been.
    pub fn counts(&self) -> (usize, u64) {
        (self.under_test().count(), self.discovery.tested())
    }

    /// What each that holds expects, and when.
    pub fn omens(&self) -> impl Iterator<Item = (Signs, Omen)> {
        self.all
            .iter()
            .filter(|conjecture| conjecture.play.is_some())
            .map(|conjecture| (conjecture.when, conjecture.omen))
    }

    /// Those that hold.
    pub fn held(&self) -> impl Iterator<Item = &Play> {
        self.all.iter().filter_map(|conjecture| conjecture.play.as_ref())
    }
}
