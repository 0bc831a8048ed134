//! One life and its clocks.

use std::fmt;

use golem_core::{Amount, Rng, Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Phase;
use crate::fitness::Fitness;

/// Age alone takes no more than this from vitality, so it never stops an owner's rule.
const MAX_AGE_PENALTY: f64 = 0.4;

/// What happens to a position when its Golem dies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnDeath {
    /// A successor takes it over at once. Where none can follow, it is closed if it has a stop.
    #[default]
    HandOver,
    /// It is closed.
    Close,
    /// It is left as it is.
    Hold,
}

impl OnDeath {
    /// Whether this death leaves the position to a successor that is born at once. With no credit left, there is nothing
    /// for an heir to live on unless the owner adds more.
    pub fn hands_over(self, cause: Cause) -> bool {
        self == Self::HandOver && matches!(cause, Cause::Epistemic | Cause::Stochastic | Cause::Hayflick)
    }

    /// Whether the position is sold when no successor follows. `has_stop` is whether its owner counts on a stop, which
    /// would then have nobody to act on it.
    pub fn sells_with_no_heir(self, has_stop: bool) -> bool {
        match self {
            Self::HandOver => has_stop,
            Self::Close => true,
            Self::Hold => false,
        }
    }
}

/// The terms on which a Golem lives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LifeSettings {
    /// What each life may spend on running costs, apart from trading capital.
    pub credit: Amount,
    /// The cost of an hour's hosting.
    pub hosting: Amount,
    /// The age by which half of all Golems have died by chance.
    pub median_lifespan: Span,
    /// The Hayflick limit: the most ticks in a life.
    pub max_ticks: Option<u64>,
    /// Never weaken or die. Running costs are still paid.
    pub immortal: bool,
    /// What happens to the position.
    pub on_death: OnDeath,
}

impl LifeSettings {
    /// A mortal life with this credit, free hosting and a median lifespan of 90 days.
    pub fn new(credit: Amount) -> Self {
        Self {
            credit,
            hosting: Amount::zero(credit.token()),
            median_lifespan: Span::days(90),
            max_ticks: None,
            immortal: false,
            on_death: OnDeath::HandOver,
        }
    }
}

/// What ended a life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Its credit ran out.
    Economic,
    /// Its predictions stopped fitting the world.
    Epistemic,
    /// Chance, which grows with age.
    Stochastic,
    /// It reached its most ticks.
    Hayflick,
    /// Its owner stopped it at once.
    Killed,
    /// Its owner had it close everything and end.
    Dissolved,
    /// Its grant or its hosting was about to end.
    Expired,
    /// Its grant was revoked, or ran out before it could settle.
    Revoked,
    /// Its host was told to end it while it still had time left.
    Destroyed,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Economic => "its credit ran out",
            Self::Epistemic => "its forecasts stopped fitting the world",
            Self::Stochastic => "chance, which grows with age",
            Self::Hayflick => "it reached its tick limit",
            Self::Killed => "its owner killed it",
            Self::Dissolved => "its owner dissolved it",
            Self::Expired => "its grant or its hosting was ending",
            Self::Revoked => "its grant was revoked or had run out",
            Self::Destroyed => "it was destroyed before its time was up",
        })
    }
}

/// The three clocks, each from 1 down to 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vitality {
    /// Falls over the last day of credit, or its last twentieth if that is less.
    pub economic: f64,
    /// Falls when intervals miss too often, or lose ground to the naive baseline.
    pub epistemic: f64,
    /// Falls with age. The moment that chance strikes does not show in it.
    pub stochastic: f64,
}

impl Vitality {
    /// Every clock full.
    pub const FULL: Self = Self { economic: 1.0, epistemic: 1.0, stochastic: 1.0 };

    /// The product of the clocks.
    pub fn level(self) -> f64 {
        self.economic * self.epistemic * self.stochastic
    }
}

/// One Golem's life, from birth until [`Self::cause_of_death`] has an answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Life {
    settings: LifeSettings,
    generation: u32,
    born: Timestamp,
    ticks: u64,
    /// On hosting, and on models.
    spent: Amount,
    thought: Amount,
    /// When the price of hosting was last set, and what had been spent by then.
    priced: (Timestamp, Amount),
    fitness: Fitness,
    /// Hazard so far, and the amount that kills. One draw at birth equals a draw each tick, and makes a
    /// lifespan independent of how often the Golem ticks.
    hazard: f64,
    fate: f64,
    vitality: Vitality,
    phase: Phase,
}

