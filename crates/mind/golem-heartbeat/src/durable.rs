//! The part of an engine's state that outlasts its version.
//!
//! A stored engine is read whole only by the version that wrote it. Any later one reads it as a [`Durable`], and
//! rebuilds the rest from the journal: windows, shadows, trials and open actions. So the fields named here, and the
//! types inside them, are a stored format. A new field needs a default, and no field may be renamed.

use golem_daimon::Daimon;
use golem_dreams::{Schedule, Tuning};
use golem_grimoire::Grimoire;
use golem_mortality::{Cause, Life};
use golem_oracle::Oracle;
use golem_safety::Policy;
use serde::Deserialize;

use crate::chronicle::Chronicle;
use crate::clock::AdaptiveClock;
use crate::coordination::Kin;
use crate::counsel::Counsel;
use crate::digest::Digest;
use crate::dreaming::Lore;
use crate::evidence::Proof;
use crate::experience::Experience;
use crate::{ActionDomain, Engine, Threat};

/// Limits, life, memory and evidence, read from a serialized [`Engine`] of this or any earlier version.
#[derive(Deserialize)]
pub struct Durable {
    policy: Policy,
    paused: bool,
    generation: u32,
    life: Option<Life>,
    dying_of: Option<Cause>,
    ticks: u64,
    digest: Digest,
    clock: AdaptiveClock,
    chronicle: Chronicle,
    experience: Experience,
    oracle: Option<Oracle>,
    grimoire: Grimoire,
    daimon: Daimon,
    counsel: Counsel,
    #[serde(default)]
    kin: Option<Box<Kin>>,
    evidence: Option<Proofs>,
    dreamer: Dreams,
}

#[derive(Deserialize)]
struct Proofs {
    trials: Vec<Proof>,
}

#[derive(Deserialize)]
struct Dreams {
    schedule: Schedule,
    lore: Lore,
    count: u64,
    threats: Vec<Threat>,
}

impl<D: ActionDomain> Engine<D> {
    /// Takes back what an earlier engine had learned. This one must have been given the same inputs, so that it has
    /// the same rules. `tuning` is the one that was in force then.
    pub fn restore(&mut self, durable: Durable, tuning: &Tuning) {
        if *tuning != self.domain.tuning()
            && let Some(revision) = self.domain.retuning(tuning)
        {
            self.rework(revision);
            self.end_trials();
        }
        self.policy = durable.policy;
        self.paused = durable.paused;
        self.generation = durable.generation;
        self.life = durable.life;
        self.dying_of = durable.dying_of;
        self.ticks = durable.ticks;
        self.digest = durable.digest;
        self.clock = durable.clock;
        self.chronicle = durable.chronicle;
        self.experience = durable.experience;
        self.oracle = durable.oracle;
        self.grimoire = durable.grimoire;
        self.daimon = durable.daimon;
        self.counsel = durable.counsel;
        self.kin = durable.kin;
        if let Some((evidence, proofs)) = self.evidence.as_mut().zip(durable.evidence) {
            evidence.restore(proofs.trials.into_iter().map(Some).collect(), self.settings.gate);
        }
        self.dreamer.schedule = durable.dreamer.schedule;
        self.dreamer.lore = durable.dreamer.lore;
        self.dreamer.count = durable.dreamer.count;
        self.dreamer.threats = durable.dreamer.threats;
    }
}
