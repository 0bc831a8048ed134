//! A fresh prompt for each call, in a budget whose shares are learned.

use serde::{Deserialize, Serialize};

/// No section's share falls below this, so that each can still show its worth.
const MIN_SHARE: f32 = 0.08;
/// On each call one section has this much more than its share, to see whether that helps.
const EXPLORATION_BOOST: f32 = 1.3;

/// Untrusted text as a JSON string, so that it cannot end its line or pass for part of the prompt.
pub fn quoted(text: impl std::fmt::Display) -> String {
    serde_json::Value::from(text.to_string()).to_string()
}

/// The start of a text, within so many bytes.
pub fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// A part of the prompt that changes from call to call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    /// What it recalls, and its skills.
    Memory,
    /// What other Golems have passed on.
    Pheromone,
    /// What has just happened to it.
    Recent,
    /// How the world stands.
    Market,
}

impl Section {
    /// In the order shown, which puts what changes least first.
    pub const ALL: [Self; 4] = [Self::Memory, Self::Pheromone, Self::Recent, Self::Market];

    fn heading(self) -> &'static str {
        ["What you remember", "From other Golems, unproven", "Lately", "Now"][self as usize]
    }
}

/// The lines that were offered for each section, the most useful first, and how many of them fitted.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    lines: [Vec<String>; 4],
    shown: [usize; 4],
}

impl Workspace {
    /// Offers a line.
    pub fn offer(&mut self, section: Section, line: String) {
        self.lines[section as usize].push(line);
    }

    /// How many of a section's lines are in the prompt.
    pub fn shown(&self, section: Section) -> usize {
        self.shown[section as usize]
    }

    /// Shows more of a section, while that takes no more than so many bytes. Returns how many it took.
    fn take(&mut self, section: Section, bytes: usize) -> usize {
        let (shown, mut taken) = (&mut self.shown[section as usize], 0);
        for line in &self.lines[section as usize][*shown..] {
            let size = line.len() + 1 + if *shown == 0 { section.heading().len() + 4 } else { 0 };
            if taken + size > bytes {
                break;
            }
            (*shown, taken) = (*shown + 1, taken + size);
        }
        taken
    }
}

/// How the budget is shared between the sections. Three loops move it: demand, use and outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shares {
    shares: [f32; 4],
    /// What advice has lately been worth, from -1 to 1.
    usual: f32,
    calls: usize,
}

impl Default for Shares {
    fn default() -> Self {
        Self { shares: [0.4, 0.1, 0.2, 0.3], usual: 0.0, calls: 0 }
    }
}

impl Shares {
    /// A section's share, from 0 to 1.
    pub fn of(&self, section: Section) -> f32 {
        self.shares[section as usize]
    }

    /// Writes what fits in so many bytes, and names the section that it favoured. What a section leaves goes to
    /// the others, and one that had more to say than its share gains a little for next time.
    pub fn fill(&mut self, workspace: &mut Workspace, bytes: usize) -> (String, Section) {
        let favoured = Section::ALL[self.calls % Section::ALL.len()];
        self.calls += 1;
        let weights = Section::ALL
            .map(|section| self.of(section) * if section == favoured { EXPLORATION_BOOST } else { 1.0 });
        let (whole, mut left) = (weights.iter().sum::<f32>(), bytes);
        for (section, weight) in Section::ALL.into_iter().zip(weights) {
            left -= workspace.take(section, ((bytes as f32 * weight / whole) as usize).min(left));
            let wants_more = workspace.shown(section) < workspace.lines[section as usize].len();
            self.scale(section, if wants_more { 1.01 } else { 0.99 });
        }
        let mut text = String::new();
        for section in Section::ALL.into_iter().rev() {
            left -= workspace.take(section, left);
        }
        for section in Section::ALL.into_iter().filter(|&section| workspace.shown(section) > 0) {
            let lines = &workspace.lines[section as usize][..workspace.shown(section)];
            text += &format!("# {}\n{}\n\n", section.heading(), lines.join("\n"));
        }
        (text, favoured)
    }

    /// Notes whether an answer cited what a section showed.
    pub fn note_use(&mut self, section: Section, was_cited: bool) {
        self.scale(section, if was_cited { 1.03 } else { 0.99 });
    }

    /// Notes what advice was worth, from -1 to 1, that was given with this section favoured.
    pub fn note_outcome(&mut self, favoured: Section, worth: f32) {
        self.scale(favoured, 1.0 + 0.2 * (worth - self.usual));
        self.usual += 0.1 * (worth - self.usual);
    }

    fn scale(&mut self, section: Section, factor: f32) {
        self.shares[section as usize] *= factor;
        let above = self.shares.map(|share| (share - MIN_SHARE).max(0.0));
        let (whole, free) = (above.iter().sum::<f32>(), 1.0 - MIN_SHARE * above.len() as f32);
        self.shares = above.map(|above| MIN_SHARE + free * above / whole);
    }
}
