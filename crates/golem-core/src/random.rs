//! Seeded randomness. Never for keys.

use rand_pcg::Pcg64;
use rand_pcg::rand_core::{Rng as _, SeedableRng};

/// A stream of random numbers that is the same on every machine for a given seed.
#[derive(Clone, Debug)]
pub struct Rng(Pcg64);

impl Rng {
    /// One of a seed's independent streams, so that a new use of randomness disturbs no other.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mix = Pcg64::seed_from_u64(stream).next_u64();
        Self(Pcg64::seed_from_u64(seed ^ mix))
    }

    /// Uniform, above 0 and below 1.
    pub fn uniform(&mut self) -> f64 {
        ((self.0.next_u64() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// A whole number from 0 up to, and not including, `count`.
    pub fn below(&mut self, count: usize) -> usize {
        (self.uniform() * count as f64) as usize
    }

    /// Exponential with mean 1.
    pub fn exponential(&mut self) -> f64 {
        -libm::log(self.uniform())
    }

    /// Normal with mean 0 and deviation 1.
    pub fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * libm::cos(std::f64::consts::TAU * self.uniform())
    }
}
