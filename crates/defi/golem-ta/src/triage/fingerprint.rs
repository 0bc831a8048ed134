//! Hyperdimensional fingerprints: events that share features share bits.

use serde::{Deserialize, Serialize};

const WORDS: usize = 32;
const BITS: u32 = WORDS as u32 * 64;
const MOST_PATTERNS: usize = 96;
/// A fingerprint this many bits from every pattern becomes one.
const NEW: u32 = BITS / 6;
/// How many steps a level has.
pub(super) const LEVELS: usize = 8;

/// One thing about an event.
#[derive(Clone, Copy)]
pub(super) enum Trait {
    /// No two names are alike.
    Name(u64),
    /// Near levels are alike.
    Level(usize),
}

/// SplitMix64's finalizer, which gives every role and value its own bits with no table.
fn mix(seed: u64) -> u64 {
    let seed = (seed ^ (seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let seed = (seed ^ (seed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    seed ^ (seed >> 31)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fingerprint([u64; WORDS]);

impl Fingerprint {
    /// Binds each trait to its role, and bundles them by majority.
    pub(super) fn of(traits: [Trait; 7]) -> Self {
        Self(std::array::from_fn(|word| {
            let (mut ones, mut twos, mut fours) = (0u64, 0u64, 0u64);
            for (role, value) in traits.into_iter().enumerate() {
                let value = match value {
                    Trait::Name(name) => name,
                    Trait::Level(level) => u64::from(word * LEVELS < level * WORDS),
                };
                let bits = mix(mix(1 + (role * WORDS + word) as u64) ^ value);
                fours |= twos & ones & bits;
                (twos, ones) = (twos ^ (ones & bits), ones ^ bits);
            }
            fours
        }))
    }

    fn distance(&self, other: &Self) -> u32 {
        self.0.iter().zip(other.0).map(|(own, other)| (own ^ other).count_ones()).sum()
    }
}

/// The kinds of event that have been seen lately, the most recent first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Patterns(Vec<Fingerprint>);

impl Patterns {
    /// From 0 for one that is known, to 1 for one that is like no other.
    pub(super) fn meet(&mut self, fingerprint: Fingerprint) -> f64 {
        let mut nearest = None::<(u32, usize)>;
        for (at, known) in self.0.iter().enumerate() {
            let distance = known.distance(&fingerprint);
            nearest = Some(nearest.map_or((distance, at), |nearest| nearest.min((distance, at))));
            // Most events are like a recent one, and how like does not matter.
            if distance < NEW {
                break;
            }
        }
        match nearest {
            Some((distance, at)) if distance < NEW => self.0[..=at].rotate_right(1),
            _ => {
                self.0.truncate(MOST_PATTERNS - 1);
                self.0.insert(0, fingerprint);
            }
        }
        nearest.map_or(1.0, |(distance, _)| (f64::from(2 * distance) / f64::from(BITS)).min(1.0))
    }
}
