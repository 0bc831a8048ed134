//! Retrieval: recency, times importance, times relevance, times affect.

use std::cell::OnceCell;

use golem_core::{Pad, Situation, Timestamp};

use crate::words::InvertedIndex;
use crate::{Embedding, Entry, Kind};

/// What to look for. An entry's relevance is its mean likeness to those of the three cues that are given.
#[derive(Clone, Debug)]
pub struct Query<'a> {
    /// Nothing dated later is found.
    pub now: Timestamp,
    /// Words to find. Without an embedding, an entry must have one of them.
    pub words: &'a str,
    /// The meaning of those words.
    pub embedding: Option<&'a Embedding>,
    /// What the world is like.
    pub situation: Option<Situation>,
    /// Memories that felt like this come more easily.
    pub mood: Pad,
    /// The kinds to find, or none for all.
    pub kinds: &'a [Kind],
}

impl Query<'_> {
    /// Whatever was known by then.
    pub fn at(now: Timestamp) -> Self {
        Self { now, words: "", embedding: None, situation: None, mood: Pad::default(), kinds: &[] }
    }
}

/// An entry that was found.
#[derive(Clone, Copy, Debug)]
pub struct Hit<'a> {
    /// Its position among those searched.
    pub position: usize,
    /// The entry.
    pub entry: &'a Entry,
    /// Higher is better.
    pub score: f32,
}

/// Entries, ready to search. The first search for words reads all of their texts.
pub struct Index<'a> {
    entries: &'a [Entry],
    concordance: OnceCell<InvertedIndex>,
}

impl<'a> Index<'a> {
    /// An index of these entries.
    pub fn new(entries: &'a [Entry]) -> Self {
        Self { entries, concordance: OnceCell::new() }
    }

    /// The best, at most so many, in order. Every entry is scored.
    pub fn search(&self, query: &Query<'_>, most: usize) -> Vec<Hit<'a>> {
        let texts = || self.entries.iter().map(|entry| format!("{} {}", entry.kind, entry.text));
        let matches = (!query.words.trim().is_empty())
            .then(|| self.concordance.get_or_init(|| InvertedIndex::new(texts())).scores(query.words));
        // A faint mood sways recall less than a strong one, and none by more than a quarter.
        let mood = query.mood.times(0.25 / query.mood.strength().max(0.3));
        let mut best: Vec<Hit<'a>> = Vec::new();
        for (position, entry) in self.entries.iter().enumerate() {
            let words = matches.as_ref().map(|scores| scores[position]);
            let is_wanted = query.kinds.is_empty() || query.kinds.contains(&entry.kind);
            if entry.at > query.now || !is_wanted || (words == Some(0.0) && query.embedding.is_none()) {
                continue;
            }
            let recency = 0.7 + 0.3 * entry.retention;
            let importance = 0.6 + 0.4 * entry.importance * entry.confidence;
            let affect = 1.0 + mood.accord(entry.feeling).clamp(-0.25, 0.25) * (0.5 + 0.5 * entry.charge);
            let score = recency * importance * relevance(query, entry, words) * affect;
            if best.len() < most || best.last().is_some_and(|worst| score >= worst.score) {
                // Of two that tie, the later wins.
                best.insert(best.partition_point(|hit| hit.score > score), Hit { position, entry, score });
                best.truncate(most);
            }
        }
        best
    }
}

#[inline]
fn relevance(query: &Query<'_>, entry: &Entry, words: Option<f32>) -> f32 {
    let meaning = query.embedding.map(|sought| {
        entry.embedding.as_ref().map_or(words.unwrap_or(0.0), |own| own.likeness(sought).max(0.0))
    });
    // A lesson is about every time that its condition holds, and not only the one when it was drawn.
    let place = query.situation.map(|situation| match &entry.claim {
        Some(claim) if claim.when.holds_in(situation.signs()) => 1.0,
        Some(_) => 0.1,
        None => entry.situation.likeness(&situation),
    });
    let cues = [words, meaning, place].into_iter().flatten();
    let (sum, count) = cues.fold((0.0, 0.0), |(sum, count), likeness| (sum + likeness, count + 1.0));
    if count > 0.0 { sum / count } else { 1.0 }
}
