//! An owner's words to a running Golem.

use golem_core::{Span, Untrusted};
use serde::{Deserialize, Serialize};

/// How soon a steer is to be heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// A follow-up: it waits for the next time that a model is asked.
    Low,
    /// The deliberate model is asked on the next tick, and an answer that was on its way is dropped.
    High,
    /// The same, and the Golem is paused at once, with or without a model.
    Critical,
}

/// A message, which changes no rule and no limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steer {
    /// What the owner says.
    pub text: Untrusted,
    /// How soon it is to be heard.
    pub severity: Severity,
    /// How long it stays in every prompt.
    pub window: Span,
}

impl Steer {
    /// The most characters in one.
    pub const MAX_TEXT: usize = 500;
}
