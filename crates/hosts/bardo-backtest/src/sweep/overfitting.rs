//! The probability of backtest overfitting, by the combinatorially symmetric cross-validation of Bailey, Borwein,
//! López de Prado and Zhu.
//!
//! The history is cut into blocks. For every way of taking half of them, the best trial on that half is ranked on the
//! other. The result is how often it falls in the worse half there.

use golem_results::Curve;
use rayon::prelude::*;

use super::performance::Objective;

/// They can be halved in 924 ways.
pub(super) const BLOCKS: usize = 12;
/// A block with fewer bars than this says nothing.
const LEAST_BARS: usize = 5;

/// One trial's returns in one block.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Block {
    pub(super) bars: f64,
    /// Of the returns less what money earns, and of their squares.
    pub(super) sum: f64,
    pub(super) squares: f64,
    /// The logarithm of its last equity over the one before its first.
    pub(super) growth: f64,
}

/// `None` with fewer than two trials to choose from, or too few bars.
pub(super) fn probability(
    trials: &[&[Block; BLOCKS]],
    objective: Objective,
    bars_a_year: f64,
) -> Option<f64> {
    if trials.len() < 2 || trials[0].iter().any(|block| block.bars < LEAST_BARS as f64) {
        return None;
    }
    let least_variance = Curve::LEAST_RISK * Curve::LEAST_RISK / bars_a_year;
    let scores = |half: u32| {
        let places = Vec::from_iter((0..BLOCKS).filter(|place| half >> place & 1 == 1));
        Vec::from_iter(trials.iter().map(|blocks| score(blocks, &places, objective, least_variance)))
    };
    // Each half that leaves out the last block is taken with the half that has it.
    let halves =
        Vec::from_iter((0..1u32 << (BLOCKS - 1)).filter(|half| half.count_ones() as usize == BLOCKS / 2));
    let failures = halves.par_iter().map(|&half| {
        let (one, other) = (scores(half), scores(!half));
        failure(&one, &other) + failure(&other, &one)
    });
    // Each term is a multiple of a half, so the sum is the same in any order.
    Some(failures.sum::<f64>() / (2 * halves.len()) as f64)
}

#[inline]
fn score(blocks: &[Block; BLOCKS], places: &[usize], objective: Objective, least_variance: f64) -> f64 {
    let mut total = Block::default();
    for block in places.iter().map(|&place| &blocks[place]) {
        total.bars += block.bars;
        total.sum += block.sum;
        total.squares += block.squares;
        total.growth += block.growth;
    }
    let mean = total.sum / total.bars;
    let variance = total.squares / total.bars - mean * mean;
    match objective {
        Objective::Return => total.growth,
        Objective::Sharpe if variance >= least_variance => mean / variance.sqrt(),
        Objective::Sharpe => f64::NEG_INFINITY,
    }
}

/// 1 if the best in training is under the median in the test, and a half if it is at the median.
fn failure(training: &[f64], test: &[f64]) -> f64 {
    let best = (0..training.len()).reduce(|best, at| if training[at] > training[best] { at } else { best });
    let chosen = test[best.unwrap_or_default()];
    let better = test.iter().filter(|&&score| score > chosen).count();
    let worse = test.iter().filter(|&&score| score < chosen).count();
    match better.cmp(&worse) {
        std::cmp::Ordering::Greater => 1.0,
        std::cmp::Ordering::Equal => 0.5,
        std::cmp::Ordering::Less => 0.0,
    }
}
