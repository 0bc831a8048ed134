//! A pool as a world to predict. Each signal stretches one volatility forecast, so reality grades what it adds.

use std::collections::VecDeque;

use golem_core::{Category, Draft, Item, PredictionDomain, Span, Timestamp, Untrusted};
use serde::{Deserialize, Serialize};

use crate::average::Average;
use crate::{Bar, Diagram, Horizon, Regime, RegimeDetector, VolatilityModel};

/// The first has no signal, and is what the others are compared with.
const NAMES: [&str; 4] = ["plain", "regime", "topology", "triage"];
/// How many returns make the cloud whose shape is taken.
const WINDOW: usize = 32;
/// A state's own record counts for half once it has been seen for this many horizons.
const DOUBT: f64 = 20.0;
/// Bars over which a signal's usual level is taken.
const USUAL: f64 = 500.0;

/// The sum and the count of errors, each as a multiple of the plain forecast.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Record(f64, f64);

/// One market's bars, with the triage of what happened in each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signals {
    ahead: (Span, usize, Horizon),
    volatility: VolatilityModel,
    regime: RegimeDetector,
    returns: VecDeque<f64>,
    reading: Option<f64>,
    /// Recent surprise, and the usual loopiness and surprise.
    levels: [Average; 3],
    /// Which of four states each signal is in.
    states: [usize; 4],
    records: [[Record; 4]; 4],
    /// The reading, the plain forecast and the states at each of the last bars.
    waiting: VecDeque<(f64, f64, [usize; 4])>,
}

impl Signals {
    /// For bars of this length, predicting so many of them ahead.
    pub fn new(interval: Span, bars: usize) -> Self {
        let (volatility, bars) = (VolatilityModel::new(interval), bars.max(1));
        Self {
            ahead: (Span::from_seconds(interval.seconds() * bars as i64), bars, volatility.horizon(bars)),
            volatility,
            // Its memories are in days, and a short bar's regimes pass in hours.
            regime: RegimeDetector::new(interval.max(Span::HOUR)),
            returns: VecDeque::new(),
            reading: None,
            levels: [5.0, USUAL, USUAL].map(Average::new),
            states: [0; 4],
            records: Default::default(),
            waiting: VecDeque::new(),
        }
    }

    /// The shape of the latest returns.
    pub fn diagram(&self) -> Diagram {
        Diagram::of_series(&Vec::from_iter(self.returns.iter().copied()))
    }

    fn learn(&mut self, reading: f64) {
        let Some((was, scale, states)) =
            (self.waiting.len() >= self.ahead.1).then(|| self.waiting.pop_front()).flatten()
        else {
            return;
        };
        let error = ((reading - was).abs() / scale).min(5.0);
        for (records, state) in self.records.iter_mut().zip(states) {
            records[state] = Record(records[state].0 + error, records[state].1 + 1.0);
        }
    }

    /// How much larger errors have been in a signal's present state than on the whole.
    fn stretch(&self, signal: usize) -> f64 {
        let (Record(all, count), Record(own, times)) =
            (self.records[0][0], self.records[signal][self.states[signal]]);
        let (mean, doubt) = (all / count, DOUBT * self.ahead.1 as f64);
        if mean > 0.0 { (own / mean + doubt) / (times + doubt) } else { 1.0 }
    }
}

impl PredictionDomain for Signals {
    /// A bar, and the summed surprise of its events.
    type Observation = (Bar, f64);

    fn items(&self) -> Vec<Item> {
        vec![Item { name: Untrusted::new("price"), pinned: true }]
    }

    fn categories(&self) -> Vec<Category> {
        NAMES
            .map(|name| Category {
                name: Untrusted::new(name),
                item: 0,
                horizon: self.ahead.0,
                grace: Span::default(),
            })
            .into()
    }

    fn regimes(&self) -> &'static [&'static str] {
        &Regime::NAMES
    }

    fn observe(&mut self, _now: Timestamp, (bar, surprise): &(Bar, f64)) {
        let reading = libm::log(bar.close.to_f64());
        self.returns.drain(..self.returns.len().saturating_sub(WINDOW - 1));
        self.returns.extend(self.reading.replace(reading).map(|was| reading - was));
        self.learn(reading);
        self.volatility.push(bar);
        self.regime.push(bar.close.to_f64());
        self.levels[0].push(*surprise);
        let now = [self.diagram().loopiness(), self.levels[0].get()];
        let [shape, triage] = [0, 1].map(|at| {
            self.levels[at + 1].push(now[at]);
            [0.5, 1.0, 2.0].iter().filter(|&&times| now[at] > times * self.levels[at + 1].get()).count()
        });
        self.states = [0, self.regime(), shape, triage];
        self.waiting.push_back((reading, self.volatility.forecast(&self.ahead.2), self.states));
    }

    fn reading(&self, _item: usize) -> Option<f64> {
        self.reading
    }

    fn draft(&self, category: usize) -> Draft {
        Draft {
            center: self.reading.unwrap_or_default(),
            scale: self.volatility.forecast(&self.ahead.2) * self.stretch(category),
        }
    }

    fn regime(&self) -> usize {
        self.regime.regime() as usize
    }
}
