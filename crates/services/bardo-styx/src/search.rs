//! Retrieval from one owner's Vault and Clade, and from Lethe.

use std::collections::BTreeSet;

use bardo_serve::Error;
use bardo_sql::{Row, params};
use bardo_styx_api::{SearchHit, SearchRequest, SharedSkill, TrackRecord};
use golem_coordination::{Bloom, Layer, PeerMessage};
use golem_core::{Situation, Untrusted};
use golem_ta::SituationModel;
use styx_protocol::{Author, Envelope, RelayFrame};

use crate::core::{Core, decode, encode};

const MOST_TERMS: usize = 4;
const MOST_HITS: usize = 200;
/// The nearest or newest so many are ranked. Without pgvector, the nearest are found among the newest so many.
const CANDIDATES: usize = 400;
const SCANNED: u64 = 20_000;

/// From a `frame` column.
pub(crate) fn unpack(frame: &str) -> Result<(u64, Author, Envelope), Error> {
    let RelayFrame::Word { id, author, sealed } = decode(frame)? else {
        return Err(Error::Failed("an entry is not a word".into()));
    };
    Ok((id, *author, decode(&sealed.text)?))
}

/// How a lesson or a skill has fared.
pub(crate) fn track_record(word: &PeerMessage) -> Option<TrackRecord> {
    match word {
        PeerMessage::Lesson(entry) => entry.claim.as_ref().map(|claim| TrackRecord::Lesson {
            outcomes: claim.basis.count(),
            mean: claim.basis.mean(),
            standard_errors: Some(claim.basis.significance().abs())
                .filter(|errors| errors.is_finite())
                .unwrap_or(0.0),
            generations: claim.witnesses,
        }),
        PeerMessage::Skill(skill) => Some(TrackRecord::Skill { paid: skill.paid, failed: skill.failed }),
        PeerMessage::Memory(_)
        | PeerMessage::Retraction(..)
        | PeerMessage::Residuals(_)
        | PeerMessage::Mood(_)
        | PeerMessage::Scent(_)
        | PeerMessage::Stain(_) => None,
    }
}

/// A search's terms, if it can be answered.
pub(crate) fn checked_terms(query: &SearchRequest) -> Result<Vec<String>, Error> {
    let terms = Vec::from_iter(Bloom::terms(&query.words).take(MOST_TERMS + 1));
    let is_sound = terms.len() <= MOST_TERMS
        && query.words.len() <= 200
        && query.limit.is_none_or(|limit| (1..=MOST_HITS).contains(&limit))
        && query.situation.is_none_or(|situation| situation.0.iter().all(|feature| feature.abs() <= 100.0));
    let limits = format!(
        "a search has up to {MOST_TERMS} words in 200 bytes, a limit up to {MOST_HITS}, and features from -100 to 100"
    );
    is_sound.then_some(terms).ok_or(Error::Input(limits))
}

impl Core {
    fn candidates(&self, owner: &str, query: &SearchRequest, terms: &[String]) -> Result<Vec<Row>, Error> {
        macro_rules! select {
            ($columns:literal, $rest:literal) => {
                concat!(
                    "SELECT ",
                    $columns,
                    " FROM entries WHERE owner = ?1 AND terms LIKE ?2 AND terms LIKE ?3 AND terms LIKE ?4 \
                     AND terms LIKE ?5 AND (?6 = '' OR kind = ?6) ",
                    $rest
                )
            };
        }
        // A term has only letters and digits, so none is a pattern.
        let [a, b, c, d] =
            std::array::from_fn(|at| terms.get(at).map_or("%".into(), |term| format!("% {term} %")));
        let (kind, most) = (query.kind.as_deref().unwrap_or(""), CANDIDATES as u64);
        self.db.read(|sql| match query.situation {
            None => Ok(sql.rows(
                select!("frame", "ORDER BY id DESC LIMIT ?7"),
                params![owner, a, b, c, d, kind, most],
            )?),
            Some(situation) if !self.db.is_embedded() => {
                let nearest = select!(
                    "frame",
                    "ORDER BY CAST(place AS vector) <-> CAST(CAST(?8 AS TEXT) AS vector), id DESC LIMIT ?7"
                );
                Ok(sql.rows(nearest, params![owner, a, b, c, d, kind, most, encode(&situation)])?)
            }
            Some(situation) => {
                let rows = sql.rows(
                    select!("id, place", "ORDER BY id DESC LIMIT ?7"),
                    params![owner, a, b, c, d, kind, SCANNED],
                )?;
                let likeness =
                    |row: &Row| Ok((decode::<Situation>(row.text(1))?.likeness(&situation), row.int(0)));
                let mut near = rows.iter().map(likeness).collect::<Result<Vec<_>, Error>>()?;
                near.sort_by(|a, b| b.0.total_cmp(&a.0));
                let read = |&(_, id): &(f32, i64)| {
                    sql.row("SELECT frame FROM entries WHERE id = ?1", params![id]).transpose()
                };
                Ok(near.iter().take(CANDIDATES).filter_map(read).collect::<Result<_, _>>()?)
            }
        })
    }

