//! One thing that happened to a Golem, in words.

use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};

/// A beat's id is its input's number times this, plus its place among that input's beats.
pub(crate) const IDS_AN_INPUT: u64 = 1_000;

/// What sort of thing a beat is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BeatKind {
    /// A tick with nothing to do.
    Quiet,
    /// An order that settled.
    Trade,
    /// An order that was wanted and not sent.
    Refusal,
    /// An order that was sent and did not fill.
    Failure,
    /// A birth.
    Birth,
    /// A change of phase.
    Phase,
    /// A death.
    Death,
    /// A lesson, a gate, a dream that held or a model's word.
    Mind,
    /// Anything else.
    #[serde(other)]
    Other,
}

/// Something that happened, or a run of ticks that went the same way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beat {
    /// It rises from beat to beat, and is the same for every reader of a journal.
    pub id: u64,
    /// When it happened, or last did.
    pub time: Timestamp,
    /// What sort it is.
    pub kind: BeatKind,
    /// What happened.
    pub text: Untrusted,
    /// What the Golem saw and what each rule said, as labels and words. For a run, this is of its first tick.
    pub reasons: Vec<(Untrusted, Untrusted)>,
    /// How many ticks in a row went this way.
    pub repeats: u64,
}
