//! An account's equity over time, and the ratios that traders compare.
//!
//! Everything goes by the time that has passed, and not by the number of closes, so gaps in the prices inflate nothing.
//! On evenly spaced closes the definitions are those of QuantStats.

use golem_core::{Amount, Span};
use serde::{Deserialize, Serialize};

/// Scaled up to a year, the spread of fewer returns than this, or of less than a day's, says nothing.
const LEAST_RETURNS: u64 = 3;
/// Nor does the growth of a shorter time than this.
const LEAST_TO_COMPOUND: Span = Span::days(30);

/// What money earns in this time at a yearly rate.
pub fn risk_free_return(rate: f64, elapsed: Span) -> f64 {
    libm::expm1(libm::log1p(rate) * elapsed.over(Span::YEAR))
}

/// An account's yearly figures. Each is `None` where it would mean nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ratios {
    /// The compound growth in a year.
    pub yearly_return: Option<f64>,
    /// The standard deviation of a year's return.
    pub volatility: Option<f64>,
    /// The mean return above the risk-free rate, over the volatility.
    pub sharpe: Option<f64>,
    /// The same return, over the deviation of only the returns that fell short of that rate.
    pub sortino: Option<f64>,
    /// The yearly return over the deepest drawdown.
    pub calmar: Option<f64>,
}

/// Sums over a run of returns that each took the same time. Nearly every close adds only to this.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Stretch {
    period: Span,
    /// The risk-free return in one period.
    risk_free: f64,
    count: u64,
    sum: f64,
    squares: f64,
    /// Of the squares of the returns' shortfalls from the risk-free one.
    shortfalls: f64,
}

/// Sums over returns of any lengths.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Returns {
    count: u64,
    sum: f64,
    squares: f64,
    shortfalls: f64,
    risk_free: f64,
    seconds: f64,
    squared_seconds: f64,
    /// Of each return times its seconds.
    products: f64,
}

impl Returns {
    fn with(self, stretch: &Stretch) -> Self {
        let (count, seconds) = (stretch.count as f64, stretch.period.seconds() as f64);
        Self {
            count: self.count + stretch.count,
            sum: self.sum + stretch.sum,
            squares: self.squares + stretch.squares,
            shortfalls: self.shortfalls + stretch.shortfalls,
            risk_free: self.risk_free + count * stretch.risk_free,
            seconds: self.seconds + count * seconds,
            squared_seconds: self.squared_seconds + count * seconds * seconds,
            products: self.products + stretch.sum * seconds,
        }
    }

    /// The mean yearly return above the risk-free rate.
    fn excess_return(&self) -> f64 {
        (self.sum - self.risk_free) / self.years()
    }

    fn years(&self) -> f64 {
        self.seconds / Span::YEAR.seconds() as f64
    }

    /// Each return is measured from the drift that its own time would bring.
    fn volatility(&self) -> Option<f64> {
        let drift = self.sum / self.seconds;
        let spread = self.squares - 2.0 * drift * self.products + drift * drift * self.squared_seconds;
        // Estimating the drift uses up some of the time. With even spacing, this is Bessel's correction.
        let years = (self.seconds - self.squared_seconds / self.seconds) / Span::YEAR.seconds() as f64;
        let is_enough = self.count >= LEAST_RETURNS && self.seconds >= Span::DAY.seconds() as f64;
        (is_enough && years > 0.0).then(|| (spread.max(0.0) / years).sqrt())
    }
}

/// The course of an account's equity.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Curve {
    /// The latest equity.
    pub equity: f64,
    opening: f64,
    peak: f64,
    /// The deepest fall from a peak so far, from 0 to 1.
    pub max_drawdown: f64,
    risk_free_rate: f64,
    earlier: Returns,
    latest: Stretch,
}

impl Curve {
    /// Under this yearly volatility, or this drawdown, an account is as good as cash. A ratio would divide by rounding.
    pub const LEAST_RISK: f64 = 0.005;

    /// An account that starts with this capital, and is measured against this yearly rate.
    pub fn new(capital: Amount, risk_free_rate: f64) -> Self {
        Self {
            equity: capital.to_f64(),
            opening: capital.to_f64(),
            peak: capital.to_f64(),
            max_drawdown: 0.0,
            risk_free_rate,
            earlier: Returns::default(),
            latest: Stretch::default(),
        }
    }

