//! Entries on their way from one Golem to another.

use std::collections::{BTreeMap, BTreeSet};

use golem_core::Untrusted;
use serde::{Deserialize, Serialize};

use crate::ledger::{CELLS, condition};
use crate::{Entry, Grimoire, Kind, LessonStatus, Origin, Rejection};

/// Another Golem's word counts for this share of its own confidence.
const IMPORT_DISCOUNT: f32 = 0.6;
const MAX_LINKS: usize = 16;

/// A Grimoire's entries, as a file holds them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// The model that their embeddings came from.
    pub embedder: Option<Untrusted>,
    /// The entries.
    pub entries: Vec<Entry>,
}

/// What became of an import.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    /// How many entries were taken in.
    pub admitted: usize,
    /// How many were not, for each reason.
    pub rejected: BTreeMap<Rejection, usize>,
}

impl Entry {
    /// Whether each of its numbers and lists is within what a Golem would have written.
    pub fn is_sound(&self) -> bool {
        let (feeling, claim) = (self.feeling, self.claim.as_deref());
        let shares = [self.charge, self.importance, self.confidence, self.retention];
        shares.iter().all(|share| (0.0..=1.0).contains(share))
            && [feeling.pleasure, feeling.arousal, feeling.dominance].iter().all(|part| part.abs() <= 1.0)
            && self.situation.0.iter().all(|feature| feature.abs() <= 100.0)
            && (1.0..=1e6).contains(&self.stability)
            && self.links.len() <= MAX_LINKS
            && self.text.to_string().chars().count() <= Self::MAX_TEXT
            && claim.is_none_or(|claim| {
                claim.basis.count() <= 1 << 40
                    && claim.basis.sum().is_finite()
                    && (0..CELLS).any(|cell| condition(cell) == claim.when)
            })
    }
}

impl Grimoire {
    /// A copy of its entries.
    pub fn export(&self) -> Archive {
        Archive { embedder: self.embedder.clone(), entries: self.entries.clone() }
    }

    /// Takes in another Golem's entries at a discount. Their lessons are in quarantine until outcomes here bear
    /// them out, and are then rewritten from those outcomes alone.
    pub fn import(&mut self, Archive { embedder, mut entries }: Archive) -> Imported {
        let (mut report, mut ids) = (Imported::default(), BTreeMap::new());
        let mut known =
            BTreeMap::from_iter(self.entries.iter().map(|own| ((own.at, own.text.clone()), own.id)));
        let claims = self.entries.iter().filter_map(|own| own.claim.as_deref());
        let mut claimed = BTreeSet::from_iter(claims.map(|claim| (claim.subject.clone(), claim.when)));
        // Evidence goes in before what cites it.
        entries.sort_by_key(|entry| entry.kind != Kind::Episode);
        for mut entry in entries {
            let (was, key) = (entry.id, (entry.at, entry.text.clone()));
            entry.links.retain_mut(|link| ids.get(&link.to).map(|&to| link.to = to).is_some());
            entry.embedding.take_if(|_| embedder != self.embedder);
            let outcome = match entry.claim.as_deref() {
                _ if !entry.is_sound() => Err(Rejection::Malformed),
                _ if known.contains_key(&key) => Err(Rejection::Known),
                Some(claim) if claimed.contains(&(claim.subject.clone(), claim.when)) => {
                    Err(Rejection::Known)
                }
                Some(claim)
                    if self.ledger.antibodies.contains(&(
                        claim.subject.clone(),
                        claim.when,
                        claim.is_positive(),
                    )) =>
                {
                    Err(Rejection::Refuted)
                }
                _ => self.admit(hearsay(entry)),
            };
            match outcome {
                Ok(id) => {
                    let claim = self.get(id).and_then(|entry| entry.claim.as_deref());
                    claimed.extend(claim.map(|claim| (claim.subject.clone(), claim.when)));
                    known.insert(key.clone(), id);
                    report.admitted += 1;
                }
                Err(why) => *report.rejected.entry(why).or_default() += 1,
            }
            ids.extend(known.get(&key).map(|&id| (was, id)));
        }
        report
    }
}

/// It keeps nothing that would let it replace an entry here, sway a mood, or outlast one that was lived.
fn hearsay(entry: Entry) -> Entry {
    let fresh = Entry::new(entry.kind, Origin::Imported, "", entry.at);
    let mut entry = Entry {
        confidence: entry.confidence * IMPORT_DISCOUNT,
        importance: entry.importance,
        text: entry.text,
        situation: entry.situation,
        feeling: entry.feeling,
        links: entry.links,
        claim: entry.claim,
        embedding: entry.embedding,
        ..fresh
    };
    if let Some(claim) = &mut entry.claim {
        (claim.standing, claim.witnesses) = (LessonStatus::Quarantined, 0);
    }
    entry
}
