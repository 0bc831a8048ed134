//! The combinations that a sweep tries, and how each did.

use std::collections::{BTreeMap, BTreeSet};

use golem_core::Rng;

use super::performance::Performance;

/// The most combinations that a sweep tries.
pub(super) const MAX_CANDIDATES: usize = 100_000;
/// A random search draws from its own stream of the seed, apart from those of lives and dreams.
const STREAM: u64 = 1 << 41;

/// A parameter, and the values that it was given.
#[derive(Clone, Debug, PartialEq)]
pub struct GridAxis {
    /// Its name.
    pub name: String,
    /// Its values, as they would be written.
    pub values: Vec<String>,
}

/// One combination, and how it did over the whole history.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// The place of its value on each axis.
    pub places: Vec<usize>,
    /// Its result.
    pub in_sample: Performance,
    /// Whether it made the least number of trades that was asked for.
    pub has_enough_trades: bool,
}

/// Every combination that ran.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grid {
    /// The parameters that were searched.
    pub axes: Vec<GridAxis>,
    /// Best first. A combination that was not drawn, or is not valid, has none.
    pub cells: Vec<Cell>,
}

impl Grid {
    /// The value of each parameter at these places.
    pub fn params(&self, places: &[usize]) -> BTreeMap<String, String> {
        let param = |(axis, &place): (&GridAxis, &usize)| (axis.name.clone(), axis.values[place].clone());
        self.axes.iter().zip(places).map(param).collect()
    }

    /// How many combinations its axes have, or the largest number if that is more.
    pub(super) fn size(&self) -> usize {
        self.axes.iter().fold(1, |size: usize, axis| size.saturating_mul(axis.values.len()))
    }

    /// The places of so many different combinations: all of them, or else some at random. The first axis changes fastest.
    pub(super) fn draw(&self, count: usize, seed: u64) -> Vec<Vec<usize>> {
        if count >= self.size() {
            return (0..self.size()).map(|number| self.places(number)).collect();
        }
        let (mut rng, mut drawn) = (Rng::new(seed, STREAM), BTreeSet::new());
        while drawn.len() < count {
            drawn.insert(Vec::from_iter(self.axes.iter().rev().map(|axis| rng.below(axis.values.len()))));
        }
        drawn.into_iter().map(|last_first| last_first.into_iter().rev().collect()).collect()
    }

    fn places(&self, mut number: usize) -> Vec<usize> {
        let place = |axis: &GridAxis| {
            let place = number % axis.values.len();
            number /= axis.values.len();
            place
        };
        self.axes.iter().map(place).collect()
    }
}
