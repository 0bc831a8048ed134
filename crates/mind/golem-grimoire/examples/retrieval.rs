//! Times retrieval from 100,000 entries, and checks it against an exact search in 64-bit floats.

use std::time::Instant;

use golem_core::{Pad, Rng, Situation, Timestamp};
use golem_grimoire::{Embedding, Entry, Index, Kind, Origin, Query};

const ENTRIES: usize = 100_000;
const QUERIES: usize = 50;
/// The size of a MiniLM embedding.
const DIMENSIONS: usize = 384;
/// Memories are much alike, which makes the nearest ten hard to tell from the next.
const TOPICS: usize = 50;
const NOW: Timestamp = Timestamp::from_unix(0);
const WORDS: [&str; 12] =
    ["price", "fell", "rose", "shock", "order", "rule", "gas", "fear", "calm", "lost", "gained", "turbulent"];

fn near(topic: &[f32], rng: &mut Rng) -> Vec<f32> {
    topic.iter().map(|part| part + 0.6 * rng.normal() as f32).collect()
}

fn situation(rng: &mut Rng) -> Situation {
    Situation([(); Situation::FEATURES].map(|()| rng.normal() as f32))
}

fn words(count: usize, rng: &mut Rng) -> String {
    Vec::from_iter((0..count).map(|_| WORDS[rng.below(WORDS.len())])).join(" ")
}

fn cosine(left: &[f32], right: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    dot(left, right) / (dot(left, left) * dot(right, right)).sqrt()
}

/// The share of the ten highest scores that a search finds.
fn recall(index: &Index<'_>, query: &Query<'_>, scores: impl Iterator<Item = f64>) -> f64 {
    let mut exact = Vec::from_iter(scores.enumerate());
    exact.select_nth_unstable_by(10, |a, b| b.1.total_cmp(&a.1));
    let hits = index.search(query, 10);
    hits.iter().filter(|hit| exact[..10].iter().any(|(at, _)| *at == hit.position)).count() as f64 / 10.0
}

fn main() {
    let rng = &mut Rng::new(1, 0);
    let topics = Vec::from_iter((0..TOPICS).map(|_| near(&[0.0; DIMENSIONS], rng)));
    let vectors = Vec::from_iter((0..ENTRIES).map(|at| near(&topics[at % TOPICS], rng)));
    let entries = Vec::from_iter(vectors.iter().map(|vector| {
        let mut entry = Entry::new(Kind::Episode, Origin::Lived, &words(20, rng), NOW);
        (entry.situation, entry.embedding) = (situation(rng), Embedding::new(vector));
        entry
    }));
    let (index, mut times, mut recalls) = (Index::new(&entries), [const { Vec::new() }; 4], [0.0; 2]);
    for topic in topics.iter().take(QUERIES) {
        let (vector, place, text) = (near(topic, rng), situation(rng), words(4, rng));
        let (meaning, mut queries) = (Embedding::new(&vector), [(); 4].map(|()| Query::at(NOW)));
        (queries[0].situation, queries[1].words, queries[2].embedding) =
            (Some(place), &text, meaning.as_ref());
        let all = &mut queries[3];
        (all.situation, all.words, all.embedding, all.mood) =
            (Some(place), &text, meaning.as_ref(), Pad::new(-0.4, 0.3, 0.0));
        for (query, times) in queries.iter().zip(&mut times) {
            let began = Instant::now();
            assert_eq!(index.search(query, 10).len(), 10);
            times.push(began.elapsed().as_secs_f64() * 1e3);
        }
        let closeness = |entry: &Entry| {
            -entry.situation.0.iter().zip(place.0).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>()
        };
        recalls[0] += recall(&index, &queries[0], entries.iter().map(closeness)) / QUERIES as f64;
        recalls[1] +=
            recall(&index, &queries[2], vectors.iter().map(|own| cosine(own, &vector))) / QUERIES as f64;
    }
    println!("The first search for words, which indexes them: {:.0} ms", times[1][0]);
    for (name, times) in ["situation", "words", "meaning", "all three and mood"].into_iter().zip(&mut times) {
        times.sort_by(f64::total_cmp);
        println!(
            "By {name}: median {:.1} ms, 95th percentile {:.1} ms",
            times[QUERIES / 2],
            times[QUERIES * 19 / 20]
        );
    }
    println!("Recall@10: {:.3} by situation, {:.3} by meaning", recalls[0], recalls[1]);
}