    /// An account that starts where this one stands.
    pub fn restarted(&self) -> Self {
        let (opening, peak) = (self.equity, self.equity);
        let (earlier, latest) = Default::default();
        Self { opening, peak, max_drawdown: 0.0, earlier, latest, ..*self }
    }

    /// Measures the returns from here on against another rate.
    pub(crate) fn set_risk_free_rate(&mut self, rate: f64) {
        self.risk_free_rate = rate;
        self.begin_stretch(self.latest.period);
    }

    #[cold]
    fn begin_stretch(&mut self, period: Span) {
        self.earlier = self.earlier.with(&self.latest);
        let risk_free = risk_free_return(self.risk_free_rate, period);
        self.latest = Stretch { period, risk_free, ..Stretch::default() };
    }

    /// Takes the equity at each close in turn, with the time since the close before it.
    #[inline]
    pub fn push(&mut self, elapsed: Span, equity: f64) {
        if elapsed != self.latest.period {
            self.begin_stretch(elapsed);
        }
        self.latest.count += 1;
        self.add_return(equity);
    }

    /// Takes the equity at closes that each came so long after the one before, exactly as [`Self::push`] would. It
    /// returns the sum of their returns above the risk-free one, and the sum of the squares of those.
    pub fn extend(&mut self, elapsed: Span, closes: &[f64]) -> [f64; 2] {
        if elapsed != self.latest.period {
            self.begin_stretch(elapsed);
        }
        // A copy stays in the processor's registers.
        let mut curve = *self;
        let risk_free = self.latest.risk_free;
        let shortfall_in_cash = risk_free.max(0.0).powi(2);
        let (mut sum, mut squares) = (0.0, 0.0);
        for &equity in closes {
            if equity == curve.equity {
                curve.latest.shortfalls += shortfall_in_cash;
            } else {
                let gain = curve.add_return(equity);
                sum += gain;
                squares += gain * gain;
            }
        }
        curve.latest.count += closes.len() as u64;
        *self = curve;
        let earned = closes.len() as f64 * risk_free;
        [sum - earned, squares - risk_free * (2.0 * sum - earned)]
    }

    #[inline]
    fn add_return(&mut self, equity: f64) -> f64 {
        // Hosting can take equity below zero, where a return has no meaning.
        let gain = if self.equity > 0.0 && equity > 0.0 {
            equity / self.equity - 1.0
        } else {
            -f64::from(self.equity > 0.0)
        };
        let excess = gain - self.latest.risk_free;
        let shortfall = if excess < 0.0 { excess } else { 0.0 };
        self.latest.sum += gain;
        self.latest.squares += gain * gain;
        self.latest.shortfalls += shortfall * shortfall;
        self.mark(equity);
        gain
    }

    /// Takes the equity from between two closes. It counts toward the drawdown, and is no period's return.
    #[inline]
    pub fn mark(&mut self, equity: f64) {
        self.equity = equity;
        if equity > self.peak {
            self.peak = equity;
        } else if equity < self.peak * (1.0 - self.max_drawdown) {
            self.max_drawdown = self.drawdown();
        }
    }

    /// The present fall from the peak, from 0 to 1.
    pub fn drawdown(&self) -> f64 {
        (1.0 - self.equity / self.peak).min(1.0)
    }

    /// The yearly Sharpe ratio. `None` if the time is too short, or the account took next to no risk.
    pub fn sharpe(&self) -> Option<f64> {
        let returns = self.earlier.with(&self.latest);
        per_risk(returns.excess_return(), returns.volatility()?)
    }

    /// Its yearly figures so far.
    pub fn ratios(&self) -> Ratios {
        let (returns, sharpe) = (self.earlier.with(&self.latest), self.sharpe());
        let growth = libm::pow((self.equity / self.opening).max(0.0), 1.0 / returns.years());
        let is_long_enough = returns.seconds >= LEAST_TO_COMPOUND.seconds() as f64;
        let yearly_return = (is_long_enough && growth.is_finite()).then_some(growth - 1.0);
        let downside = (returns.shortfalls / returns.years()).sqrt();
        Ratios {
            yearly_return,
            volatility: returns.volatility(),
            sharpe,
            sortino: sharpe.and(per_risk(returns.excess_return(), downside)),
            calmar: sharpe.and(yearly_return).and_then(|growth| per_risk(growth, self.max_drawdown)),
        }
    }
}

fn per_risk(reward: f64, risk: f64) -> Option<f64> {
    (risk >= Curve::LEAST_RISK).then(|| reward / risk).filter(|ratio| ratio.is_finite())
}
