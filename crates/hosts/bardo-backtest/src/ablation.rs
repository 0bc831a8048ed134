//! What each faculty adds: the same strategy and prices, with it and without it.
//!
//! A Golem learns only from its past, so one run through a history is walk-forward all the way. The history is cut
//! into periods, and each is one sample. Seeds share their prices, and markets move together, so both are averaged
//! within a period and neither narrows an interval by its mere number.

use std::fmt;

use golem_core::{Timestamp, Untrusted};
use golem_defi::{Override, Strategy};
use golem_heartbeat::{Event, ModelRecord};
use golem_market_data::Series;
use golem_oracle::Scorecard;
use golem_results::Curve;
use rayon::prelude::*;
use serde::Serialize;

use crate::backtest::ignore_fact;
use crate::{Backtest, Error, Options};

const MAX_SEEDS: u64 = 100;
const MAX_MARKETS: usize = 32;
const LEAST_BARS: usize = 50;
/// Student's t for a two-sided 95% interval, from 2 to 24 samples.
const STUDENT: [f64; 23] = [
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131,
    2.120, 2.110, 2.101, 2.093, 2.086, 2.080, 2.074, 2.069,
];

/// Something that can be switched off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Faculty {
    /// Without it, gated rules act from the start.
    Gate,
    /// `mind.memory`.
    Memory,
    /// `mind.affect`.
    Affect,
    /// `mind.dreams`.
    Dreams,
    /// `mind.inheritance`.
    Inheritance,
    /// Without it, the Golem is immortal.
    Mortality,
    /// The language model. The other faculties are measured with none, which would multiply its cost.
    Model,
}

impl fmt::Display for Faculty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Faculty {
    const ALL: [Self; 7] = [
        Self::Gate,
        Self::Memory,
        Self::Affect,
        Self::Dreams,
        Self::Inheritance,
        Self::Mortality,
        Self::Model,
    ];

    /// The settings that switch it on or off, whatever the strategy says.
    fn switch(self, strategy: &Strategy, is_on: bool) -> Vec<Override> {
        let gated = strategy.rules().iter().filter(|rule| rule.is_gated() && !is_on);
        let ungate = |rule: &golem_defi::Rule| {
            [("gate", "false"), ("heed", "true")]
                .map(|(key, value)| Override::new(&format!("rule.{}.{key}", rule.name()), value))
        };
        match self {
            Self::Gate => gated.flat_map(ungate).collect(),
            Self::Mortality => vec![Override::new("life.immortal", &(!is_on).to_string())],
            Self::Model => Vec::new(),
            _ => vec![Override::new(&format!("mind.{self}"), &is_on.to_string())],
        }
    }
}

/// A mean difference, and its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The mean over the periods.
    pub mean: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Difference {
    fn of(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let variance =
            samples.iter().map(|sample| (sample - mean) * (sample - mean)).sum::<f64>() / (count - 1.0);
        let reach = STUDENT[samples.len() - 2] * (variance / count).sqrt();
        Self { mean, low: mean - reach, high: mean + reach }
    }
}

/// With a faculty, less without it, in one period.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contribution {
    /// The faculty.
    pub faculty: Faculty,
    /// In the return, net of every cost. Above zero is better.
    pub net_return: Difference,
    /// In the deepest fall. Below zero is better.
    pub max_drawdown: Difference,
    /// In the traded market's interval scores over the naive baseline's. Below zero is better.
    pub forecast_score: Difference,
    /// In every cost, as a share of the equity that the period began with.
    pub cost: Difference,
}

/// What each faculty adds on one market, or on all.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The name of the prices, or `None` for the mean over all markets.
    pub market: Option<Untrusted>,
    /// A row for each faculty. The model has one only if there was a model.
    pub faculties: Vec<Contribution>,
}

/// The result of an [`Ablation`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AblationResult {
    /// Whether any of the prices were made up.
    pub simulated: bool,
    /// How many seeds each run was repeated with.
    pub seeds: u64,
    /// How many periods each history was cut into.
    pub periods: usize,
    /// Over all markets.
    pub overall: Comparison,
    /// For each.
    pub markets: Vec<Comparison>,
    /// The calls of each run that had a model. One that seldom answered has not been measured.
    pub model_calls: Vec<ModelRecord>,
}

/// Return, drawdown, forecast score and cost.
type Figures = [f64; 4];

/// An experiment that is ready to run.
pub struct Ablation<'a> {
    markets: &'a [Series],
    options: Options<'a>,
    seeds: u64,
    periods: usize,
    /// The different runs, each with whether it has the model.
    runs: Vec<(Strategy, bool)>,
    /// Each faculty, with the positions of its runs with and without.
    pairs: Vec<(Faculty, [usize; 2])>,
}

impl<'a> Ablation<'a> {
    /// Plans it. The seeds count up from that of `options`.
    pub fn new(
        strategy: &Strategy,
        markets: &'a [Series],
        options: Options<'a>,
        seeds: u64,
        periods: usize,
    ) -> Result<Self, Error> {
        let most = STUDENT.len() + 1;
        let limits = [
            ("--seeds", seeds, 1, MAX_SEEDS),
            ("--periods", periods as u64, 2, most as u64),
            ("the number of --data files", markets.len() as u64, 1, MAX_MARKETS as u64),
        ];
        if let Some((name, _, least, most)) =
            limits.into_iter().find(|(_, given, least, most)| !(least..=most).contains(&given))
        {
            return Err(Error::Input(format!("{name} must be from {least} to {most}")));
        }
        for series in markets {
            if Backtest::new(strategy, series, options)?.bars().len() < periods * LEAST_BARS {
                return Err(Error::Input(format!(
                    "{} is too short for {periods} periods of {LEAST_BARS} bars",
                    series.name()
                )));
            }
        }
        let mut ablation = Self { markets, options, seeds, periods, runs: Vec::new(), pairs: Vec::new() };
        for faculty in
            Faculty::ALL.into_iter().filter(|&faculty| faculty != Faculty::Model || options.model.is_some())
        {
            let [with, without] = [true, false].map(|is_on| ablation.plan(strategy, faculty, is_on));
            ablation.pairs.push((faculty, [with?, without?]));
        }
        Ok(ablation)
    }

