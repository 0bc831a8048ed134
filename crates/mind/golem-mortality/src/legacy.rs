//! Thanatopsis: how a Golem dies, and what it leaves to its heir.

use golem_core::{Timestamp, Untrusted, format};
use serde::{Deserialize, Serialize};

use crate::Cause;

/// Each generation trusts what it inherits this much as its parent did.
pub const INHERITANCE: f64 = 0.85;

/// The four phases of dying, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DeathStage {
    /// The Golem stops reading its rules.
    Acceptance,
    /// The position is closed, held or handed over, as the owner chose.
    Settlement,
    /// The testament is drawn from the record.
    Reflection,
    /// Calibration, lessons and evidence are made ready for an heir.
    Legacy,
}

/// Sentences drawn from a life's record. They quote the owner's names for things, so they are untrusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// What worked.
    pub worked: Vec<Untrusted>,
    /// What failed.
    pub failed: Vec<Untrusted>,
    /// What to change.
    pub change: Vec<Untrusted>,
    /// What the heir receives.
    pub legacy: Vec<Untrusted>,
}

impl Findings {
    /// Files a sentence under what worked or what failed.
    pub fn judge(&mut self, worked: bool, sentence: String) {
        if worked { &mut self.worked } else { &mut self.failed }.push(sentence.into());
    }

    /// The sentences under their headings, in reading order.
    pub fn sections(&self) -> [(&'static str, &[Untrusted]); 4] {
        [
            ("What worked", &self.worked),
            ("What failed", &self.failed),
            ("What to change", &self.change),
            ("What I leave", &self.legacy),
        ]
    }

    /// Files a sentence under what to change.
    pub fn advise(&mut self, sentence: String) {
        self.change.push(sentence.into());
    }
}

/// A dead Golem's account of its life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Testament {
    /// How many Golems came before it.
    pub generation: u32,
    /// When it was born.
    pub born: Timestamp,
    /// When it died.
    pub died: Timestamp,
    /// What it died of.
    pub cause: Cause,
    /// How many ticks it lived.
    pub ticks: u64,
    /// What the record shows.
    pub findings: Findings,
}

impl Testament {
    /// The testament as a Markdown document.
    pub fn to_markdown(&self) -> String {
        let mut text = format!(
            "# Testament of generation {}\n\nBorn {} UTC, died {} UTC, after {} and {}. Cause of death: {}.\n",
            self.generation,
            self.born.minute(),
            self.died.minute(),
            format::duration(self.died - self.born),
            format::count(self.ticks, "tick"),
            self.cause,
        );
        for (heading, sentences) in self.findings.sections() {
            text += &format!("\n## {heading}\n\n");
            text.extend(sentences.iter().map(|sentence| format!("- {}\n", sentence.markdown())));
            if sentences.is_empty() {
                text += "Nothing that the record of this life shows.\n";
            }
        }
        text
    }
}
