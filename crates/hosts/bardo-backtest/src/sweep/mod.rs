//! A walk-forward search of a strategy's parameters.
//!
//! The history is cut into equal parts. For each part but the first, the combination that did best on
//! everything before it is run on it afresh. The engine never looks ahead, so one run of a combination over
//! the whole history gives its result on every such beginning.

mod axis;
mod result;

use std::collections::BTreeMap;

pub use axis::Axis;
use golem_core::{Span, Timestamp, Untrusted, text};
use golem_defi::{Override, ParamValue, Strategy};
use golem_heartbeat::ActionDomain;
use golem_market_data::Series;
use golem_portfolio::Candles;
use golem_results::{BuyAndHold, Curve};
use rayon::prelude::*;
pub use result::{Fold, Objective, Performance, Ranked, SweepResult};

use crate::{Backtest, Error, Options};

const MAX_CANDIDATES: usize = 100_000;
const MAX_FOLDS: usize = 50;
/// A part of the history shorter than this says nothing.
const LEAST_BARS: usize = 10;

/// A search that is ready to run.
pub struct Sweep<'a> {
    strategy: &'a Strategy,
    series: &'a Series,
    options: Options<'a>,
    axes: Vec<(String, Vec<ParamValue>)>,
    /// When each test begins, and then when the last one ends.
    cuts: Vec<Timestamp>,
    bars: usize,
}

/// The same account carried through every test: each starts afresh, and its returns compound on the last's.
struct Chain {
    curve: Curve,
    trades: u64,
}

impl<'a> Sweep<'a> {
    /// Plans a search over `axes`, or with none, from half to twice each of the strategy's parameters.
    pub fn new(
        strategy: &'a Strategy,
        series: &'a Series,
        options: Options<'a>,
        axes: &[Axis],
        folds: usize,
    ) -> Result<Self, Error> {
        let whole = Backtest::new(strategy, series, options)?;
        let bars = whole.bars();
        if !(1..=MAX_FOLDS).contains(&folds) || bars.len() / (folds + 1) < LEAST_BARS {
            return Err(Error::Input(format!(
                "--folds must be from 1 to {MAX_FOLDS}, and leave at least {LEAST_BARS} bars in each part; there are {} bars",
                bars.len()
            )));
        }
        let starts = (1..=folds).map(|fold| bars[bars.len() * fold / (folds + 1)].time);
        let axes = if axes.is_empty() {
            strategy.params().iter().map(Axis::around).collect()
        } else {
            axes.to_vec()
        };
        check_names(strategy, &axes)?;
        let axes: Vec<_> =
            axes.iter().map(|axis| (axis.name.clone(), axis.values(series.interval()))).collect();
        let sweep = Self {
            strategy,
            series,
            options,
            axes,
            cuts: starts.chain([whole.period().1]).collect(),
            bars: bars.len(),
        };
        if sweep.candidates() > MAX_CANDIDATES {
            return Err(Error::Input(format!(
                "that is too many combinations: the limit is {MAX_CANDIDATES}; choose some with --param"
            )));
        }
        Ok(sweep)
    }

    /// How many combinations there are.
    pub fn candidates(&self) -> usize {
        self.axes.iter().fold(1, |count: usize, (_, values)| count.saturating_mul(values.len()))
    }

    /// Runs every combination on `jobs` threads, or on all cores for 0, and calls `done` after each. The
    /// result does not depend on the number of threads.
    pub fn run(
        &self,
        objective: Objective,
        jobs: usize,
        done: impl Fn() + Sync,
    ) -> Result<SweepResult, Error> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(jobs.min(self.candidates()).min(1_024)).build();
        let pool = pool.map_err(|error| Error::Input(format!("--jobs {jobs}: {error}")))?;
        let each = |candidate| self.train(candidate).map_err(|error| error.to_string());
        let runs: Vec<_> =
            pool.install(|| (0..self.candidates()).into_par_iter().map(each).inspect(|_| done()).collect());
        let skipped_because = runs.iter().find_map(|run| run.as_ref().err().cloned());
        let trained: Vec<(usize, &Vec<Performance>)> =
            runs.iter().enumerate().filter_map(|(at, run)| Some((at, run.as_ref().ok()?))).collect();
        if trained.is_empty() {
            return Err(Error::Input(format!(
                "no combination is valid; the first fails with:\n{}",
                skipped_because.unwrap_or_default()
            )));
        }
        let ranking = |cut: usize| {
            let mut ranking: Vec<_> =
                trained.iter().map(|&(candidate, results)| (candidate, results[cut])).collect();
            ranking.sort_by(|a, b| b.1.score(objective).total_cmp(&a.1.score(objective)));
            ranking
        };

