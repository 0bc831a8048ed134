//! A set of words that can say for sure only what it lacks, so that a search that would find nothing is not paid for.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// With four probes, about one absent word in a hundred passes.
const BITS_A_WORD: usize = 11;

/// A Bloom filter of the words in some texts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bloom(Vec<u32>);

impl Bloom {
    /// A text's words as they are searched for: in lower case, with no plural's `s`.
    pub fn terms(text: &str) -> impl Iterator<Item = String> {
        let words = text.split(|character: char| !character.is_alphanumeric());
        words.map(|word| word.to_lowercase().trim_end_matches('s').to_owned()).filter(|term| !term.is_empty())
    }

    /// The filter of these terms, each of which is given once.
    pub fn of<'a>(terms: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let mut bloom = Self(vec![0; terms.len() * BITS_A_WORD / 32 + 1]);
        for term in terms {
            bloom.probes(term).into_iter().for_each(|bit| bloom.0[bit / 32] |= 1 << (bit % 32));
        }
        bloom
    }

    fn probes(&self, term: &str) -> [usize; 4] {
        let hash = Sha256::digest(term);
        std::array::from_fn(|probe| {
            u32::from_le_bytes(std::array::from_fn(|at| hash[4 * probe + at])) as usize % (32 * self.0.len())
        })
    }

    /// False only if the term was not among them.
    pub fn may_hold(&self, term: &str) -> bool {
        self.0.is_empty() || self.probes(term).into_iter().all(|bit| self.0[bit / 32] >> (bit % 32) & 1 == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_never_loses_a_word_and_seldom_invents_one() {
        let words = Vec::from_iter((0..4_000).map(|number| format!("w{number}")));
        let bloom = Bloom::of(words[..2_000].iter().map(String::as_str));
        assert!(words[..2_000].iter().all(|word| bloom.may_hold(word)));
        assert!(words[2_000..].iter().filter(|word| bloom.may_hold(word)).count() < 40);
        assert_eq!(Vec::from_iter(Bloom::terms("Rules, “DIP”: 5%")), ["rule", "dip", "5"]);
    }
}
