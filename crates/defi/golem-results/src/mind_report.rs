//! How a Golem's mind stands now. A host publishes this, so that no screen needs an engine.

use golem_core::{Timestamp, Untrusted};
use golem_grimoire::{Entry, Kind};
use golem_heartbeat::{ActionDomain, CorticalState, Engine, Kinship, Mind, RuleEvidence};
use golem_oracle::Prediction;
use serde::{Deserialize, Serialize};

const LESSONS_SHOWN: usize = 40;
const EPISODES_SHOWN: usize = 20;

/// The present state of the mind. Its past is in the facts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MindReport {
    /// The living Golem's signals, or `None` if there is none.
    pub cortical: Option<CorticalState>,
    /// What the line has learned, or `None` if the rules run alone.
    pub mind: Option<Mind>,
    /// What it has from other Golems, unless it keeps to itself.
    pub kinship: Option<Kinship>,
    /// Each rule's shadow record.
    pub evidence: Vec<RuleEvidence>,
    /// The forecasts of the last tick, by category.
    pub forecasts: Vec<Option<Prediction>>,
    /// Its surest lessons, and then its latest episodes.
    pub memories: Vec<Memory>,
    /// Whether it has a model to read its owner's words.
    pub has_adviser: bool,
    /// A hash of every decision so far.
    pub decision_hash: String,
}

impl MindReport {
    /// How an engine stands.
    pub fn of<D: ActionDomain>(engine: &Engine<D>) -> Self {
        Self {
            cortical: engine.cortical_state(),
            mind: engine.mind(),
            kinship: engine.kinship(),
            evidence: engine.evidence().collect(),
            forecasts: engine.forecasts().to_vec(),
            memories: memories(engine.grimoire().entries()),
            has_adviser: engine.has_adviser(),
            decision_hash: engine.decision_hash(),
        }
    }
}

/// An entry of the Grimoire, as screens show it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    /// What sort it is.
    pub kind: Untrusted,
    /// What it says.
    pub text: Untrusted,
    /// The time of the last outcome behind it.
    pub time: Timestamp,
    /// The generation that last saw it.
    pub generation: u32,
    /// From 0 to 1.
    pub confidence: f32,
}

fn memories(entries: &[Entry]) -> Vec<Memory> {
    let mut lessons = Vec::from_iter(entries.iter().filter(|entry| entry.kind != Kind::Episode));
    lessons.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let episodes = entries.iter().rev().filter(|entry| entry.kind == Kind::Episode).take(EPISODES_SHOWN);
    let memory = |entry: &Entry| Memory {
        kind: entry.kind.to_string().into(),
        text: entry.text.clone(),
        time: entry.at,
        generation: entry.generation,
        confidence: entry.confidence,
    };
    lessons.into_iter().take(LESSONS_SHOWN).chain(episodes).map(memory).collect()
}
