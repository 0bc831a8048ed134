//! `PLAYBOOK.md`: the dreams that have held.

use golem_core::format::{count, evidence};
use golem_core::{Timestamp, Untrusted};
use golem_oracle::Gate;
use serde::{Deserialize, Serialize};

/// A hypothesis that has passed its test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Play {
    /// What it says.
    pub text: Untrusted,
    /// When it was proposed. Only what came later counted.
    pub dreamed: Timestamp,
    /// When it passed.
    pub proven: Timestamp,
    /// Its evidence then.
    pub evidence: f64,
    /// The evidence that it needed.
    pub threshold: f64,
}

impl Play {
    /// One that was tested over this period, by a gate that has just opened.
    pub fn new(text: String, (dreamed, proven): (Timestamp, Timestamp), gate: &Gate) -> Self {
        Self { text: text.into(), dreamed, proven, evidence: gate.evidence(), threshold: gate.threshold() }
    }

    fn to_markdown(&self) -> String {
        let (text, from, to) = (self.text.markdown(), self.dreamed.date(), self.proven.date());
        let [reached, needed] = [self.evidence, self.threshold].map(evidence);
        format!("- {text} Tested from {from} to {to}: evidence {reached}, where {needed} was needed.\n")
    }
}

/// What a line of Golems has come to believe from its dreams.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Playbook {
    /// The parameters that it runs with in place of the owner's.
    pub tuning: Option<Play>,
    /// What it has found to be so. These change no trade.
    pub findings: Vec<Play>,
    /// How many hypotheses it has put to the test.
    pub tested: u64,
    /// How many of them wait for a verdict.
    pub under_test: usize,
}

impl Playbook {
    /// The name of its file.
    pub const FILE: &str = "PLAYBOOK.md";
    /// How that file begins.
    pub const HEADING: &str = "# Playbook\n\nBardo writes this file, and does not read it.";

    /// The text of that file.
    pub fn to_markdown(&self) -> String {
        let section = |plays: &[Play], none: &str| match plays {
            [] => format!("{none}\n"),
            plays => plays.iter().map(Play::to_markdown).collect(),
        };
        format!(
            "{} It holds only what the Golem dreamed and later data then bore out.\nOf {} so far, {} still under test.\n\n\
             ## Tuning\n\n{}\n## Findings\n\n{}",
            Self::HEADING,
            count(self.tested, "idea"),
            if self.under_test == 1 { "1 is".into() } else { format!("{} are", self.under_test) },
            section(self.tuning.as_slice(), "The parameters are as you wrote them."),
            section(&self.findings, "None yet."),
        )
    }
}
