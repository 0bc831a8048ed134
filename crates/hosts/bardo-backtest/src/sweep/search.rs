//! Plans a sweep, and runs it.

use golem_core::format::count;
use golem_core::{Span, Untrusted, text};
use golem_defi::{Override, Strategy};
use golem_market_data::Series;
use rayon::prelude::*;

use super::axis::Axis;
use super::chain::Chain;
use super::deflation::Selection;
use super::grid::{Cell, Grid, GridAxis, MAX_CANDIDATES};
use super::luck::Luck;
use super::overfitting;
use super::performance::Objective;
use super::period::{Period, Track};
use super::result::{Fold, MarketResult, Ranked, SweepResult};
use super::trial::Trial;
use crate::error::Error;
use crate::fast::FastRunner;
use crate::options::Options;

const MAX_FOLDS: usize = 50;
const MAX_MARKETS: usize = 256;
/// A part of the history shorter than this says nothing.
const LEAST_BARS: usize = 10;
/// The memory for indicators, in all markets together.
const CACHE_BYTES: usize = 128 << 20;
/// The indicators of so many combinations are worked out while the other work that comes first is done.
const PREPARED: usize = 32;

/// What to search, and how.
#[derive(Clone, Debug)]
pub struct SweepOptions {
    /// The values to try. With none, each parameter is tried from half to twice its value.
    pub axes: Vec<Axis>,
    /// How many tests to walk forward through.
    pub folds: usize,
    /// What the best combination has most of.
    pub objective: Objective,
    /// The least fills that a combination needs over the whole history to be chosen, and in proportion over a part.
    pub min_trades: u64,
    /// The most combinations to try. If there are more, so many are drawn at random, by the seed.
    pub budget: Option<usize>,
}

impl Default for SweepOptions {
    fn default() -> Self {
        Self { axes: Vec::new(), folds: 4, objective: Objective::default(), min_trades: 0, budget: None }
    }
}

/// A search that is ready to run.
pub struct Sweep<'a> {
    strategy: &'a Strategy,
    markets: &'a [Series],
    period: Period<'a>,
    objective: Objective,
    min_trades: u64,
    /// It has no cells.
    grid: Grid,
    /// The places of each combination to try.
    candidates: Vec<Vec<usize>>,
    /// The bar at which each test begins, and then the number of bars.
    cuts: Vec<usize>,
}

impl<'a> Sweep<'a> {
    /// Plans a search. With several markets, a combination is judged on an account that is split equally among them.
    pub fn new(
        strategy: &'a Strategy,
        markets: &'a [Series],
        options: Options<'a>,
        search: &SweepOptions,
    ) -> Result<Self, Error> {
        check_markets(markets)?;
        let period = Period::new(strategy, markets, options);
        period.check()?;
        let (bars, folds) = (period.steps.len(), search.folds);
        if !(1..=MAX_FOLDS).contains(&folds) || bars / (folds + 1) < LEAST_BARS {
            return Err(Error::Input(format!(
                "--folds must be from 1 to {MAX_FOLDS}, and leave at least {LEAST_BARS} bars in each part; there are {bars} bars"
            )));
        }
        let grid = empty_grid(strategy, &search.axes, markets[0].interval())?;
        let tried = grid.size().min(search.budget.unwrap_or(usize::MAX));
        if !(1..=MAX_CANDIDATES).contains(&tried) {
            return Err(Error::Input(match search.budget {
                Some(_) => format!("--budget must be from 1 to {MAX_CANDIDATES}"),
                None => format!(
                    "that is too many combinations: the limit is {MAX_CANDIDATES}; choose some with --param, or draw some at random with --budget"
                ),
            }));
        }
        Ok(Self {
            strategy,
            markets,
            period,
            objective: search.objective,
            min_trades: search.min_trades,
            candidates: grid.draw(tried, options.seed),
            grid,
            cuts: (1..=folds + 1).map(|part| bars * part / (folds + 1)).collect(),
        })
    }

    /// How many combinations it will try.
    pub fn candidates(&self) -> usize {
        self.candidates.len()
    }

