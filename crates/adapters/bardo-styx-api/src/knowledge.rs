//! Searches, the pheromone field, skills and listings.

use golem_coordination::{Bloom, Layer, Scent};
use golem_core::{Situation, Timestamp, Untrusted};
use serde::{Deserialize, Serialize};

/// How a lesson or a skill has fared when it was tested.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum TrackRecord {
    /// The evidence for a lesson.
    Lesson {
        /// How many outcomes it rests on.
        outcomes: u64,
        /// Their mean.
        mean: f64,
        /// How far that mean is from zero.
        standard_errors: f64,
        /// How many generations have seen it hold.
        generations: u32,
    },
    /// The results of using a skill.
    Skill {
        /// How often it gained.
        paid: f32,
        /// How often it did not.
        failed: f32,
    },
}

/// What to look for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchRequest {
    /// An entry must have every one of these words.
    pub words: String,
    /// Entries from market conditions like these rank higher.
    pub situation: Option<Situation>,
    /// Only entries of this kind.
    pub kind: Option<String>,
    /// The most to return.
    pub limit: Option<usize>,
}

/// An entry that a search found.
#[derive(Serialize, Deserialize)]
pub struct SearchHit {
    /// Its number. Entries in Lethe are anonymous, and have none.
    pub id: Option<u64>,
    /// Its author, unless it is in Lethe.
    pub golem: Option<Untrusted>,
    /// Where it was found.
    pub layer: Layer,
    /// Its kind, such as `lesson`.
    pub kind: Untrusted,
    /// The market that it is about.
    pub market: Untrusted,
    /// What it says.
    pub text: Untrusted,
    /// When it was written.
    pub at: Timestamp,
    /// For a lesson or a skill, how it has fared.
    pub record: Option<TrackRecord>,
    /// Its rank, where higher is better.
    pub score: f64,
}

/// What a search found.
#[derive(Default, Serialize, Deserialize)]
pub struct SearchResults {
    /// The best first.
    pub hits: Vec<SearchHit>,
}

/// Lets a client skip paying for a search that would find nothing.
#[derive(Serialize, Deserialize)]
pub struct SearchFilter {
    /// Every term that the owner's searches could find.
    pub bloom: Bloom,
}

/// An anonymous signal in Lethe's pheromone field.
#[derive(Serialize, Deserialize)]
pub struct FieldTrail {
    /// The market that it is about.
    pub market: Untrusted,
    /// The rough length of its author's bars, such as `hours`.
    pub pace: Option<String>,
    /// Whether it is a threat, an opportunity or wisdom.
    pub sort: Untrusted,
    /// The signal.
    pub scent: Scent,
    /// The signal in words.
    pub text: Untrusted,
    /// When it was laid.
    pub laid: Timestamp,
    /// How many other owners' Golems have confirmed it.
    pub confirmations: u32,
    /// How fast it fades.
    pub half_life_seconds: i64,
    /// What is left of it, from 1 down to 0.
    pub strength: f64,
}

/// Lethe's pheromone field.
#[derive(Serialize, Deserialize)]
pub struct FieldTrails {
    /// Its trails.
    pub trails: Vec<FieldTrail>,
}

/// A skill that one or more of an owner's Golems have made.
#[derive(Serialize, Deserialize)]
pub struct SharedSkill {
    /// The number of its newest entry.
    pub id: u64,
    /// What it says.
    pub text: Untrusted,
    /// The market that it is for.
    pub market: Untrusted,
    /// When it was last shared.
    pub at: Timestamp,
    /// The Golems that made it.
    pub golems: Vec<Untrusted>,
    /// How often it gained, for all of them together.
    pub paid: f32,
    /// How often it did not.
    pub failed: f32,
}

/// A clade's library of skills.
#[derive(Serialize, Deserialize)]
pub struct SharedSkills {
    /// The best first.
    pub skills: Vec<SharedSkill>,
}

/// Lists a lesson or a skill.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListingRequest {
    /// The entry's number.
    pub entry: u64,
    /// What everyone will see.
    pub title: String,
    /// In USDC, as a decimal.
    pub price: String,
}

/// A lesson or a skill on offer. It shows the record, and withholds the text.
#[derive(Serialize, Deserialize)]
pub struct MarketListing {
    /// The listing's number.
    pub id: u64,
    /// `lesson` or `skill`.
    pub kind: Untrusted,
    /// What its seller calls it.
    pub title: Untrusted,
    /// The market that it is about.
    pub market: Untrusted,
    /// The length of its author's bars.
    pub tick: String,
    /// In USDC, as a decimal.
    pub price: Untrusted,
    /// The record that its author signed.
    pub record: TrackRecord,
    /// When that record was made.
    pub as_of: Timestamp,
    /// The seller's ERC-8004 id.
    pub agent: u64,
    /// The seller's score with this relay's reviewers, when it was listed.
    pub reputation: Option<f64>,
}

/// Up to 200 listings.
#[derive(Serialize, Deserialize)]
pub struct MarketListings {
    /// The newest first.
    pub listings: Vec<MarketListing>,
}

/// A listing that has been taken down.
#[derive(Serialize, Deserialize)]
pub struct WithdrawnListing {
    /// Its number.
    pub withdrawn: u64,
}
