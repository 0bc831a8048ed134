//! Retrieval.

use golem_core::{Pad, Situation, Timestamp};
use golem_grimoire::{Embedding, Entry, Index, Query};

use crate::episode;

const NOW: Timestamp = Timestamp::from_unix(0);

fn found(entries: &[Entry], query: &Query<'_>) -> Vec<usize> {
    Index::new(entries).search(query, 9).iter().map(|hit| hit.position).collect()
}

#[test]
fn words_match_by_their_stems_and_a_rare_one_counts_for_more() {
    let entries = ["The price crashed.", "The price rose.", "The price fell.", "Nothing to say."]
        .map(|text| episode(text, NOW));
    let mut query = Query::at(NOW);
    query.words = "What about the CRASHING prices?";
    assert_eq!(found(&entries, &query), [0, 2, 1]);
}

#[test]
fn each_of_recency_importance_situation_mood_and_meaning_can_decide() {
    let (meaning, mut query) = (Embedding::new(&[1.0, 0.0]).unwrap(), Query::at(NOW));
    (query.situation, query.mood, query.embedding) =
        (Some(Situation::default()), Pad::new(-0.5, 0.0, 0.0), Some(&meaning));
    let mut plain = episode("The same.", NOW);
    plain.embedding = Some(meaning.clone());
    assert_eq!(found(&[plain.clone(), plain.clone()], &query), [1, 0]);
    let handicaps: [fn(&mut Entry); 5] = [
        |entry| entry.retention = 0.5,
        |entry| entry.importance = 0.1,
        |entry| entry.situation = Situation([1.0; 8]),
        |entry| entry.feeling = Pad::new(0.5, 0.0, 0.0),
        |entry| entry.embedding = Embedding::new(&[1.0, 1.0]),
    ];
    for (at, handicap) in handicaps.into_iter().enumerate() {
        let mut entries = [plain.clone(), plain.clone()];
        handicap(&mut entries[1]);
        assert_eq!(found(&entries, &query), [0, 1], "handicap {at}");
    }
}
