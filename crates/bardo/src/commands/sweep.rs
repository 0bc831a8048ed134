//! `bardo sweep`

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use bardo_backtest::{Axis, Objective, Performance, Sweep, SweepOptions, SweepResult};
use bardo_console::screen::{self, Screen, facts, fitted, heading, table};
use clap::{ArgAction, ArgMatches, Command, ValueEnum};
use golem_core::format::{count, grouped, percent};
use golem_defi::Strategy;
use golem_results::BuyAndHold;

use crate::args::HistoryArgs;
use crate::result_tables::ratio;
use crate::summary::{simulated_label, toned};

#[derive(Clone, Copy, ValueEnum)]
enum ObjectiveArg {
    Sharpe,
    Return,
}

#[derive(clap::Args)]
#[command(mut_arg("data", |data| data.action(ArgAction::Append).num_args(1..).help(
    "A market's prices; give more to find one choice of parameters for them all"
)))]
pub(crate) struct Args {
    /// Values to try, as fast=12h,24h,2d or fast=6h..48h:6h; repeat for more [default: half to twice each parameter]
    #[arg(long = "param", value_name = "NAME=VALUES")]
    axes: Vec<Axis>,
    /// Try at most so many combinations, drawn at random by --seed
    #[arg(long, value_name = "N")]
    budget: Option<usize>,
    /// Choose only among combinations with at least so many fills over the whole history
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_trades: u64,
    /// How many tests to walk forward through
    #[arg(long, value_name = "N", default_value_t = 4)]
    folds: usize,
    /// What the best parameters have most of
    #[arg(long, value_name = "GOAL", default_value = "sharpe")]
    objective: ObjectiveArg,
    /// Write the whole grid, the result and a page with a heat map to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    // This comes first, since reading the other takes the values away.
    #[command(flatten)]
    files: DataFiles,
    #[command(flatten)]
    history: HistoryArgs,
}

/// Every value of `--data`, of which [`HistoryArgs`] keeps only the first.
struct DataFiles(Vec<PathBuf>);

impl clap::FromArgMatches for DataFiles {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.get_many("data").into_iter().flatten().cloned().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|files| *self = files)
    }
}

