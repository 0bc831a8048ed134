//! What a Golem can say, and the policy on how far each thing may go.

use golem_core::{Feature, Pad, Signs, Situation, Span, Untrusted};
use golem_dreams::Skill;
use golem_grimoire::{Entry, LessonStatus, Origin, Subject, has_address};
use golem_mortality::Cause;
use golem_oracle::Residuals;
use serde::{Deserialize, Serialize};

use crate::field::{STAIN_LASTS, fading};
use crate::{Scent, Sign, Sort};

/// A death is a threat if it came with a loss of this share of equity.
const THREATENING_LOSS: f32 = 0.02;
const STAIN_BOOST: f64 = 1.2;

/// Who may receive a message, from the narrowest audience to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// Its owner.
    Vault,
    /// That owner's other Golems too.
    Clade,
    /// Strangers too, as a [`Scent`] with no author.
    Lethe,
}

impl Layer {
    /// Each of them.
    pub const ALL: [Self; 3] = [Self::Vault, Self::Clade, Self::Lethe];

    /// Its name.
    pub fn name(self) -> &'static str {
        ["vault", "clade", "lethe"][self as usize]
    }

    /// The share of its own confidence that something from there keeps.
    pub fn trust(self) -> f64 {
        [1.0, 0.8, 0.5][self as usize]
    }
}

/// A bloodstain: what a Golem leaves where it died.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stain {
    /// What it died of.
    pub cause: Cause,
    /// How many came before it.
    pub generation: u32,
    /// The share of equity that it had lately lost.
    pub loss: f32,
    /// What the world was like.
    pub situation: Situation,
    /// What had failed.
    pub text: Untrusted,
}

/// A message from one Golem to others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PeerMessage {
    /// An episode or a dream.
    Memory(Box<Entry>),
    /// A claim that its own outcomes support.
    Lesson(Box<Entry>),
    /// Its lesson about this subject under these signs has proved false.
    Retraction(Subject, Signs),
    /// Advice that has paid.
    Skill(Skill),
    /// The sizes of its errors.
    Residuals(Residuals),
    /// How it feels.
    Mood(Pad),
    /// A threat, an opportunity or a causal edge.
    Scent(Scent),
    /// Its death.
    Stain(Stain),
}

impl PeerMessage {
    /// An entry as a message, if it may leave at all. What an owner, a model or another Golem said is never passed on.
    pub fn of(entry: &Entry) -> Option<Self> {
        let mut entry = Box::new(entry.clone());
        (entry.embedding, entry.course, entry.links) = (None, None, Vec::new());
        match (entry.origin, entry.claim.as_ref().map(|claim| claim.standing)) {
            (Origin::Lived, Some(LessonStatus::Held | LessonStatus::Default)) => Some(Self::Lesson(entry)),
            (Origin::Lived | Origin::Dreamed, None) => Some(Self::Memory(entry)),
            _ => None,
        }
    }

    /// How far it goes from a Golem whose owner lets it share as far as `reach`.
    pub fn layer(&self, reach: Layer) -> Layer {
        reach.min(match self {
            Self::Memory(_) => Layer::Vault,
            _ if self.scent().is_some() => Layer::Lethe,
            Self::Lesson(_)
            | Self::Retraction(..)
            | Self::Skill(_)
            | Self::Residuals(_)
            | Self::Mood(_)
            | Self::Scent(_)
            | Self::Stain(_) => Layer::Clade,
        })
    }

    /// What it adds to the field.
    pub fn scent(&self) -> Option<Scent> {
        match self {
            Self::Scent(scent) => Some(*scent),
            Self::Stain(stain) => (stain.cause == Cause::Epistemic || stain.loss >= THREATENING_LOSS)
                .then(|| Scent::of(Sign::Death, stain.loss.into())),
            Self::Memory(_)
            | Self::Lesson(_)
            | Self::Retraction(..)
            | Self::Skill(_)
            | Self::Residuals(_)
            | Self::Mood(_) => None,
        }
    }

