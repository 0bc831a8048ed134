//! `bardo ablate`

use std::path::PathBuf;

use bardo_backtest::{Ablation, AblationResult, Comparison, Contribution, Difference, Options};
use bardo_console::ReadArgs;
use bardo_console::screen::{self, Screen, fitted, heading, table};
use console::style;
use golem_context::Model;
use golem_core::Timestamp;
use golem_core::format::{count, grouped};
use golem_defi::Strategy;
use golem_heartbeat::ModelRecord;
use golem_setup::days;

use crate::args::{ExtraDataArgs, StrategyArgs};
use crate::learning;
use crate::summary::simulated_label;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    strategy: StrategyArgs,
    /// A market's candles; give more for more markets
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    data: Vec<PathBuf>,
    /// How many seeds to repeat each run with
    #[arg(long, value_name = "N", default_value_t = 5)]
    seeds: u64,
    /// How many periods to cut each history into; the intervals rest on these
    #[arg(long, value_name = "N", default_value_t = 12)]
    periods: usize,
    /// Start at this time, and use earlier bars only to warm up
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// Stop before this time
    #[arg(long, value_name = "TIME")]
    to: Option<Timestamp>,
    /// A golem.toml that names a model, to measure that too
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    extra_data: ExtraDataArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (strategy, setup) = self.strategy.load_with_models(self.config.as_deref())?;
        strategy.warnings().iter().for_each(screen::warn);
        let markets = self
            .data
            .iter()
            .map(|path| self.read.reader().read_for(&strategy, path, &self.extra_data.files()))
            .collect::<Result<Vec<_>, _>>()?;
        let (roster, adviser, mut options) = (setup.roster()?, setup.adviser(true)?, Options::default());
        (options.from, options.to, options.roster) = (self.from, self.to, roster.as_ref());
        options.model = adviser.as_ref().map(|adviser| adviser as &dyn Model);
        let ablation = Ablation::new(&strategy, &markets, options, self.seeds, self.periods)?;
        let history = markets.iter().map(days).sum::<u64>() * self.seeds;
        adviser.iter().for_each(|adviser| setup.warn_of_cost(&adviser.terms(), history));
        let progress = screen::progress(ablation.backtests() as u64);
        let result = ablation.run(|| progress.inc(1));
        progress.finish_and_clear();
        let result = result?;
        screen.show(&result, || render(&strategy, &result))
    }
}

/// In hundredths, and coloured only where the interval leaves out zero. `good` is the sign of what is better.
fn cell(difference: Difference, good: f64) -> String {
    let Difference { mean, low, high, .. } = difference;
    let (size, reach) = (grouped(mean * 100.0, 2), grouped((high - low) * 50.0, 2));
    let text =
        style(format!("{}{size} ± {reach}", if size.starts_with('-') || size == "0.00" { "" } else { "+" }));
    match () {
        () if low == 0.0 && high == 0.0 => style("none".to_owned()).dim(),
        () if low <= 0.0 && high >= 0.0 => text,
        () if mean * good > 0.0 => text.green(),
        () => text.red(),
    }
    .to_string()
}

fn verdict(row: &Contribution) -> String {
    let measures = [
        ("return", row.net_return, 1.0),
        ("drawdown", row.max_drawdown, -1.0),
        ("forecasts", row.forecast_score, -1.0),
        ("costs", row.cost, -1.0),
    ];
    let clear =
        measures.into_iter().filter(|(_, difference, _)| difference.low > 0.0 || difference.high < 0.0);
    let words = clear.map(|(name, difference, good)| {
        format!("{} {name}", if difference.mean * good > 0.0 { "improves" } else { "worsens" })
    });
    Vec::from_iter(words).join(", ")
}

fn comparison(comparison: &Comparison) -> String {
    let row = |row: &Contribution| {
        let cells = [
            cell(row.net_return, 1.0),
            cell(row.max_drawdown, -1.0),
            cell(row.forecast_score, -1.0),
            cell(row.cost, -1.0),
        ];
        [row.faculty.to_string()].into_iter().chain(cells).collect()
    };
    let clear = comparison
        .faculties
        .iter()
        .map(|row| (row.faculty, verdict(row)))
        .filter(|(_, words)| !words.is_empty());
    let clear = Vec::from_iter(clear.map(|(faculty, words)| format!("{faculty} {words}"))).join("; ");
    format!(
        "\n{}{}{}",
        heading(comparison.market.as_ref().map_or("All markets".into(), ToString::to_string)),
        table(
            1,
            &["Faculty", "Net return", "Drawdown", "Forecast score", "Cost"],
            comparison.faculties.iter().map(row)
        ),
        fitted(&format!("  Beyond chance: {}.\n", if clear.is_empty() { "nothing" } else { &clear })),
    )
}

fn render(strategy: &Strategy, result: &AblationResult) -> String {
    let mut text = heading(format_args!("{}: what each faculty adds", strategy.title()))
        + &simulated_label(result.simulated);
    text += &fitted(&format!(
        "The result with it, less the result without it, in percentage points a period, over {} and {}, with 95% intervals. Lower is better for all but the return.\n",
        count(result.periods as u64, "period"),
        count(result.seeds, "seed"),
    ));
    text.extend(
        result.markets.iter().chain((result.markets.len() > 1).then_some(&result.overall)).map(comparison),
    );
    let (calls, has_model) = (&result.model_calls, !result.model_calls.is_empty());
    let sum = |part: fn(&ModelRecord) -> u64| calls.iter().map(part).sum::<u64>();
    let answered = match (sum(|record| record.answers), sum(|record| record.nonsense + record.failures)) {
        (0, _) => format!(
            "The model is not measured: {}.",
            calls.iter().find_map(learning::silence).unwrap_or("it was never asked".into())
        ),
        (good, bad) => format!(
            "The model answered {} and failed {}. It may have been trained on these very prices.",
            count(good, "time"),
            count(bad, "time")
        ),
    };
    let notes = [
        (
            !strategy.rules().iter().any(|rule| rule.heeds()),
            "No rule has gate or heed, so memory and affect cannot hold back a trade.",
        ),
        (!strategy.is_tunable(), "Nothing is [tunable], so dreams can change only how the Golem feels."),
        (!has_model, "No model was given, so that is not measured."),
        (has_model, &answered),
    ];
    text + "\n"
        + &notes
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, note)| format!("{note}\n"))
            .collect::<String>()
}
