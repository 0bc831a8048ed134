//! What a line has learned, for its owner.

use golem_context::Section;
use golem_core::Untrusted;
use golem_dreams::{Playbook, Skill};
use golem_grimoire::{Entry, LessonStatus};
use serde::{Deserialize, Serialize};

use crate::{ActionDomain, Engine, Hold, ModelRecord, Threat};

const LISTED: usize = 8;

/// The state of a line's memory, dreams and model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mind {
    /// How many entries its Grimoire holds.
    pub entries: usize,
    /// How many lessons it acts on.
    pub lessons: usize,
    /// The surest of them, up to 8.
    pub surest: Vec<Untrusted>,
    /// Those that keep a rule from buying at present.
    pub holding: Vec<Untrusted>,
    /// How many lessons have proved false.
    pub refuted: usize,
    /// How many dreams it has had.
    pub dreams: u64,
    /// What each threat would have cost, as of the last.
    pub threats: Vec<Threat>,
    /// What its dreams have led to.
    pub playbook: Playbook,
    /// `None` if it has no model, and never asked one.
    pub model: Option<ModelStanding>,
}

/// What a model has done, and what it has earned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelStanding {
    /// The name of the one that advises it now.
    pub name: Option<Untrusted>,
    /// Its archetype.
    pub archetype: Untrusted,
    /// Whether that lets it cut exposure, once it has earned that.
    pub may_trade: bool,
    /// Its calls.
    #[serde(flatten)]
    pub record: ModelRecord,
    /// The evidence that its widths improve the forecasts.
    pub width_evidence: f64,
    /// The evidence that its ceilings pay.
    pub ceiling_evidence: f64,
    /// The evidence at which either is acted on.
    pub threshold: f64,
    /// Equity under its ceilings over equity without them, less 1.
    pub ceiling_gain: f64,
    /// The shares of its prompt that go to memory, pheromone, recent events and the market.
    pub shares: [f32; 4],
    /// What it has been seen to do well.
    pub skills: Vec<Skill>,
}

impl<D: ActionDomain> Engine<D> {
    /// What it has learned, or `None` if the rules run alone.
    pub fn mind(&self) -> Option<Mind> {
        self.settings.faculties.mind.then(|| Mind {
            entries: self.grimoire.entries().len(),
            lessons: self.grimoire.lessons_in_force(),
            surest: self.lessons().into_iter().take(LISTED).map(|entry| entry.text.clone()).collect(),
            holding: (0..self.rules.len()).filter_map(|rule| self.holding(rule)).collect(),
            refuted: self.grimoire.antibodies(),
            dreams: self.dreamer.count,
            threats: self.dreamer.threats.clone(),
            playbook: self.playbook(),
            model: self.model_standing(),
        })
    }

    fn holding(&self, rule: usize) -> Option<Untrusted> {
        match self.hold(rule)? {
            Hold::Lesson(lesson) => Some(self.grimoire.get(lesson.entry)?.text.clone()),
            Hold::Warning(sign) => Some(
                format!("A sibling {sign}, and rule “{}” has been losing here too.", self.rules[rule].name)
                    .into(),
            ),
            _ => None,
        }
    }

    /// Those that are out of quarantine, surest first.
    pub(crate) fn lessons(&self) -> Vec<&Entry> {
        let is_held = |entry: &&Entry| {
            entry.claim.as_ref().is_some_and(|claim| claim.standing != LessonStatus::Quarantined)
        };
        let mut lessons = Vec::from_iter(self.grimoire.entries().iter().filter(is_held));
        lessons.sort_by(|a, b| (b.confidence * b.importance).total_cmp(&(a.confidence * a.importance)));
        lessons
    }

    pub(crate) fn model_standing(&self) -> Option<ModelStanding> {
        let (counsel, standing) = (&self.counsel, &self.counsel.standing);
        let model_setup = self.model_setup().filter(|_| self.has_adviser() || counsel.record.calls > 0)?;
        Some(ModelStanding {
            name: model_setup.terms.adviser.clone(),
            archetype: model_setup.roster.lead().name.clone(),
            may_trade: self.may_trade(),
            record: counsel.record.clone(),
            width_evidence: standing.widths.evidence(),
            ceiling_evidence: standing.ceilings.evidence(),
            threshold: standing.ceilings.threshold(),
            ceiling_gain: standing.growth - 1.0,
            shares: Section::ALL.map(|section| counsel.shares.of(section)),
            skills: counsel.skills.all().to_vec(),
        })
    }
}