    /// Whether it is well formed. No message may hold an address.
    pub fn is_sound(&self) -> bool {
        let is_plain = |text: &Untrusted| {
            let text = text.to_string();
            text.chars().count() <= Entry::MAX_TEXT && !has_address(&text)
        };
        let is_in_range = self.situation().0.iter().all(|feature| feature.abs() <= 100.0);
        is_in_range
            && self.topic().is_none_or(|topic| topic.len() <= 400)
            && match self {
                Self::Memory(entry) => entry.is_sound() && is_plain(&entry.text),
                Self::Lesson(entry) => entry.is_sound() && is_plain(&entry.text) && entry.claim.is_some(),
                Self::Retraction(..) => true,
                Self::Skill(skill) => {
                    is_plain(&skill.text)
                        && [skill.paid, skill.failed].iter().all(|times| (0.0..=1e9).contains(times))
                }
                Self::Residuals(lent) => {
                    lent.sizes.iter().chain([&lent.worth]).all(|size| (0.0..=1e9).contains(size))
                }
                Self::Mood(mood) => mood.strength() <= 2.0,
                // Only a signed bloodstain tells of a death.
                Self::Scent(scent) => scent.is_sound() && scent.sign != Sign::Death,
                Self::Stain(stain) => is_plain(&stain.text) && (0.0..=1.0).contains(&stain.loss),
            }
    }

    /// What kind of message it is.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Memory(_) => "memory",
            Self::Lesson(_) => "lesson",
            Self::Retraction(..) => "retraction",
            Self::Skill(_) => "skill",
            Self::Residuals(_) => "residuals",
            Self::Mood(_) => "mood",
            Self::Scent(_) => "scent",
            Self::Stain(_) => "bloodstain",
        }
    }

    /// A name under which a later message of the same Golem replaces it.
    pub fn topic(&self) -> Option<String> {
        let claim = |subject: &Subject, when: Signs| {
            let ends = Vec::from_iter(when.ends());
            match subject {
                Subject::Rule(name) => format!("rule {name} {ends:?}"),
                Subject::Forecast(name) => format!("forecast {name} {ends:?}"),
            }
        };
        match self {
            Self::Memory(entry) => entry.topic.as_ref().map(|topic| format!("memory {topic}")),
            Self::Lesson(entry) => entry.claim.as_ref().map(|known| claim(&known.subject, known.when)),
            Self::Retraction(subject, when) => Some(claim(subject, *when)),
            Self::Skill(skill) => Some(format!("skill {}", skill.id)),
            Self::Residuals(lent) => Some(format!("residuals {}", lent.category)),
            Self::Mood(_) => Some("mood".into()),
            Self::Scent(scent) => Some(scent.topic()),
            Self::Stain(_) => None,
        }
    }

    /// Its words, if it is for reading.
    pub fn text(&self, features: &[Feature]) -> Option<Untrusted> {
        match self {
            Self::Memory(entry) | Self::Lesson(entry) => Some(entry.text.clone()),
            Self::Skill(Skill { text, .. }) | Self::Stain(Stain { text, .. }) => Some(text.clone()),
            Self::Scent(scent) => Some(format!("I {}.", scent.describe(features)).into()),
            Self::Retraction(..) | Self::Residuals(_) | Self::Mood(_) => None,
        }
    }

    /// What the world was like, or else an ordinary time.
    pub fn situation(&self) -> Situation {
        match self {
            Self::Memory(entry) | Self::Lesson(entry) => entry.situation,
            Self::Skill(Skill { situation, .. }) | Self::Stain(Stain { situation, .. }) => *situation,
            Self::Retraction(..) | Self::Residuals(_) | Self::Mood(_) | Self::Scent(_) => {
                Situation::default()
            }
        }
    }

    /// Its weight in recall at this age, before any discount. A bloodstain starts higher, and fades more slowly.
    pub fn weight(&self, age: Span) -> f64 {
        let week = Sort::Wisdom.half_life();
        match self {
            Self::Stain(_) => {
                STAIN_BOOST * fading(age, Span::from_seconds(week.seconds() * STAIN_LASTS as i64))
            }
            Self::Scent(scent) => fading(age, scent.sign.sort().half_life()),
            Self::Skill(skill) => f64::from(skill.score()) * fading(age, week),
            Self::Memory(entry) | Self::Lesson(entry) => f64::from(entry.confidence) * fading(age, week),
            Self::Retraction(..) | Self::Residuals(_) | Self::Mood(_) => 0.0,
        }
    }
}
