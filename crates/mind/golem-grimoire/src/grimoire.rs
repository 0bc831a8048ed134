//! The store, and the gate that an entry must pass to get in.

use std::fmt;

use golem_core::{Timestamp, Untrusted};
use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;
use crate::{Embedding, Entry, EntryId, Kind, Origin, Relation, words};

/// An episode this like a recent one is the same again, unless it matters.
const DUPLICATE_LIKENESS: f32 = 0.55;
const MATTERS: f32 = 0.5;
/// How many of the latest entries a new one is compared with.
const COMPARED_ENTRIES: usize = 256;
/// Two opinions that share this much of their words are one.
const DUPLICATE_OVERLAP: f32 = 0.8;

/// Why an entry was kept out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rejection {
    /// It has no words, or a number in it is out of range.
    Malformed,
    /// It is no episode, and cites none that the Grimoire holds.
    Unsupported,
    /// Text from a model or another Golem may not carry an address.
    HasAddress,
    /// The Grimoire has one like it.
    Known,
    /// It claims what has proved false here.
    Refuted,
    /// The Grimoire is full of better ones.
    NoRoom,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => "malformed",
            Self::Unsupported => "with no evidence",
            Self::HasAddress => "holding an address",
            Self::Known => "known already",
            Self::Refuted => "proved false here",
            Self::NoRoom => "with no room",
        })
    }
}

impl std::error::Error for Rejection {}

/// A line of Golems' memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grimoire {
    /// In order of id.
    pub(crate) entries: Vec<Entry>,
    pub(crate) last_id: u64,
    pub(crate) generation: u32,
    pub(crate) ledger: Ledger,
    /// The model that its embeddings came from.
    pub(crate) embedder: Option<Untrusted>,
}

impl Grimoire {
    /// The most entries that a living Golem keeps.
    pub const CAPACITY: usize = 4_096;

    /// One for an heir that is to inherit nothing.
    pub fn blank(&self) -> Self {
        let Self { last_id, generation, .. } = *self;
        Self { last_id, generation: generation + 1, embedder: self.embedder.clone(), ..Self::default() }
    }

    /// All that it holds, in the order admitted.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// An entry, unless it has been forgotten.
    pub fn get(&self, id: EntryId) -> Option<&Entry> {
        self.position(id).map(|at| &self.entries[at])
    }

    pub(crate) fn position(&self, id: EntryId) -> Option<usize> {
        self.entries.binary_search_by_key(&id, |entry| entry.id).ok()
    }

    /// The latest episode that it lived.
    pub fn last_episode(&self) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.course.is_some() && entry.origin == Origin::Lived)
    }

    /// Takes an entry in, if it is sound, supported and new. One that is known renews the entry like it.
    pub fn admit(&mut self, mut entry: Entry) -> Result<EntryId, Rejection> {
        entry.links.retain(|link| self.position(link.to).is_some());
        let is_outside = matches!(entry.origin, Origin::Model | Origin::Imported);
        let is_episode = |id| self.get(id).is_some_and(|cited| cited.kind == Kind::Episode);
        if entry.text.is("") {
            return Err(Rejection::Malformed);
        } else if is_outside && words::has_address(&entry.text.to_string()) {
            return Err(Rejection::HasAddress);
        } else if entry.kind != Kind::Episode && !entry.linked(Relation::Evidence).any(is_episode) {
            return Err(Rejection::Unsupported);
        } else if let Some(known) = self.twin(&entry) {
            self.entries[known].rehearse();
            return Err(Rejection::Known);
        }
        if entry.topic.is_some() {
            self.forget(|old| old.topic == entry.topic);
        }
        if self.entries.len() >= Self::CAPACITY {
            if entry.origin == Origin::Imported {
                return Err(Rejection::NoRoom);
            }
            self.keep_best(Self::CAPACITY - Self::CAPACITY / 16);
        }
        self.last_id += 1;
        (entry.id, entry.generation) = (EntryId(self.last_id), self.generation);
        self.entries.push(entry);
        Ok(EntryId(self.last_id))
    }

    /// The position of an entry that makes this one needless.
    fn twin(&self, new: &Entry) -> Option<usize> {
        let latest = self.entries.iter().enumerate().rev().take(COMPARED_ENTRIES);
        let mut alike = latest.filter(|(_, old)| (old.kind, old.origin) == (new.kind, new.origin));
        let twin = match new.origin {
            Origin::Lived if new.course.is_some() && new.importance < MATTERS => {
                alike.find(|(_, old)| old.situation.likeness(&new.situation) >= DUPLICATE_LIKENESS)
            }
            Origin::Model => alike.find(|(_, old)| words::overlap(&old.text, &new.text) >= DUPLICATE_OVERLAP),
            Origin::Lived | Origin::Dreamed | Origin::Owner | Origin::Imported => None,
        };
        twin.map(|(at, _)| at)
    }

    /// Renews the entries that have been put to use.
    pub fn rehearse(&mut self, used: impl IntoIterator<Item = EntryId>) {
        for id in used {
            self.position(id).into_iter().for_each(|at| self.entries[at].rehearse());
        }
    }

    /// Drops each entry that is `gone`, and the links to it.
    pub fn forget(&mut self, gone: impl Fn(&Entry) -> bool) {
        let gone: Vec<EntryId> =
            self.entries.extract_if(.., |entry| gone(entry)).map(|entry| entry.id).collect();
        if !gone.is_empty() {
            for entry in &mut self.entries {
                entry.links.retain(|link| gone.binary_search(&link.to).is_err());
            }
            self.ledger.forget(&gone);
        }
    }

    /// Keeps at most so many, the best first, each with its evidence.
    pub(crate) fn keep_best(&mut self, most: usize) {
        let mut ranked: Vec<&Entry> = self.entries.iter().collect();
        ranked.sort_by(|a, b| b.worth().total_cmp(&a.worth()).then(b.id.cmp(&a.id)));
        let mut kept = std::collections::BTreeSet::new();
        for entry in ranked {
            let together = || entry.linked(Relation::Evidence).chain([entry.id]);
            if kept.len() + together().filter(|id| !kept.contains(id)).count() <= most {
                kept.extend(together());
            }
        }
        self.forget(|entry| !kept.contains(&entry.id));
    }

    /// Names the model that embeds its texts. Another model's embeddings mean nothing to it, and are dropped.
    pub fn use_embedder(&mut self, name: &Untrusted) {
        if self.embedder.replace(name.clone()).as_ref() != Some(name) {
            self.entries.iter_mut().for_each(|entry| entry.embedding = None);
        }
    }

    /// The entries with no embedding yet, newest first.
    pub fn unembedded(&self, now: Timestamp) -> impl Iterator<Item = &Entry> {
        self.entries.iter().rev().filter(move |entry| entry.embedding.is_none() && entry.at <= now)
    }

    /// Gives an entry its embedding, if it is still here.
    pub fn embed(&mut self, id: EntryId, embedding: Embedding) {
        if let Some(at) = self.position(id) {
            self.entries[at].embedding = Some(embedding);
        }
    }
}
