//! Where a Golem's mind made it act otherwise than its rules alone would have.

use golem_facts::Decision;
use golem_heartbeat::{Hold, Refusal, Source, Verdict};
use serde::{Deserialize, Serialize};

/// How often each faculty changed something. A summary leaves out the faculties that never did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interventions {
    /// Purchases that a closed gate held back, counted on each tick.
    pub gate: u64,
    /// Those that a lesson, a feeling or a sibling's warning held back.
    pub memory: u64,
    /// Those that a model held back, and its own orders.
    pub model: u64,
    /// Those that a weak Golem did not make, and a dying one's orders.
    pub mortality: u64,
    /// How often a dream changed the parameters.
    pub tunings: u64,
    /// Whether a rule or an exit reads the Golem's forecasts.
    pub reads_forecasts: bool,
}

impl Interventions {
    /// Whether the mind changed anything.
    pub fn any(&self) -> bool {
        *self != Self::default()
    }

    pub(crate) fn count_hold(&mut self, hold: Hold) {
        *match hold {
            Hold::Unproven { .. } => &mut self.gate,
            Hold::Lesson(_) | Hold::Feeling(_) | Hold::Warning(_) => &mut self.memory,
            Hold::Advice => &mut self.model,
            Hold::Phase(_) => &mut self.mortality,
        } += 1;
    }

    pub(crate) fn count_refusals(&mut self, decision: &Decision) {
        let is_weakness =
            |verdict: &&Verdict<()>| matches!(verdict, Verdict::Refused { why: Refusal::Phase(_), .. });
        self.mortality += decision.verdicts().filter(is_weakness).count() as u64;
    }

    /// Counts an order that no rule sent.
    pub(crate) fn count_order(&mut self, by: Source) {
        match by {
            Source::Model => self.model += 1,
            Source::Death => self.mortality += 1,
            Source::Rule(_) | Source::Limit(_) | Source::Dissolve => {}
        }
    }
}
