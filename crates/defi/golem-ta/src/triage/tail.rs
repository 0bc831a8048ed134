//! Bayesian surprise: how far one value moves the belief about how often values so large come.

use serde::{Deserialize, Serialize};

/// Beliefs are halved when they rest on this many values, so that they follow a pool that changes.
const MEMORY: f64 = 20_000.0;
/// A belief that rests on this many values counts for half.
const YOUNG: f64 = 100.0;
const HIGHEST: f64 = 400.0;

/// How many values have reached each step, from the lowest that was seen up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tail {
    lowest: i32,
    reached: Vec<f32>,
}

fn digamma(x: f64) -> f64 {
    let far = x + 2.0;
    libm::log(far) - 0.5 / far - 1.0 / (12.0 * far * far) - 1.0 / x - 1.0 / (x + 1.0)
}

impl Tail {
    /// Takes a value, in steps. Returns its surprise in nats, and the share of earlier values that were as large.
    pub(super) fn meet(&mut self, steps: f64) -> (f64, f64) {
        // NaN becomes zero.
        let step = steps.clamp(-HIGHEST, HIGHEST).floor() as i32;
        let seen = f64::from(self.reached.first().copied().unwrap_or(0.0));
        if self.reached.is_empty() {
            self.lowest = step;
        } else if step < self.lowest {
            self.reached.splice(..0, std::iter::repeat_n(seen as f32, (self.lowest - step) as usize));
            self.lowest = step;
        }
        let at = (step - self.lowest) as usize;
        let past_record = (at + 1).saturating_sub(self.reached.len()).min(20);
        self.reached.resize(self.reached.len().max(at + 1), 0.0);
        // The divergence of a Beta belief after one more success. The prior thins out past the record.
        let as_large = f64::from(self.reached[at]);
        let (yes, all) = (as_large + 0.25f64.powi(past_record as i32), seen + 2.0);
        let surprise = libm::log(all / yes) + digamma(yes + 1.0) - digamma(all + 1.0);
        self.reached[..=at].iter_mut().for_each(|count| *count += 1.0);
        if seen >= MEMORY {
            self.reached.iter_mut().for_each(|count| *count /= 2.0);
        }
        (surprise.max(0.0) * seen * seen / (seen * seen + YOUNG * YOUNG), (as_large + 1.0) / (seen + 1.0))
    }
}
