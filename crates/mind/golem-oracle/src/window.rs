//! The newest values of a series, kept sorted so that any quantile is one look-up.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// Values are `f32`: an insertion shifts part of the sorted list, and half the bytes is half the time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Window {
    capacity: usize,
    arrivals: VecDeque<f32>,
    sorted: Vec<f32>,
}

impl Window {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, arrivals: VecDeque::new(), sorted: Vec::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.sorted.len()
    }

    pub(crate) fn push(&mut self, value: f64) {
        let value = value as f32;
        let to = self.rank(value);
        self.arrivals.push_back(value);
        if self.arrivals.len() <= self.capacity {
            return self.sorted.insert(to, value);
        }
        let oldest = self.arrivals.pop_front().expect("the window is full");
        let from = self.rank(oldest);
        if from < to {
            self.sorted.copy_within(from + 1..to, from);
            self.sorted[to - 1] = value;
        } else {
            self.sorted.copy_within(to..from, to + 1);
            self.sorted[to] = value;
        }
    }

    fn rank(&self, value: f32) -> usize {
        self.sorted.partition_point(|&other| other < value)
    }

    /// The quantile by linear interpolation between neighbours. The window must not be empty.
    pub(crate) fn quantile(&self, level: f64) -> f64 {
        let place = level * (self.len() - 1) as f64;
        let below = place as usize;
        let (low, high) = (self.sorted[below], self.sorted[(below + 1).min(self.len() - 1)]);
        f64::from(low) + f64::from(high - low) * (place - below as f64)
    }

    /// The value that a new one stays within with probability `level`: rank `(n + 1) * level`, rounded up.
    pub(crate) fn conformal(&self, level: f64) -> Option<f64> {
        let rank = (((self.len() + 1) as f64 * level) as usize).min(self.len().checked_sub(1)?);
        Some(self.sorted[rank].into())
    }

    pub(crate) fn keep_newest(&mut self, count: usize) {
        self.arrivals.drain(..self.len().saturating_sub(count));
        self.sorted = self.arrivals.iter().copied().collect();
        self.sorted.sort_unstable_by(f32::total_cmp);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_matches_sorting_afresh() {
        let mut rng = golem_core::Rng::new(1, 0);
        let (mut window, mut all) = (Window::new(20), Vec::new());
        for step in 0..500 {
            // Rounding makes ties, which are the hard case.
            let value = (rng.normal() * 3.0).round();
            window.push(value);
            all.push(value as f32);
            if step == 250 {
                window.keep_newest(7);
                all.drain(..all.len() - 7);
            }
            let mut expected = all[all.len().saturating_sub(20)..].to_vec();
            expected.sort_by(f32::total_cmp);
            assert_eq!(window.sorted, expected);
        }
    }
}