    /// Runs every combination on `jobs` threads, or on all cores for 0, and calls `done` after each. The
    /// result does not depend on the number of threads.
    pub fn run(&self, jobs: usize, done: impl Fn() + Sync) -> Result<SweepResult, Error> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(jobs.min(self.candidates()).min(1_024)).build();
        let pool = pool.map_err(|error| Error::Input(format!("--jobs {jobs}: {error}")))?;
        let runner = |series| FastRunner::new(self.strategy, series, CACHE_BYTES / self.markets.len());
        let runners = Vec::from_iter(self.markets.iter().map(runner));
        pool.install(|| {
            let (trials, skipped_because) = self.try_all(&runners, &done)?;
            let mut ranking = Vec::from_iter(&trials);
            let last = self.cuts.len() - 1;
            ranking.sort_by(|a, b| self.compare(b, a, last));
            self.check_trades(&ranking)?;
            let (walk, luck) =
                rayon::join(|| self.walk(&runners, &trials), || self.judge(&runners, &ranking));
            Ok(self.result(&ranking, walk?, luck?, skipped_because))
        })
    }

    /// Each valid combination's trial, and what was wrong with the first that is not valid.
    fn try_all(
        &self,
        runners: &[FastRunner<'_>],
        done: &(impl Fn() + Sync),
    ) -> Result<(Vec<Trial>, Option<String>), Error> {
        let spread = (0..self.candidates()).step_by((self.candidates() / PREPARED) | 1);
        let first = Vec::from_iter(spread.filter_map(|candidate| self.variant(candidate).ok()));
        runners.par_iter().for_each(|runner| runner.prepare(&first, self.period.options));
        let trial = |candidate| {
            let track = self.track(runners, candidate).map_err(|error| error.to_string());
            done();
            track.map(|track| Trial::of(candidate, &self.period, &track, &self.cuts))
        };
        let runs: Vec<_> = (0..self.candidates()).into_par_iter().with_max_len(4).map(trial).collect();
        let skipped_because = runs.iter().find_map(|run| run.as_ref().err().cloned());
        match Vec::from_iter(runs.into_iter().flatten()) {
            none if none.is_empty() => Err(Error::Input(format!(
                "no combination is valid; the first fails with:\n{}",
                skipped_because.unwrap_or_default()
            ))),
            trials => Ok((trials, skipped_because)),
        }
    }

    fn variant(&self, candidate: usize) -> Result<Strategy, Error> {
        let set = |(name, value): (String, String)| Override::new(&format!("params.{name}"), &value);
        let params = self.grid.params(&self.candidates[candidate]);
        Ok(self.strategy.with(&Vec::from_iter(params.into_iter().map(set)))?)
    }

    /// A combination's course through the whole history.
    fn track(&self, runners: &[FastRunner<'_>], candidate: usize) -> Result<Track, Error> {
        let variant = self.variant(candidate)?;
        let parts =
            runners.iter().enumerate().map(|(market, runner)| self.period.run(market, runner, &variant, 0.0));
        Track::together(parts)
    }

    fn has_enough_trades(&self, trial: &Trial, cut: usize) -> bool {
        let (bars, all_bars) = (self.cuts[cut] as u128, self.period.steps.len() as u128);
        u128::from(trial.up_to[cut].trades) * all_bars >= u128::from(self.min_trades) * bars
    }

    /// On the history up to a cut. The better is the greater, and any with enough trades is better than any without.
    fn compare(&self, one: &Trial, other: &Trial, cut: usize) -> std::cmp::Ordering {
        let by_trades = self.has_enough_trades(one, cut).cmp(&self.has_enough_trades(other, cut));
        by_trades.then_with(|| one.up_to[cut].compare(&other.up_to[cut], self.objective))
    }

    fn check_trades(&self, ranking: &[&Trial]) -> Result<(), Error> {
        let most = ranking.iter().map(|trial| trial.whole().trades).max().unwrap_or(0);
        if most < self.min_trades {
            let (least, most) = (self.min_trades, count(most, "trade"));
            return Err(Error::Input(format!("--min-trades {least}: no combination made more than {most}")));
        }
        Ok(())
    }

    fn walk(&self, runners: &[FastRunner<'_>], trials: &[Trial]) -> Result<Walk, Error> {
        let [mut chosen, mut unswept, mut hold] = [(); 3].map(|()| Chain::new(&self.period, runners.len()));
        let (steps, mut folds) = (&self.period.steps, Vec::new());
        for (cut, bars) in self.cuts.windows(2).enumerate() {
            let best = trials.iter().min_by(|a, b| self.compare(b, a, cut)).expect("a combination is valid");
            let (start, end) = (
                steps[bars[0]].opened,
                steps.get(bars[1]).map_or(steps[bars[1] - 1].closed, |next| next.opened),
            );
            let (test, variant) = (self.period.between(start, end), self.variant(best.candidate)?);
            let (out_of_sample, as_written) = rayon::join(
                || chosen.test(&test, runners, &variant),
                || unswept.test(&test, runners, self.strategy),
            );
            as_written?;
            folds.push(Fold {
                start,
                end,
                params: self.grid.params(&self.candidates[best.candidate]),
                in_sample: best.up_to[cut],
                out_of_sample: out_of_sample?,
                hold: hold.hold(&test)?,
                is_stopped: chosen.is_stopped(),
            });
        }
        Ok(Walk { folds, chosen, unswept, hold })
    }

    fn judge(&self, runners: &[FastRunner<'_>], ranking: &[&Trial]) -> Result<Luck, Error> {
        let (period, last) = (&self.period, self.cuts.len() - 1);
        let years: f64 = period.steps.iter().map(|step| step.elapsed.over(Span::YEAR)).sum();
        let bars_a_year = period.steps.len() as f64 / years;
        let for_one_bar = |yearly: f64| yearly / bars_a_year.sqrt();

        let eligible = &ranking[..ranking.partition_point(|trial| self.has_enough_trades(trial, last))];
        let rivals =
            Vec::from_iter(eligible.iter().filter_map(|trial| trial.whole().sharpe).map(for_one_bar));
        let returns = period.excess_returns(&self.track(runners, ranking[0].candidate)?);
        let best = ranking[0].whole().sharpe.map(|sharpe| Selection {
            sharpe: for_one_bar(sharpe),
            returns: &returns,
            rivals: &rivals,
            trials: ranking.len(),
        });
        let holding = Track::together((0..runners.len()).map(|market| Ok(period.hold(market))))?;
        // In the order that they were drawn, or a tie on half of the history would go to the best on all of it.
        let mut drawn = eligible.to_vec();
        drawn.sort_by_key(|trial| trial.candidate);
        let blocks = Vec::from_iter(drawn.iter().map(|trial| &trial.blocks));
        let pbo = overfitting::probability(&blocks, self.objective, bars_a_year);
        Ok(Luck::judge(best, period.performance(&holding).sharpe.map(for_one_bar), pbo))
    }

    fn result(
        &self,
        ranking: &[&Trial],
        walk: Walk,
        luck: Luck,
        skipped_because: Option<String>,
    ) -> SweepResult {
        let cells = Vec::from_iter(ranking.iter().map(|trial| Cell {
            places: self.candidates[trial.candidate].clone(),
            in_sample: trial.whole(),
            has_enough_trades: self.has_enough_trades(trial, self.cuts.len() - 1),
        }));
        let best = cells.iter().filter(|cell| cell.has_enough_trades).take(10);
        let markets = self.markets.iter().enumerate().map(|(market, series)| MarketResult {
            name: series.name().clone(),
            out_of_sample: walk.chosen.in_market(market),
            hold: walk.hold.in_market(market),
        });
        SweepResult {
            simulated: self.markets.iter().any(Series::is_simulated),
            objective: self.objective,
            risk_free_rate: self.strategy.risk_free_rate(),
            combinations: self.grid.size(),
            candidates: ranking.len(),
            skipped: self.candidates() - ranking.len(),
            skipped_because,
            too_few_trades: cells.iter().filter(|cell| !cell.has_enough_trades).count(),
            bars: self.period.steps.len(),
            luck,
            out_of_sample: walk.chosen.performance(),
            unswept: walk.unswept.performance(),
            hold: walk.hold.performance(),
            markets: markets.collect(),
            folds: walk.folds,
            best_in_sample: best
                .map(|cell| Ranked { params: self.grid.params(&cell.places), in_sample: cell.in_sample })
                .collect(),
            data_warnings: self.markets.iter().flat_map(|series| series.notes().iter().cloned()).collect(),
            grid: Grid { axes: self.grid.axes.clone(), cells },
        }
    }
}

/// The tests, and the three accounts that went through them.
struct Walk {
    folds: Vec<Fold>,
    chosen: Chain,
    unswept: Chain,
    hold: Chain,
}

fn check_markets(markets: &[Series]) -> Result<(), Error> {
    if !(1..=MAX_MARKETS).contains(&markets.len()) {
        return Err(Error::Input(format!("a sweep takes from 1 to {MAX_MARKETS} files of prices")));
    }
    let first = &markets[0];
    match markets.iter().find(|other| other.interval() != first.interval()) {
        Some(other) => Err(Error::Input(format!(
            "{} has {} bars and {} has {} bars; a sweep's markets need bars of one length",
            first.name(),
            first.interval(),
            other.name(),
            other.interval()
        ))),
        None => Ok(()),
    }
}

fn empty_grid(strategy: &Strategy, axes: &[Axis], interval: Span) -> Result<Grid, Error> {
    let around = Vec::from_iter(strategy.params().iter().map(Axis::around));
    let axes = if axes.is_empty() { &around } else { axes };
    check_names(strategy, axes)?;
    let axes = axes.iter().map(|axis| GridAxis { name: axis.name.clone(), values: axis.values(interval) });
    Ok(Grid { axes: axes.collect(), cells: Vec::new() })
}

fn check_names(strategy: &Strategy, axes: &[Axis]) -> Result<(), Error> {
    let known: Vec<&str> = strategy.params().iter().map(|param| param.name.as_str()).collect();
    if known.is_empty() {
        return Err(Error::Input(
            "the strategy has no [params] to search; name there the values that its rules and exits use, as in \
             params.risk = \"5%\" with exits.stop = \"risk\"".into(),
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
