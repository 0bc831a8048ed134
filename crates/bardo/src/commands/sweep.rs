//! `bardo sweep`

use std::collections::BTreeMap;

use bardo_backtest::{Axis, Objective, Performance, Sweep, SweepResult};
use bardo_console::screen::{self, Screen, facts, heading, table};
use clap::ValueEnum;
use golem_core::format::{count, grouped, percent};
use golem_defi::Strategy;

use crate::args::HistoryArgs;
use crate::result_tables::ratio;
use crate::summary::{simulated_label, toned};

#[derive(Clone, Copy, ValueEnum)]
enum ObjectiveArg {
    Sharpe,
    Return,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Values to try, as fast=12h,24h,2d or fast=6h..48h:6h; repeat for more [default: half to twice each parameter]
    #[arg(long = "param", value_name = "NAME=VALUES")]
    axes: Vec<Axis>,
    /// How many tests to walk forward through
    #[arg(long, value_name = "N", default_value_t = 4)]
    folds: usize,
    /// What the best parameters have most of
    #[arg(long, value_name = "GOAL", default_value = "sharpe")]
    objective: ObjectiveArg,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    history: HistoryArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (strategy, series) = self.history.load()?;
        let sweep = Sweep::new(&strategy, &series, self.history.options(), &self.axes, self.folds)?;
        let objective = match self.objective {
            ObjectiveArg::Sharpe => Objective::Sharpe,
            ObjectiveArg::Return => Objective::Return,
        };
        let bar = screen::progress(sweep.candidates() as u64);
        let result = sweep.run(objective, self.jobs.map_or(0, usize::from), || bar.inc(1));
        bar.finish_and_clear();
        let result = result?;
        if let Some(reason) = &result.skipped_because {
            screen::warn(format_args!(
                "skipped {} as not valid. The first:\n{reason}",
                count(result.skipped as u64, "combination")
            ));
        }
        screen.show(&result, || render(&strategy, &result))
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

fn render(strategy: &Strategy, result: &SweepResult) -> String {
    let measures = |label| [label, "Return", "Sharpe", "Drawdown", "Fills"];
    let totals = [
        row("Chosen by the sweep".into(), &result.out_of_sample),
        row("The strategy as written".into(), &result.unswept),
        row(format!("Holding {}", golem_results::BuyAndHold::name(strategy.instruments())), &result.hold),
    ];
    let folds = result.folds.iter().map(|fold| {
        let sharpes = [fold.in_sample.sharpe, fold.out_of_sample.sharpe].map(ratio);
        let returns = [fold.out_of_sample.change, fold.hold.change].map(toned);
        [fold.start.date()].into_iter().chain(sharpes).chain(returns).collect()
    });
    let best =
        result.best_in_sample.iter().take(5).map(|ranked| row(choice(&ranked.params), &ranked.in_sample));
    [
        heading(strategy.title()),
        format!(
            "{} over {}\n",
            count(result.candidates as u64, "combination"),
            count(result.bars as u64, "bar")
        ),
        simulated_label(result.simulated),
        format!("\n{}", heading("Out of sample: each choice tested on history that it had not seen")),
        table(1, &measures("All tests"), totals),
        format!("\n{}", table(1, &["Test from", "Sharpe before", "in test", "Return", "Holding"], folds)),
        format!("\n{}", heading("The choice for each test")),
        facts(result.folds.iter().map(|fold| (fold.start.date(), choice(&fold.params)))),
        format!("\n{}", heading("In sample: the best with hindsight, so expect less than this")),
        table(1, &measures("Whole history"), best),
    ]
    .concat()
}
