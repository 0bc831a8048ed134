//! What a Grimoire holds. These types are stored, in a Golem's folder and in exported files.

use std::fmt;

use golem_core::{Pad, Signs, Situation, Timestamp, Untrusted};
use golem_oracle::Tally;
use serde::{Deserialize, Serialize};

use crate::Embedding;

/// An entry's number in its Grimoire. It prints as `#12`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EntryId(pub u64);

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// What sort of knowledge an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Something that happened.
    Episode,
    /// Something about the world, or about the Golem's forecasts of it.
    Insight,
    /// Something that pays.
    Heuristic,
    /// Something that loses.
    Warning,
    /// A piece of a strategy.
    Fragment,
}

impl Kind {
    /// Each of them.
    pub const ALL: [Self; 5] = [Self::Episode, Self::Insight, Self::Heuristic, Self::Warning, Self::Fragment];
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Where an entry came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The line's own graded record.
    Lived,
    /// A dream.
    Dreamed,
    /// A language model. It is an opinion, and changes nothing that the Golem does.
    Model,
    /// The owner.
    Owner,
    /// Another Golem.
    Imported,
}

/// How one entry bears on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// The other is evidence for this.
    Evidence,
    /// The other led up to this.
    Cause,
    /// The other says the opposite, of other times.
    Contrast,
}

/// A pointer to another entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryLink {
    /// What the other is to this.
    pub relation: Relation,
    /// The other.
    pub to: EntryId,
}

/// What a lesson is about. It goes by name, so that it means the same to another Golem.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// What a rule gains on a tick over going without it, as a share of equity.
    Rule(Untrusted),
    /// The share by which a category of forecast errs more than it usually does.
    Forecast(Untrusted),
}

/// How far a lesson is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LessonStatus {
    /// It came from outside, and nothing here has borne it out. It is not acted on.
    Quarantined,
    /// It is acted on.
    Held,
    /// Several generations have each borne it out, so it neither fades nor is discounted.
    Default,
}

/// What a lesson says, in a form that reality can grade.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LessonClaim {
    /// What it is about.
    pub subject: Subject,
    /// When it applies.
    pub when: Signs,
    /// The outcomes behind it. Their mean is what it claims.
    pub basis: Tally,
    /// How far it is trusted.
    pub standing: LessonStatus,
    /// How many generations have seen it for themselves.
    pub witnesses: u32,
}

impl LessonClaim {
    pub(crate) fn is_positive(&self) -> bool {
        self.basis.sum() > 0.0
    }
}

/// What came of an episode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Course {
    /// Every sign that showed during it.
    pub signs: Signs,
    /// Its largest forecast error, in half-widths.
    pub error: f32,
    /// How far the first item's reading moved.
    pub moved: f32,
    /// The sum of its outcomes, for the subjects where that was furthest from zero.
    pub outcomes: Vec<(Subject, f32)>,
}

/// One memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its number, which it gets when it is admitted.
    pub id: EntryId,
    /// What sort it is.
    pub kind: Kind,
    /// Where it came from.
    pub origin: Origin,
    /// What it says.
    pub text: Untrusted,
    /// The time of the last outcome behind it.
    pub at: Timestamp,
    /// The generation that last saw it for itself.
    pub generation: u32,
    /// What the world was like.
    pub situation: Situation,
    /// How it felt.
    pub feeling: Pad,
    /// How much of that feeling it still carries, from 0 to 1.
    pub charge: f32,
    /// How much it matters, from 0 to 1.
    pub importance: f32,
    /// How sure the Golem is of it, from 0 to 1.
    pub confidence: f32,
    /// How well it is remembered, from 1 down to 0.
    pub retention: f32,
    /// The ticks in which retention falls by a factor of e. Each use lengthens it.
    pub stability: f32,
    /// The entries that bear on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<EntryLink>,
    /// A name under which a newer entry replaces it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Untrusted>,
    /// For a lesson.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Box<LessonClaim>>,
    /// For an episode that was lived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub course: Option<Course>,
    /// The meaning of its text, where there is an embedder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Embedding>,
}

impl Entry {
    /// The most characters of text.
    pub const MAX_TEXT: usize = 1_000;
    const MAX_STABILITY: f32 = 100_000.0;

    /// A certain memory of middling importance, with no feeling.
    pub fn new(kind: Kind, origin: Origin, text: &str, at: Timestamp) -> Self {
        Self {
            id: EntryId::default(),
            kind,
            origin,
            text: Untrusted::cut(text.trim(), Self::MAX_TEXT - 1),
            at,
            generation: 0,
            situation: Situation::default(),
            feeling: Pad::default(),
            charge: 0.0,
            importance: 0.5,
            confidence: 1.0,
            retention: 1.0,
            stability: if kind == Kind::Episode { 700.0 } else { 8_000.0 },
            links: Vec::new(),
            topic: None,
            claim: None,
            course: None,
            embedding: None,
        }
    }

    /// Adds these entries as its evidence.
    pub fn cite(&mut self, evidence: impl IntoIterator<Item = EntryId>) {
        self.links.extend(evidence.into_iter().map(|to| EntryLink { relation: Relation::Evidence, to }));
    }

    /// The entries that bear on it in this way.
    pub fn linked(&self, relation: Relation) -> impl Iterator<Item = EntryId> {
        self.links.iter().filter(move |link| link.relation == relation).map(|link| link.to)
    }

    /// Using a memory renews it, and the more it had faded the longer it then lasts.
    pub(crate) fn rehearse(&mut self) {
        self.stability = (self.stability * (2.0 - self.retention)).min(Self::MAX_STABILITY);
        self.retention = 1.0;
    }

    pub(crate) fn is_default(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.standing == LessonStatus::Default)
    }

    /// Entries of the least worth are the first to go.
    pub(crate) fn worth(&self) -> f32 {
        let lasting = if self.claim.is_some() { 1.0 } else { 0.0 };
        let own = if self.origin == Origin::Imported { 0.0 } else { 2.0 };
        own + lasting + self.retention * self.confidence * (0.1 + 0.9 * self.importance)
    }
}
