//! Other parameters and other futures, for dreams.

use golem_core::{Price, Share};
use golem_dreams::Tuning;
use golem_heartbeat::Scenario;
use golem_portfolio::{Candles, InstrumentId};
use golem_ta::{Activity, Bar, Ohlc};

use super::{Revision, Trading};
use crate::strategy::{Diagnostic, Param, Strategy};

pub(super) const THREATS: [&str; 4] = [
    "a crash of 30% in 6 bars",
    "a gap down of 20%",
    "a false price 20% low for one bar",
    "a 3% whipsaw for 24 bars with each order sandwiched for 1%",
];
const SANDWICHED: usize = 3;

/// Each bar's open and close, as shares of the last real close. Calm follows, so that an exit can fill.
fn path(threat: usize) -> Vec<(f64, f64)> {
    let closes = match threat {
        0 => Vec::from_iter((1..=6).map(|bar| 1.0 - 0.05 * f64::from(bar))),
        1 => return vec![(0.8, 0.8); 3],
        2 => vec![0.8, 1.0],
        _ => [1.015, 1.03, 1.015, 1.0, 0.985, 0.97, 0.985, 1.0].repeat(3),
    };
    let closes = [&closes[..], &[closes[closes.len() - 1]; 2]].concat();
    [1.0].iter().chain(&closes).copied().zip(closes.iter().copied()).collect()
}

impl Trading {
    #[inline]
    pub(super) fn keep(&mut self, candles: &Candles) {
        if self.past_kept > 0 {
            self.past.drain(..self.past.len().saturating_sub(self.past_kept - 1));
            self.past.push_back(Candles {
                watched: Vec::new(),
                activity: candles.activity.clone(),
                ..*candles
            });
        }
    }

    pub(super) fn present_tuning(&self) -> Tuning {
        self.tuning_of(&self.strategy)
    }

    /// The tuning of a strategy that was read from the same text as the running one.
    pub fn tuning_of(&self, strategy: &Strategy) -> Tuning {
        let turn = |tuning: Tuning, param: &Param| {
            tuning.with(&self.knobs, &param.name, &param.value.to_string()).unwrap_or(tuning)
        };
        strategy.params().iter().fold(Tuning::written(&self.knobs), turn)
    }

    fn under(&self, tuning: &Tuning) -> Option<Strategy> {
        let values =
            Vec::from_iter(tuning.values(&self.knobs).map(|(name, value)| (name.to_string(), value)));
        let is_written = *tuning == Tuning::written(&self.knobs);
        let tuned = self
            .strategy
            .tuned(values.iter().filter(|_| !is_written).map(|(name, value)| (name.as_str(), *value)));
        // Two knobs together can reach what neither does alone.
        let forecasts = |strategy: &Strategy| {
            Vec::from_iter(strategy.terms.iter().copied().filter(|term| term.is_forecast()))
        };
        let fits = |tuned: &Strategy| tuned.terms.iter().all(|term| term.span <= self.strategy.longest);
        tuned.ok().filter(|tuned| fits(tuned) && forecasts(tuned) == forecasts(&self.strategy))
    }

    pub(super) fn revision_to(&self, tuning: &Tuning) -> Option<Revision> {
        let closes = |instrument, _| {
            let prices = self.past.iter().filter_map(|candles| candles.prices(instrument));
            Ok::<_, Diagnostic>(prices.map(|prices| prices.close).collect())
        };
        self.checked(self.under(tuning)?, closes).ok()
    }

    pub(super) fn blank_under(&self, tuning: &Tuning) -> Option<Self> {
        let strategy = self.under(tuning)?;
        let blank = Self::new(&strategy, self.interval, strategy.uses_forecasts(), &[]).ok()?;
        // A dream does not dream.
        Some(Self { knobs: Vec::new(), past_kept: 0, simulator: self.simulator, ..blank })
    }

    /// A copy for a dream of so many bars. It does not dream, and predicts only if the rules need that.
    fn fork(&self, bars: usize) -> Self {
        let predicts = self.strategy.uses_forecasts();
        Self {
            strategy: self.strategy.clone(),
            terms: self.terms.fork(bars),
            gaps: self.gaps.clone(),
            feeds: if predicts { self.feeds.clone() } else { Vec::new() },
            horizons: if predicts { self.horizons.clone() } else { Vec::new() },
            regime: self.regime.clone(),
            situation: self.situation.clone(),
            knobs: Vec::new(),
            past: Default::default(),
            past_kept: 0,
            candles: self.candles.clone(),
            previous_closes: self.previous_closes.clone(),
            account: self.account.without_open_orders(),
            real: self.real.clone(),
            exit_terms: self.exit_terms.clone(),
            trades: self.trades.clone(),
            intrabar: None,
            at_close: None,
            is_simulated: true,
            waits: Default::default(),
            at_birth: self.at_birth.clone(),
            postings: None,
            warnings: Vec::new(),
            ..*self
        }
    }

    pub(super) fn stage(&self, threat: usize) -> Option<Scenario<Self>> {
        let (mut time, mut script) = (self.last_bar()?.time, Vec::new());
        let valuation = self.account.valuation();
        for (open, close) in path(threat) {
            // Every market but a refuge falls together.
            let fallen = |id: usize| {
                let price = |share: f64| {
                    let share = if self.strategy.instruments[id].is_refuge { 1.0 } else { share };
                    Price::nearest(valuation.price(InstrumentId(id)) * share, 9).ok()
                };
                Some(Ohlc::between(price(open)?, price(close)?))
            };
            let Ohlc { open, high, low, close } = fallen(0)?;
            let others = Vec::from_iter((1..self.strategy.instruments.len()).map(fallen));
            let activity = (!others.is_empty()).then(|| Box::new(Activity { others, ..Activity::default() }));
            time = time.after(self.interval);
            let bar = Bar::new(time, [open, high, low, close]);
            script.push((time.after(self.interval), Candles { bar, watched: Vec::new(), activity }));
        }
        let mut copy = self.fork(script.len());
        if threat == SANDWICHED {
            copy.simulator.costs.slippage = Share::nearest(copy.simulator.costs.slippage.to_f64() + 0.01);
        }
        Some((copy, script))
    }
}
