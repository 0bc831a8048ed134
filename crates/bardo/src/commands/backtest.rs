//! `bardo backtest`

use std::path::PathBuf;

use bardo_backtest::Backtest;

use crate::inputs::{BadInput, HistoryArgs};
use crate::screen::{self, Screen};
use crate::summary;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write the report, trades, forecasts and testaments to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Another market's candles, to forecast and not trade; repeat for more
    #[arg(long, value_name = "FILE")]
    watch: Vec<PathBuf>,
    #[command(flatten)]
    history: HistoryArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (strategy, series) = self.history.load()?;
        let watched =
            self.watch.iter().map(|path| self.history.read.read(path)).collect::<Result<Vec<_>, _>>()?;
        let mut options = self.history.options();
        options.watched = &watched;
        let backtest = Backtest::new(&strategy, &series, options)?;
        backtest.warnings().iter().for_each(screen::warn);
        let summary = match &self.out {
            None => backtest.run()?,
            Some(out) => {
                super::check_results_folder(out)?;
                let mut inputs =
                    [&self.history.strategy.path, &self.history.data].into_iter().chain(&self.watch);
                if let Some(input) = inputs.find(|input| Backtest::would_replace(out, input)) {
                    return Err(BadInput(format!(
                        "the results would replace {}; choose another --out",
                        input.display()
                    ))
                    .into());
                }
                backtest.run_into(out, |_, _| {})?
            }
        };
        screen.show(&summary, || summary::render(&strategy, &summary, summary::files(self.out.as_deref())))
    }
}
