//! Indicators over the last so many closes.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// What to compute. A window of `n` is the last `n` closes, or the last `n` changes between closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IndicatorKind {
    /// The mean close.
    Sma,
    /// The exponential average with weight `2 / (n + 1)`, started from the mean of the first `n` closes.
    Ema,
    /// Wilder's relative strength index, from 0 to 100.
    Rsi,
    /// This close over the one `n` bars earlier, less 1.
    Return,
    /// The highest close.
    Highest,
    /// The lowest close.
    Lowest,
    /// The sample standard deviation of the log change in one bar. A change across a gap counts for all the bars that it took.
    Deviation,
}

/// One indicator, fed a close at a time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Indicator {
    window: usize,
    size: f64,
    needed: usize,
    seen: usize,
    previous: f64,
    state: State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum State {
    Sma(Sums),
    Ema(f64),
    Rsi {
        gain: f64,
        loss: f64,
    },
    Return(Sums),
    /// Candidates for the extreme, oldest first. `sign` turns a minimum into a maximum.
    Extreme {
        sign: f64,
        candidates: VecDeque<(usize, f64)>,
    },
    Deviation(Sums, Gaps),
}

/// The bars that are missing inside a window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Gaps {
    /// The time of the last close, in bars.
    last: Option<f64>,
    /// Oldest first: how many closes had been seen when each gap ended, and the bars that it lacks.
    each: VecDeque<(usize, f64)>,
    missing: f64,
}

impl Gaps {
    /// Takes the time of the close that will be the `seen`th.
    #[inline]
    fn see(&mut self, at: f64, seen: usize) {
        // Rounding lets months of any length, and closes that come a little late, pass as one bar.
        if let Some(bars) = self.last.replace(at).map(|last| at - last).filter(|&bars| bars >= 1.5) {
            let missing = bars.round() - 1.0;
            self.each.push_back((seen, missing));
            self.missing += missing;
        }
    }
}

/// A ring of the last values, with their sum and sum of squares.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Sums {
    values: Vec<f64>,
    next: usize,
    sum: f64,
    squares: f64,
    /// Whether `values` holds only the next few to leave the window. See [`Indicator::fork`].
    is_fork: bool,
}

impl Sums {
    /// Adds a value, and returns the one that leaves, or 0 while the ring is filling.
    fn push(&mut self, value: f64, window: usize) -> f64 {
        if self.values.len() < window && !self.is_fork {
            self.values.push(0.0);
        }
        let old = std::mem::replace(&mut self.values[self.next], value);
        self.sum += value - old;
        self.squares += value * value - old * old;
        self.next += 1;
        if self.next == window {
            // Adding up afresh once a lap stops rounding errors from building over millions of bars.
            self.next = 0;
            (self.sum, self.squares) = self.values.iter().fold((0.0, 0.0), |(s, q), x| (s + x, q + x * x));
        }
        old
    }

    fn fork(&self, steps: usize, window: usize) -> Self {
        if window <= steps {
            return self.clone();
        }
        let leaving =
            (0..steps).map(|step| self.values.get((self.next + step) % window).copied().unwrap_or(0.0));
        Self { values: leaving.collect(), next: 0, is_fork: true, ..*self }
    }
}

impl Indicator {
    /// An indicator over a window of at least one bar.
    pub fn new(kind: IndicatorKind, window: usize) -> Self {
        let window = window.max(1);
        let state = match kind {
            IndicatorKind::Sma => State::Sma(Sums::default()),
            IndicatorKind::Ema => State::Ema(0.0),
            IndicatorKind::Rsi => State::Rsi { gain: 0.0, loss: 0.0 },
            IndicatorKind::Return => State::Return(Sums::default()),
            IndicatorKind::Highest => State::Extreme { sign: 1.0, candidates: VecDeque::new() },
            IndicatorKind::Lowest => State::Extreme { sign: -1.0, candidates: VecDeque::new() },
            IndicatorKind::Deviation => State::Deviation(Sums::default(), Gaps::default()),
        };
        let of_changes =
            matches!(kind, IndicatorKind::Rsi | IndicatorKind::Return | IndicatorKind::Deviation);
        Self {
            window,
            size: window as f64,
            needed: window + usize::from(of_changes),
            seen: 0,
            previous: 0.0,
            state,
        }
    }

    /// How many closes it needs before it has a value.
    pub fn closes_needed(&self) -> usize {
        self.needed
    }

    /// How many more closes it needs before it has a value.
    pub fn closes_missing(&self) -> usize {
        self.needed.saturating_sub(self.seen)
    }

    /// A copy that can take only `steps` more closes. It costs the same however long the window is.
    pub fn fork(&self, steps: usize) -> Self {
        let state = match &self.state {
            State::Sma(sums) => State::Sma(sums.fork(steps, self.window)),
            State::Return(sums) => State::Return(sums.fork(steps, self.window)),
            State::Deviation(sums, gaps) => State::Deviation(sums.fork(steps, self.window), gaps.clone()),
            // At most one candidate expires at each step, so no later one can become the extreme in time.
            State::Extreme { sign, candidates } => State::Extreme {
                sign: *sign,
                candidates: candidates.iter().take(steps + 1).copied().collect(),
            },
            small @ (State::Ema(_) | State::Rsi { .. }) => small.clone(),
        };
        Self { state, ..*self }
    }

    /// Like [`Self::push`], for closes that may have gaps between them. `at` is this one's time, counted in bars from
    /// any fixed instant.
    #[inline]
    pub fn push_at(&mut self, close: f64, at: f64) -> Option<f64> {
        if let State::Deviation(_, gaps) = &mut self.state {
            gaps.see(at, self.seen + 1);
        }
        self.push(close)
    }

    /// Takes the next close, one bar after the last, and returns the value if the window is full.
    #[inline]
    pub fn push(&mut self, close: f64) -> Option<f64> {
        let previous = std::mem::replace(&mut self.previous, close);
        self.seen += 1;
        let (window, seen) = (self.window, self.seen);
        let size = self.size;
        let value = match &mut self.state {
            State::Sma(sums) => {
                sums.push(close, window);
                sums.sum / size
            }
            State::Ema(average) => {
                *average +=
                    (close - *average) * if seen <= window { 1.0 / seen as f64 } else { 2.0 / (size + 1.0) };
                *average
            }
            State::Rsi { .. } | State::Deviation(..) if seen == 1 => return None,
            State::Rsi { gain, loss } => {
                let rate = 1.0 / (seen - 1).min(window) as f64;
                *gain += ((close - previous).max(0.0) - *gain) * rate;
                *loss += ((previous - close).max(0.0) - *loss) * rate;
                if *gain + *loss > 0.0 { 100.0 * *gain / (*gain + *loss) } else { 50.0 }
            }
            State::Return(sums) => close / sums.push(close, window) - 1.0,
            State::Extreme { sign, candidates } => {
                while candidates.pop_back_if(|&mut (_, value)| value <= *sign * close).is_some() {}
                candidates.push_back((seen, *sign * close));
                candidates.pop_front_if(|&mut (at, _)| at + window <= seen);
                *sign * candidates[0].1
            }
            State::Deviation(sums, gaps) => {
                sums.push(libm::log(close / previous), window);
                if let Some((_, missing)) = gaps.each.pop_front_if(|&mut (at, _)| at + window <= seen) {
                    gaps.missing -= missing;
                }
                let variance = (sums.squares - sums.sum * sums.sum / size).max(0.0) / (size - 1.0).max(1.0);
                (variance * (size / (size + gaps.missing))).sqrt()
            }
        };
        (seen >= self.needed).then_some(value)
    }
}
