//! The result of one of `doctor`'s checks.

use serde::Serialize;

/// How serious a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// All is well.
    Sound,
    /// A Golem can run, and the owner should look.
    Doubtful,
    /// A Golem cannot run.
    Broken,
}

/// The result of one check.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What was checked.
    pub check: &'static str,
    /// How it went.
    pub health: Health,
    /// What was found, and what to do about it.
    pub words: String,
}

impl Finding {
    /// A finding of the caller's own.
    pub fn new(check: &'static str, health: Health, words: impl ToString) -> Self {
        Self { check, health, words: words.to_string() }
    }
}
