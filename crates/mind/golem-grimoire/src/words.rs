//! Full text: words by their stems, ranked with BM25.

use std::collections::{BTreeMap, BTreeSet};

use golem_core::Untrusted;
use rust_stemmers::{Algorithm, Stemmer};

/// BM25's usual weight for the length of a text.
const BM25_B: f32 = 0.75;
/// The most words of a query that count.
const MAX_WORDS: usize = 32;
/// Words that a question is made of, whatever it is about.
const STOP_WORDS: &str = "a about an and any are as at be been by can did do does for from had has have how i in is it \
    its me my of on or so that the their them there they this to was were what when which who why with you your";

fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether it holds what could be an account or a key.
pub fn has_address(text: &str) -> bool {
    text.split(|character: char| !character.is_ascii_hexdigit()).any(|run| run.len() >= 40)
}

/// The share of their words that two texts have in common.
pub(crate) fn overlap(left: &Untrusted, right: &Untrusted) -> f32 {
    let [left, right] = [left, right].map(|text| text.to_string().to_lowercase());
    let [left, right] = [&left, &right].map(|text| BTreeSet::from_iter(split(text)));
    left.intersection(&right).count() as f32 / left.union(&right).count().max(1) as f32
}

/// Which texts each stem is in.
pub(crate) struct InvertedIndex {
    texts: BTreeMap<String, Vec<u32>>,
    /// By text: what a match counts for, which is less in a long one.
    weights: Vec<f32>,
}

impl InvertedIndex {
    pub(crate) fn new(texts: impl Iterator<Item = String>) -> Self {
        let (mut by_word, mut lengths) = (BTreeMap::<String, Vec<u32>>::new(), Vec::new());
        for (at, text) in (0..).zip(texts) {
            let text = text.to_lowercase();
            for word in split(&text) {
                match by_word.get_mut(word) {
                    Some(found) => found.push(at),
                    None => _ = by_word.insert(word.into(), vec![at]),
                }
            }
            lengths.push(split(&text).count() as f32);
        }
        let (stemmer, mut texts) = (Stemmer::create(Algorithm::English), BTreeMap::<_, Vec<u32>>::new());
        for (word, found) in by_word {
            texts.entry(stemmer.stem(&word).into_owned()).or_default().extend(found);
        }
        for found in texts.values_mut() {
            found.sort_unstable();
            found.dedup();
        }
        let mean = lengths.iter().sum::<f32>().max(1.0) / lengths.len().max(1) as f32;
        let weight = |length: f32| 2.2 / (1.0 + 1.2 * (1.0 - BM25_B + BM25_B * length / mean));
        Self { texts, weights: lengths.into_iter().map(weight).collect() }
    }

    /// Each text's score, from 0 for no match to 1 for the best.
    pub(crate) fn scores(&self, query: &str) -> Vec<f32> {
        let (stemmer, query) = (Stemmer::create(Algorithm::English), query.to_lowercase());
        let telling =
            split(&query).filter(|word| !STOP_WORDS.split_whitespace().any(|filler| filler == *word));
        let stems = BTreeSet::from_iter(telling.take(MAX_WORDS).map(|word| stemmer.stem(word)));
        let (mut scores, count) = (vec![0.0; self.weights.len()], self.weights.len() as f32);
        for found in stems.iter().filter_map(|stem| self.texts.get(stem.as_ref())) {
            let rarity = libm::logf(1.0 + (count - found.len() as f32 + 0.5) / (found.len() as f32 + 0.5));
            found.iter().for_each(|&at| scores[at as usize] += rarity * self.weights[at as usize]);
        }
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        scores.iter_mut().for_each(|score| *score /= best);
        scores
    }
}