impl Life {
    /// A newborn. The seed and generation fix when chance will take it.
    pub fn new(settings: &LifeSettings, seed: u64, generation: u32, born: Timestamp) -> Self {
        Self {
            settings: *settings,
            generation,
            born,
            ticks: 0,
            spent: Amount::zero(settings.credit.token()),
            thought: Amount::zero(settings.credit.token()),
            priced: (born, Amount::zero(settings.credit.token())),
            fitness: Fitness::new(),
            hazard: 0.0,
            fate: Rng::new(seed, generation.into()).exponential(),
            vitality: Vitality::FULL,
            phase: Phase::Thriving,
        }
    }

    /// Lives on new terms from `now`.
    pub fn revise(&mut self, settings: &LifeSettings, now: Timestamp) {
        if settings.hosting != self.settings.hosting {
            self.priced = (now, self.owed(now));
        }
        self.settings = *settings;
        if settings.immortal {
            (self.vitality, self.phase) = (Vitality::FULL, Phase::Thriving);
        }
    }

    /// Counted from one moment each time, so that rounding never adds up.
    fn owed(&self, now: Timestamp) -> Amount {
        let (since, before) = self.priced;
        before + self.settings.hosting.scale((now - since).seconds().max(0).unsigned_abs(), 3_600)
    }

    /// Counts a tick lived.
    pub fn tick(&mut self) {
        self.ticks += 1;
    }

    /// Whether it may spend this much more on models. They get half of its credit at most, so that thinking
    /// never starves a Golem that its hosting would not.
    pub fn can_afford(&self, cost: Amount) -> bool {
        self.settings.immortal || self.thought + cost <= self.settings.credit.scale(1, 2)
    }

    /// Pays for a model out of its credit.
    pub fn pay(&mut self, cost: Amount) {
        self.thought += cost;
    }

    /// Feeds the epistemic clock with a graded prediction.
    pub fn grade(&mut self, hit: bool, score: f64, naive_score: Option<f64>) {
        self.fitness.grade(hit, score, naive_score);
    }

    /// Brings the clocks up to `now`, and returns the hosting cost since the last call.
    pub fn live_until(&mut self, now: Timestamp) -> Amount {
        let LifeSettings { credit, hosting, median_lifespan, max_ticks, immortal, .. } = self.settings;
        let age = now - self.born;
        let owed = self.owed(now);
        let due = owed - std::mem::replace(&mut self.spent, owed);
        if immortal {
            return due;
        }
        // A Weibull hazard of shape 4: almost no deaths in the first weeks, and almost none left at twice
        // the median.
        let squared = age.over(median_lifespan) * age.over(median_lifespan);
        self.hazard = std::f64::consts::LN_2 * squared * squared;
        let used = max_ticks.map_or(0.0, |most| self.ticks as f64 / most as f64);
        let wear = (1.0 - libm::exp(-self.hazard)).max(used).min(1.0);
        let wind_down = (credit.to_f64() / 20.0).min(hosting.to_f64() * 24.0);
        let runway = if wind_down > 0.0 { (credit - self.spent()).to_f64() / wind_down } else { 1.0 };
        self.vitality = Vitality {
            economic: runway.clamp(0.0, 1.0),
            epistemic: self.fitness.level(),
            stochastic: 1.0 - MAX_AGE_PENALTY * wear,
        };
        self.phase = self.phase.next(self.vitality.level());
        due
    }

    /// What has killed the Golem, if anything has.
    #[inline]
    pub fn cause_of_death(&self) -> Option<Cause> {
        if self.settings.immortal {
            return None;
        }
        let causes = [
            (Cause::Economic, self.vitality.economic == 0.0),
            (Cause::Epistemic, self.vitality.epistemic == 0.0),
            (Cause::Hayflick, self.settings.max_ticks.is_some_and(|most| self.ticks >= most)),
            (Cause::Stochastic, self.hazard >= self.fate),
        ];
        causes.into_iter().find(|&(_, struck)| struck).map(|(cause, _)| cause)
    }

    /// How many Golems came before it in its line.
    pub fn generation(&self) -> u32 {
        self.generation
    }

    /// When it was born.
    pub fn born(&self) -> Timestamp {
        self.born
    }

    /// How many ticks it has lived.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// What it has spent on running costs.
    pub fn spent(&self) -> Amount {
        self.spent + self.thought
    }

    /// Its clocks.
    pub fn vitality(&self) -> Vitality {
        self.vitality
    }

    /// Its phase.
    pub fn phase(&self) -> Phase {
        self.phase
    }
}