        let [mut chosen, mut unswept, mut hold] = [(); 3].map(|()| Chain { curve: self.curve(), trades: 0 });
        let mut folds = Vec::new();
        for (cut, period) in self.cuts.windows(2).enumerate() {
            let (candidate, in_sample) = ranking(cut)[0];
            let options = Options { from: Some(period[0]), to: Some(period[1]), ..self.options };
            let out_of_sample = self.test(&self.variant(candidate)?, options, &mut chosen)?;
            self.test(self.strategy, options, &mut unswept)?;
            let hold = self.hold(options, &mut hold)?;
            folds.push(Fold {
                start: period[0],
                end: period[1],
                params: self.params(candidate),
                in_sample,
                out_of_sample,
                hold,
            });
        }
        let best = ranking(self.cuts.len() - 1).into_iter().take(10);
        Ok(SweepResult {
            simulated: self.series.is_simulated(),
            objective,
            candidates: trained.len(),
            skipped: runs.len() - trained.len(),
            skipped_because,
            bars: self.bars,
            folds,
            out_of_sample: self.performance(&chosen.curve, chosen.trades),
            unswept: self.performance(&unswept.curve, unswept.trades),
            hold: self.performance(&hold.curve, hold.trades),
            best_in_sample: best
                .map(|(candidate, in_sample)| Ranked { params: self.params(candidate), in_sample })
                .collect(),
        })
    }

    fn params(&self, mut candidate: usize) -> BTreeMap<String, String> {
        let pick = |(name, values): &(String, Vec<ParamValue>)| {
            let value = values[candidate % values.len()];
            candidate /= values.len();
            (name.clone(), value.to_string())
        };
        self.axes.iter().map(pick).collect()
    }

    fn variant(&self, candidate: usize) -> Result<Strategy, Error> {
        let set = |(name, value): (String, String)| Override::new(&format!("params.{name}"), &value);
        Ok(self.strategy.with(&self.params(candidate).into_iter().map(set).collect::<Vec<_>>())?)
    }

    fn curve(&self) -> Curve {
        Curve::new(self.strategy.capital(), self.strategy.risk_free_rate())
    }

    /// The time from the close before each of a backtest's bars to its own.
    fn steps(&self, backtest: &Backtest<'_>) -> Vec<Span> {
        let later = backtest.bars().windows(2).map(|pair| pair[1].time - pair[0].time);
        [self.series.interval()].into_iter().chain(later).collect()
    }

    fn performance(&self, curve: &Curve, trades: u64) -> Performance {
        Performance::of(curve, self.strategy.capital().to_f64(), trades)
    }

    /// A combination's result from the start up to each cut.
    fn train(&self, candidate: usize) -> Result<Vec<Performance>, Error> {
        let strategy = self.variant(candidate)?;
        let (mut curve, mut results) = (self.curve(), Vec::new());
        let (mut next_cut, mut trades) = (self.cuts[0], 0);
        let backtest = Backtest::new(&strategy, self.series, self.options)?;
        let mut steps = self.steps(&backtest).into_iter();
        backtest.drive_quietly(|time, core| {
            if time > next_cut {
                results.push(self.performance(&curve, trades));
                next_cut = self.cuts[results.len()];
            }
            curve.push(steps.next().unwrap_or_default(), core.trading().standing().equity);
            trades = core.portfolio().fills();
        })?;
        results.resize(self.cuts.len(), self.performance(&curve, trades));
        Ok(results)
    }

    fn test(
        &self,
        strategy: &Strategy,
        options: Options<'_>,
        chain: &mut Chain,
    ) -> Result<Performance, Error> {
        let mut equity = Vec::new();
        let backtest = Backtest::new(strategy, self.series, options)?;
        let core = backtest.drive_quietly(|_, core| equity.push(core.trading().standing().equity))?;
        Ok(self.link(self.steps(&backtest).into_iter().zip(equity), core.portfolio().fills(), chain))
    }

    fn hold(&self, options: Options<'_>, chain: &mut Chain) -> Result<Performance, Error> {
        let backtest = Backtest::new(self.strategy, self.series, options)?;
        let mut holding =
            BuyAndHold::new(self.strategy.instruments(), self.strategy.capital(), self.strategy.costs());
        let equity = backtest.range.clone().map(|at| {
            holding.push(&Candles { activity: self.series.activity(at), ..self.series.bars()[at].into() })
        });
        Ok(self.link(self.steps(&backtest).into_iter().zip(equity), 1, chain))
    }

    /// Adds one test's equity to the chain, and returns that test's own result.
    fn link(&self, equity: impl Iterator<Item = (Span, f64)>, trades: u64, chain: &mut Chain) -> Performance {
        let mut own = self.curve();
        let scale = chain.curve.equity.max(0.0) / own.equity;
        for (step, equity) in equity {
            own.push(step, equity);
            chain.curve.push(step, equity * scale);
        }
        chain.trades += trades;
        self.performance(&own, trades)
    }
}

fn check_names(strategy: &Strategy, axes: &[Axis]) -> Result<(), Error> {
    let known: Vec<&str> = strategy.params().iter().map(|param| param.name.as_str()).collect();
    if known.is_empty() {
        return Err(Error::Input(
            "the strategy has no [params] to search; name the values that its rules use there".into(),
        ));
    }
    for (at, axis) in axes.iter().enumerate() {
        let name = Untrusted::excerpt(&axis.name);
        if !known.contains(&axis.name.as_str()) {
            let help = text::suggest(&axis.name, known.iter().copied());
            let help = help.map_or_else(
                || format!("choose from {}", known.join(", ")),
                |name| format!("did you mean `{name}`?"),
            );
            return Err(Error::Input(format!("--param: unknown parameter `{name}`; {help}")));
        }
        if axes[..at].iter().any(|earlier| earlier.name == axis.name) {
            return Err(Error::Input(format!(
                "--param: `{name}` is given twice; list its values with commas"
            )));
        }
    }
    Ok(())
}