impl clap::Args for DataFiles {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl Args {
    pub(crate) fn run(mut self, screen: Screen) -> anyhow::Result<()> {
        let files = &mut self.files.0;
        // In `--data prices.csv STRATEGY.md`, the flag takes the strategy too.
        let is_strategy = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
        if let Some(place) = files.iter().rposition(is_strategy).filter(|&place| place > 0) {
            self.history.strategy.path = files.remove(place);
        }
        let strategy = self.history.strategy.load()?;
        let markets = self.history.markets_for(&strategy, files)?;
        if let Some(out) = &self.out {
            super::check_results_folder(out)?;
            let inputs = files.iter().chain([&self.history.strategy.path]).map(PathBuf::as_path);
            SweepResult::check_folder(out, &Vec::from_iter(inputs))?;
        }
        let search = SweepOptions {
            axes: self.axes,
            folds: self.folds,
            objective: match self.objective {
                ObjectiveArg::Sharpe => Objective::Sharpe,
                ObjectiveArg::Return => Objective::Return,
            },
            min_trades: self.min_trades,
            budget: self.budget,
        };
        let sweep = Sweep::new(&strategy, &markets, self.history.options(), &search)?;
        let bar = screen::progress(sweep.candidates() as u64);
        let result = sweep.run(self.jobs.map_or(0, usize::from), || bar.inc(1));
        bar.finish_and_clear();
        let result = result?;
        if let Some(reason) = &result.skipped_because {
            screen::warn(format_args!(
                "skipped {} as not valid. The first:\n{reason}",
                count(result.skipped as u64, "combination")
            ));
        }
        self.out.iter().try_for_each(|out| result.write(strategy.title(), out))?;
        screen.show(&result, || render(&strategy, &result, self.out.as_deref()))
    }
}

fn choice(params: &BTreeMap<String, String>) -> String {
    params.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

fn row(label: String, result: &Performance) -> Vec<String> {
    vec![
        label,
        toned(result.change),
        ratio(result.sharpe),
        percent(result.max_drawdown),
        grouped(result.trades as f64, 0),
    ]
}

fn scope(result: &SweepResult) -> String {
    let mut words = count(result.candidates as u64, "combination");
    if result.candidates + result.skipped < result.combinations {
        words += ", drawn at random,";
    }
    words += &format!(" over {}", count(result.bars as u64, "bar"));
    if result.markets.len() > 1 {
        words += &format!(", with the capital split equally among {} markets", result.markets.len());
    }
    if result.too_few_trades > 0 {
        words += &format!("; {} made too few trades to be chosen", grouped(result.too_few_trades as f64, 0));
    }
    fitted(&(words + "\n"))
}

fn luck(result: &SweepResult) -> String {
    let chances = [
        ("Deflated Sharpe ratio", result.luck.deflated_sharpe, "that the best has a real edge"),
        ("Overfitting (PBO)", result.luck.pbo, "that the best trails on unseen history"),
    ];
    let chances = chances
        .into_iter()
        .filter_map(|(label, chance, meaning)| Some((label, format!("{} {meaning}", percent(chance?)))));
    let verdict = fitted(&format!("{}\n", result.luck.verdict));
    format!("\n{}{verdict}{}", heading("Whether it was luck"), facts(chances))
}

fn by_market(result: &SweepResult) -> String {
    if result.markets.len() == 1 {
        return String::new();
    }
    let rows = result.markets.iter().map(|market| {
        [row(market.name.to_string(), &market.out_of_sample), vec![toned(market.hold.change)]].concat()
    });
    format!("\n{}", table(1, &["By market", "Return", "Sharpe", "Drawdown", "Fills", "Holding"], rows))
}

fn render(strategy: &Strategy, result: &SweepResult, out: Option<&Path>) -> String {
    let measures = |label| [label, "Return", "Sharpe", "Drawdown", "Fills"];
    let held = match result.markets.len() {
        1 => BuyAndHold::name(strategy.instruments()),
        markets => format!("all {markets} markets"),
    };
    let totals = [
        row("Chosen by the sweep".into(), &result.out_of_sample),
        row("The strategy as written".into(), &result.unswept),
        row(format!("Holding {held}"), &result.hold),
    ];
    let folds = result.folds.iter().map(|fold| {
        let sharpes = [fold.in_sample.sharpe, fold.out_of_sample.sharpe].map(ratio);
        let returns = [fold.out_of_sample.change, fold.hold.change].map(toned);
        [fold.start.date()].into_iter().chain(sharpes).chain(returns).collect()
    });
    let stop = result.folds.iter().find(|fold| fold.is_stopped).map(|fold| {
        fitted(&format!(
            "limits.max_drawdown stopped trading for good in the test from {}.\n",
            fold.start.date()
        ))
    });
    let best =
        result.best_in_sample.iter().take(5).map(|ranked| row(choice(&ranked.params), &ranked.in_sample));
    let files = out.map(|out| {
        let [grid, page] = ["grid.csv", "report.html"].map(|name| out.join(name));
        format!("\nThe whole grid is in {}, and its heat map in {}\n", grid.display(), page.display())
    });
    [
        heading(strategy.title()),
        scope(result),
        simulated_label(result.simulated),
        luck(result),
        format!("\n{}", heading("Out of sample: each choice tested on history that it had not seen")),
        table(1, &measures("All tests"), totals),
        by_market(result),
        format!("\n{}", table(1, &["Test from", "Sharpe before", "in test", "Return", "Holding"], folds)),
        stop.unwrap_or_default(),
        format!("\n{}", heading("The choice for each test")),
        facts(result.folds.iter().map(|fold| (fold.start.date(), choice(&fold.params)))),
        format!("\n{}", heading("In sample: the best with hindsight, so expect less than this")),
        table(1, &measures("Whole history"), best),
        files.unwrap_or_default(),
    ]
    .concat()
}
