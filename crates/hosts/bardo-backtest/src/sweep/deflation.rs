//! The deflated Sharpe ratio of Bailey and López de Prado: the probability that a Sharpe ratio is above what the best of
//! so many trials would reach by luck, given the length, the skew and the tails of its returns.

use std::f64::consts::{E, EULER_GAMMA, SQRT_2};

/// The best trial, and those that it was chosen from. Sharpe ratios here are for one bar, and not for a year.
pub(super) struct Selection<'a> {
    pub(super) sharpe: f64,
    /// Its return at each close, less what money earns.
    pub(super) returns: &'a [f64],
    /// The Sharpe ratio of each trial that has one.
    pub(super) rivals: &'a [f64],
    pub(super) trials: usize,
}

impl Selection<'_> {
    /// The Sharpe ratio to expect of the best trial, if none had any skill.
    pub(super) fn expected_by_luck(&self) -> f64 {
        let (count, trials) = (self.rivals.len() as f64, self.trials as f64);
        if self.rivals.len() < 2 {
            return 0.0;
        }
        let variance = central_moment(self.rivals, 2) * count / (count - 1.0);
        let [near, far] = [trials, trials * E].map(|trials| normal_quantile(1.0 - 1.0 / trials));
        variance.sqrt() * ((1.0 - EULER_GAMMA) * near + EULER_GAMMA * far)
    }

    /// The probability that its true Sharpe ratio is above this one.
    pub(super) fn chance_above(&self, benchmark: f64) -> Option<f64> {
        let [variance, third, fourth] = [2, 3, 4].map(|power| central_moment(self.returns, power));
        let (skew, kurtosis) = (third / (variance * variance.sqrt()), fourth / (variance * variance));
        let spread = 1.0 - skew * self.sharpe + (kurtosis - 1.0) / 4.0 * self.sharpe * self.sharpe;
        let score = (self.sharpe - benchmark) * ((self.returns.len() as f64 - 1.0) / spread).sqrt();
        score.is_finite().then(|| normal_share_below(score))
    }
}

fn central_moment(values: &[f64], power: i32) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    values.iter().map(|value| (0..power).fold(1.0, |product, _| product * (value - mean))).sum::<f64>()
        / count
}

fn normal_share_below(score: f64) -> f64 {
    libm::erfc(-score / SQRT_2) / 2.0
}

fn normal_quantile(share: f64) -> f64 {
    let (mut low, mut high) = (-10.0, 10.0);
    for _ in 0..60 {
        let middle = f64::midpoint(low, high);
        *if normal_share_below(middle) < share { &mut low } else { &mut high } = middle;
    }
    high
}