    fn lethe_hits(&self, owner: &str) -> Result<Vec<SearchHit>, Error> {
        let field = self.db.read(|sql| self.field_for(sql, owner))?.into_iter().flatten();
        let hit = |laid: crate::lethe::MarketTrail| SearchHit {
            id: None,
            golem: None,
            layer: Layer::Lethe,
            kind: Untrusted::new("scent"),
            text: format!("{}.", laid.trail.describe(&SituationModel::FEATURES)).into(),
            at: laid.trail.laid,
            record: None,
            score: Layer::Lethe.trust() * laid.trail.strength(self.now()),
            market: laid.market.into(),
        };
        Ok(field.map(hit).collect())
    }

    pub(crate) fn search(&self, owner: &str, query: &SearchRequest) -> Result<Vec<SearchHit>, Error> {
        let (terms, mut hits) = (checked_terms(query)?, self.lethe_hits(owner)?);
        let likeness = |situation: Situation| {
            query.situation.map_or(1.0, |sought| f64::from(sought.likeness(&situation)))
        };
        hits.retain(|hit| {
            query.kind.as_deref().is_none_or(|kind| hit.kind.is(kind))
                && terms.iter().all(|term| hit_terms(hit).contains(term))
        });
        hits.iter_mut().for_each(|hit| hit.score *= likeness(Situation::default()));
        for row in self.candidates(owner, query, &terms)? {
            let (id, author, Envelope { layer, at, market, word, .. }) = unpack(row.text(0))?;
            let (layer, text) =
                (layer.min(Layer::Clade), word.text(&SituationModel::FEATURES).unwrap_or_default());
            let score = layer.trust() * word.weight(self.now() - at) * likeness(word.situation());
            hits.push(SearchHit {
                id: Some(id),
                golem: Some(author.name().into()),
                layer,
                kind: Untrusted::new(word.kind()),
                market: market.into(),
                text,
                at,
                record: track_record(&word),
                score,
            });
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(query.limit.unwrap_or(20));
        Ok(hits)
    }

    /// Every term that a search of this owner's could find.
    pub(crate) fn bloom(&self, owner: &str) -> Result<Bloom, Error> {
        let (mut terms, mut after) =
            (BTreeSet::from_iter(self.lethe_hits(owner)?.iter().flat_map(hit_terms)), 0);
        loop {
            let query = "SELECT id, terms FROM entries WHERE owner = ?1 AND id > ?2 ORDER BY id LIMIT 2000";
            let rows = self.db.read(|sql| sql.rows(query, params![owner, after]))?;
            terms.extend(rows.iter().flat_map(|row| row.text(1).split_whitespace()).map(String::from));
            match rows.last() {
                // An empty filter lets everything through.
                _ if terms.len() > SCANNED as usize * 10 => return Ok(Bloom::default()),
                Some(row) => after = row.int(0),
                None => return Ok(Bloom::of(terms.iter().map(String::as_str))),
            }
        }
    }

    /// The clade's skills, the best first. One that several Golems have made is listed once, with their records added up.
    pub(crate) fn skills(&self, owner: &str) -> Result<Vec<SharedSkill>, Error> {
        let query =
            "SELECT frame FROM entries WHERE owner = ?1 AND kind = 'skill' ORDER BY id DESC LIMIT 2000";
        let mut library: Vec<SharedSkill> = Vec::new();
        for row in self.db.read(|sql| sql.rows(query, params![owner]))? {
            let (id, author, Envelope { word: PeerMessage::Skill(skill), market, at, .. }) =
                unpack(row.text(0))?
            else {
                continue;
            };
            let place = library
                .iter()
                .position(|known| known.text == skill.text && known.market.is(&market))
                .unwrap_or_else(|| {
                    library.push(SharedSkill {
                        id,
                        text: skill.text,
                        market: market.into(),
                        at,
                        golems: Vec::new(),
                        paid: 0.0,
                        failed: 0.0,
                    });
                    library.len() - 1
                });
            let known = &mut library[place];
            (known.paid, known.failed) = (known.paid + skill.paid, known.failed + skill.failed);
            known.golems.push(author.name().into());
        }
        let chance = |skill: &SharedSkill| (skill.paid + 1.0) / (skill.paid + skill.failed + 2.0);
        library.sort_by(|a, b| chance(b).total_cmp(&chance(a)));
        Ok(library)
    }
}

fn hit_terms(hit: &SearchHit) -> Vec<String> {
    Bloom::terms(&format!("{} {}", hit.kind, hit.text)).collect()
}