    fn plan(&mut self, strategy: &Strategy, faculty: Faculty, is_on: bool) -> Result<usize, Error> {
        let (strategy, has_model) =
            (strategy.with(&faculty.switch(strategy, is_on))?, faculty == Faculty::Model && is_on);
        let key = |strategy: &Strategy| {
            (strategy.settings(), Vec::from_iter(strategy.rules().iter().map(|rule| rule.is_gated())))
        };
        let known =
            self.runs.iter().position(|(other, with)| key(other) == key(&strategy) && *with == has_model);
        Ok(known.unwrap_or_else(|| {
            self.runs.push((strategy, has_model));
            self.runs.len() - 1
        }))
    }

    /// How many backtests it takes.
    pub fn backtests(&self) -> usize {
        self.runs.len() * self.markets.len() * self.seeds as usize
    }

    /// Runs them on all cores, and calls `done` after each.
    pub fn run(&self, done: impl Fn() + Sync) -> Result<AblationResult, Error> {
        let (runs, seeds) = (self.runs.len(), self.seeds as usize);
        let one = |at: usize| {
            self.measure(&self.markets[at / seeds / runs], at / seeds % runs, (at % seeds) as u64)
        };
        let (all, calls): (Vec<Vec<Figures>>, Vec<_>) =
            (0..self.backtests()).into_par_iter().map(one).inspect(|_| done()).collect::<Result<_, _>>()?;
        let compare = |market: Option<Untrusted>, among: std::ops::Range<usize>| {
            let mean = |run: usize, period: usize, figure: usize| {
                let each = among.clone().flat_map(|market| &all[(market * runs + run) * seeds..][..seeds]);
                each.map(|periods| periods[period][figure]).sum::<f64>() / (among.len() * seeds) as f64
            };
            let contribution = |&(faculty, [with, without]): &(Faculty, [usize; 2])| {
                let [net_return, max_drawdown, forecast_score, cost] = std::array::from_fn(|figure| {
                    let differences = (0..self.periods)
                        .map(|period| mean(with, period, figure) - mean(without, period, figure));
                    Difference::of(&Vec::from_iter(differences))
                });
                Contribution { faculty, net_return, max_drawdown, forecast_score, cost }
            };
            Comparison { market, faculties: self.pairs.iter().map(contribution).collect() }
        };
        let markets = self
            .markets
            .iter()
            .enumerate()
            .map(|(at, series)| compare(Some(series.name().clone()), at..at + 1));
        Ok(AblationResult {
            simulated: self.markets.iter().any(Series::is_simulated),
            seeds: self.seeds,
            periods: self.periods,
            markets: markets.collect(),
            overall: compare(None, 0..self.markets.len()),
            model_calls: calls.into_iter().flatten().collect(),
        })
    }

    fn measure(
        &self,
        series: &Series,
        run: usize,
        seed: u64,
    ) -> Result<(Vec<Figures>, Option<ModelRecord>), Error> {
        let (strategy, has_model) = &self.runs[run];
        let (seed, model) = (self.options.seed.wrapping_add(seed), self.options.model.filter(|_| *has_model));
        let backtest = Backtest::new(strategy, series, Options { seed, model, ..self.options })?;
        let (bars, interval) = (backtest.bars(), series.interval());
        let ends: Vec<Timestamp> = (1..=self.periods)
            .map(|period| bars[bars.len() * period / self.periods - 1].time.after(interval))
            .collect();
        let (mut periods, mut spent) = (Vec::new(), 0.0);
        let (mut curve, mut opening) =
            (Curve::new(strategy.capital(), strategy.risk_free_rate()), strategy.capital().to_f64());
        let mut scores = vec![Scorecard::default(); backtest.categories.len()];
        let core = backtest.drive(backtest.core()?, ignore_fact, |time, core| {
            for (_, event) in &core.outbox.events {
                match event {
                    Event::Cycle(record) => curve.mark(record.standing.equity),
                    Event::Resolved(done) => scores[done.prediction.category].add(done),
                    _ => {}
                }
            }
            if time == ends[periods.len()] {
                let share = |part: f64| if opening > 0.0 { part / opening } else { 0.0 };
                let paid = core.portfolio().costs();
                let costs = (paid.trading() + paid.hosting + paid.inference).to_f64();
                let ratios =
                    Vec::from_iter(scores.iter_mut().filter_map(|score| std::mem::take(score).score_ratio()));
                let score = ratios.iter().sum::<f64>() / ratios.len().max(1) as f64;
                periods.push([
                    share(curve.equity - opening),
                    curve.max_drawdown,
                    score,
                    share(costs - spent),
                ]);
                (opening, spent, curve) = (curve.equity, costs, curve.restarted());
            }
        });
        Ok((periods, core.engine().mind().and_then(|mind| mind.model).map(|model| model.record)))
    }
}
