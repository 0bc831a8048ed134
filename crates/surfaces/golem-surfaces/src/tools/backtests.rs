//! Tools for writing a strategy and trying it on history.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bardo_backtest::{Axis, Backtest, Options, Summary, Sweep, SweepOptions};
use golem_context::Permission::SelfImprovement;
use golem_core::{Timestamp, text};
use golem_defi::{Override, Strategy, Template};
use golem_market_data::{ReadOptions, Series, read_limited};
use golem_tools::{Progress, Tool, ToolError, ToolErrorKind, ToolTier};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::local::{LocalTools, invalid};
use super::markets::Prices;

const MAX_CANDIDATES: usize = 500;

pub(super) fn tools(local: &LocalTools) -> Vec<Tool> {
    vec![
        local.tool(
            "strategy_template",
            SelfImprovement,
            "A commented strategy to start from, and the names of the others.",
            template,
        ),
        local.tool(
            "strategy_check",
            SelfImprovement,
            "Say in plain words what a strategy will do, or what is wrong with it.",
            check,
        ),
        local.tool(
            "backtest_run",
            SelfImprovement,
            "Run a strategy over a file of prices, net of costs and beside holding.",
            run,
        ),
        local.tool(
            "backtest_sweep",
            SelfImprovement,
            "Search a strategy's parameters, and test each choice on later history.",
            sweep,
        ),
        local.tool(
            "backtest_explain",
            SelfImprovement,
            "Why a backtest traded, or did not, at one time.",
            explain,
        ),
        local
            .tool(
                "backtest_report",
                SelfImprovement,
                "Write a backtest's report, trades and decisions to a new folder.",
                report,
            )
            .in_tier(ToolTier::Write),
        local
            .tool("strategy_save", SelfImprovement, "Check a strategy, and write it to a new file.", save)
            .in_tier(ToolTier::Write),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// trend, by default.
    name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Example {
    text: &'static str,
    names: Vec<&'static str>,
}

fn template(_: &LocalTools, Named { name }: Named, _: Progress<'_>) -> Result<Example, ToolError> {
    let names = Vec::from_iter(Template::ALL.iter().map(|template| template.name()));
    let found = Template::ALL.iter().find(|template| template.name() == name.as_deref().unwrap_or("trend"));
    Ok(Example {
        text: found.ok_or_else(|| invalid(format!("choose from {}", names.join(", "))))?.text(),
        names,
    })
}

#[derive(Deserialize, JsonSchema)]
struct StrategyArgs {
    /// Its whole text, or the name of its .md file.
    strategy: String,
    /// Settings to override, such as {"params.fast": "12h"}.
    #[serde(default)]
    set: BTreeMap<String, Value>,
}

impl StrategyArgs {
    fn parse(&self, local: &LocalTools) -> Result<Strategy, ToolError> {
        let set = self.set.iter().map(|(key, value)| {
            Override::new(key, &value.as_str().map_or_else(|| value.to_string(), String::from))
        });
        let (name, bytes) = match self.strategy.contains('\n') {
            true => ("strategy", self.strategy.clone().into()),
            false => (
                self.strategy.as_str(),
                read_limited(&local.file(&self.strategy, &["md"])?, Strategy::MAX_BYTES).map_err(invalid)?,
            ),
        };
        Strategy::parse(name, &text::decode(&bytes), &Vec::from_iter(set)).map_err(invalid)
    }
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    market: String,
    /// In order. The first that holds decides.
    rules: Vec<String>,
    terms: BTreeMap<&'static str, String>,
    warnings: Vec<String>,
}

fn check(local: &LocalTools, given: StrategyArgs, _: Progress<'_>) -> Result<Checked, ToolError> {
    let strategy = given.parse(local)?;
    Ok(Checked {
        market: strategy.market().to_string(),
        rules: strategy
            .rules()
            .iter()
            .map(|rule| format!("{}: {}", rule.name(), strategy.describe_rule(rule)))
            .collect(),
        terms: strategy.describe_terms(None).into_iter().collect(),
        warnings: strategy.warnings().iter().map(|warning| warning.message().into()).collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct BacktestArgs {
    #[serde(flatten)]
    given: StrategyArgs,
    #[serde(flatten)]
    prices: Prices,
    /// Without gate, mortality or running costs.
    #[serde(default)]
    rules_only: bool,
}

impl BacktestArgs {
    fn load(&self, local: &LocalTools) -> Result<(Strategy, Series, Options<'static>), ToolError> {
        let (strategy, mut reading, mut options) =
            (self.given.parse(local)?, ReadOptions::default(), Options::default());
        if strategy.has_several_markets() {
            return Err(ToolErrorKind::Refused
                .because("a strategy with several markets needs `bardo backtest --also`"));
        }
        (reading.market, reading.token0, options.rules_only) =
            (Some(strategy.market()), strategy.pool().token0, self.rules_only);
        self.prices.read(local, reading).map(|series| (strategy, series, options))
    }
}

/// Reports each whole percent of a history as it is passed.
fn pacer<'a>(series: &Series, progress: Progress<'a>) -> impl FnMut(Timestamp) + use<'a> {
    let (start, end, mut told) = (series.bars()[0].time, series.bars()[series.bars().len() - 1].time, 0.0);
    move |time| {
        let share = (time - start).over(end - start).min(1.0);
        if share >= told + 0.01 {
            told = share;
            progress(share);
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Outcome {
    bars: usize,
    trades: u64,
    /// Net of every cost.
    final_equity: String,
    hold_equity: String,
    max_drawdown: f64,
    /// Null where it would mean nothing.
    sharpe: Option<f64>,
    costs: String,
    /// Whether the prices were made up.
    simulated: bool,
    /// What its liquidity and loans did, how much capital it could take, and what would differ live.
    notes: Vec<String>,
}

impl From<Summary> for Outcome {
    fn from(summary: Summary) -> Self {
        let Summary { bars, trades, max_drawdown, sharpe, simulated, .. } = summary;
        let [final_equity, hold_equity, costs] =
            [summary.final_equity, summary.hold_equity, summary.costs.total()]
                .map(|amount| amount.to_string());
        let notes = summary
            .liquidity
            .map(|pool| pool.words())
            .into_iter()
            .chain(summary.lending.as_ref().map(|loans| loans.words()))
            .chain(summary.capacity.map(|capacity| capacity.words()))
            .chain(summary.live.as_ref().map(|live| live.words()))
            .flatten()
            .collect();
        Self { bars, trades, final_equity, hold_equity, max_drawdown, sharpe, costs, simulated, notes }
    }
}

fn run(local: &LocalTools, trial: BacktestArgs, progress: Progress<'_>) -> Result<Outcome, ToolError> {
    let (strategy, series, options) = trial.load(local)?;
    let mut pace = pacer(&series, progress);
    Backtest::new(&strategy, &series, options)
        .and_then(|backtest| backtest.run_with(|time, _| pace(time)))
        .map(Outcome::from)
        .map_err(invalid)
}

#[derive(Deserialize, JsonSchema)]
struct SavedReport {
    #[serde(flatten)]
    trial: BacktestArgs,
    /// The name of a new folder.
    out: String,
}

fn report(
    local: &LocalTools,
    SavedReport { trial, out }: SavedReport,
    progress: Progress<'_>,
) -> Result<Outcome, ToolError> {
    let ((strategy, series, options), out) = (trial.load(local)?, local.fresh(&out)?);
    let mut pace = pacer(&series, progress);
    Backtest::new(&strategy, &series, options)
        .and_then(|backtest| backtest.run_into(&out, |time, _| pace(time)))
        .map(Outcome::from)
        .map_err(invalid)
}

#[derive(Deserialize, JsonSchema)]
struct Grid {
    #[serde(flatten)]
    trial: BacktestArgs,
    /// Such as ["fast=12h,24h", "slow=3d..9d:2d"], for up to 500 combinations.
    #[serde(default)]
    params: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct SweepOutcome {
    candidates: usize,
    /// Each choice on history that it had not seen. This is the honest estimate.
    out_of_sample: Value,
    /// The strategy as written, in the same tests.
    unswept: Value,
    /// Holding, in the same tests.
    hold: Value,
    /// Whether the best over the whole history was luck.
    luck: Value,
    last_choice: BTreeMap<String, String>,
}

fn sweep(
    local: &LocalTools,
    Grid { trial, params }: Grid,
    progress: Progress<'_>,
) -> Result<SweepOutcome, ToolError> {
    let ((strategy, series, options), done) = (trial.load(local)?, AtomicUsize::new(0));
    let axes: Vec<Axis> =
        params.iter().map(|axis| axis.parse().map_err(invalid)).collect::<Result<_, _>>()?;
    let search = SweepOptions { axes, ..SweepOptions::default() };
    let sweep = Sweep::new(&strategy, std::slice::from_ref(&series), options, &search).map_err(invalid)?;
    if sweep.candidates() > MAX_CANDIDATES {
        return Err(ToolErrorKind::LimitExceeded.because(format!(
            "that is {} combinations, and the limit is {MAX_CANDIDATES}",
            sweep.candidates()
        )));
    }
    let each = || progress((done.fetch_add(1, Relaxed) + 1) as f64 / sweep.candidates() as f64);
    let mut result = sweep.run(0, each).map_err(invalid)?;
    let [out_of_sample, unswept, hold] =
        [result.out_of_sample, result.unswept, result.hold].map(|performance| json!(performance));
    Ok(SweepOutcome {
        candidates: result.candidates,
        out_of_sample,
        unswept,
        hold,
        luck: json!(result.luck),
        last_choice: result.folds.pop().map(|fold| fold.params).unwrap_or_default(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Moment {
    /// A backtest's folder of results.
    results: String,
    /// In UTC. By default, that of the last order or refusal.
    time: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Words {
    explanation: String,
}

fn explain(
    local: &LocalTools,
    Moment { results, time }: Moment,
    _: Progress<'_>,
) -> Result<Words, ToolError> {
    let time = time.map(|time| time.parse().map_err(|error| invalid(format!("time {error}")))).transpose()?;
    Ok(Words {
        explanation: golem_runtime::explain(&local.inside(&results)?, time).map_err(invalid)?.to_string(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    text: String,
    /// The new file's name, which ends in .md.
    name: String,
}

fn save(
    local: &LocalTools,
    Draft { text, name }: Draft,
    progress: Progress<'_>,
) -> Result<Checked, ToolError> {
    if !name.ends_with(".md") || !text.contains('\n') {
        return Err(invalid("give a strategy's whole text, and a name that ends in .md"));
    }
    let (path, checked) = (
        local.fresh(&name)?,
        check(local, StrategyArgs { strategy: text.clone(), set: BTreeMap::new() }, progress)?,
    );
    std::fs::File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| ToolErrorKind::Unavailable.because(error))?;
    Ok(checked)
}
