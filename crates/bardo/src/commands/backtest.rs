//! `bardo backtest`

use std::path::PathBuf;

use bardo_ask::load_memories;
use bardo_backtest::Backtest;
use bardo_console::screen::{self, Screen};
use golem_context::Model;
use golem_setup::days;

use crate::args::HistoryArgs;
use crate::error::BadInput;
use crate::{learning, summary};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write the report, trades, forecasts and testaments to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Another market's candles, to forecast and not trade; repeat for more
    #[arg(long, value_name = "FILE")]
    watch: Vec<PathBuf>,
    /// A golem.toml that names a model, an archetype, or a grant to hold orders to
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Start with these memories: a Golem's folder, a folder of results, or an exported file
    #[arg(long, value_name = "SOURCE", conflicts_with = "rules_only")]
    grimoire: Option<PathBuf>,
    #[command(flatten)]
    history: HistoryArgs,
}

impl Args {
    pub(crate) fn run(self, screen: Screen) -> anyhow::Result<()> {
        let (strategy, setup) = self.history.strategy.load_with_models(self.config.as_deref())?;
        let mut series = self.history.prices_for(&strategy)?;
        let watched = self
            .watch
            .iter()
            .map(|path| self.history.read.reader().read_watched(path, &mut series))
            .collect::<Result<Vec<_>, _>>()?;
        let mut options = self.history.options();
        let (roster, adviser) = (setup.roster()?, setup.adviser(true)?.filter(|_| !options.rules_only));
        adviser.iter().for_each(|adviser| setup.warn_of_cost(&adviser.terms(), days(&series)));
        let grimoire = self.grimoire.as_deref().map(load_memories).transpose()?;
        (options.watched, options.roster, options.grimoire) = (&watched, roster.as_ref(), grimoire.as_ref());
        options.model = adviser.as_ref().map(|adviser| adviser as &dyn Model);
        if self.config.is_some() {
            options.grant = setup.simulated_grant(&strategy)?;
        }
        let backtest = Backtest::new(&strategy, &series, options)?;
        backtest.warnings().iter().for_each(screen::warn);
        let summary = match &self.out {
            None => backtest.run()?,
            Some(out) => {
                super::check_results_folder(out)?;
                let mut inputs = [&self.history.strategy.path, &self.history.data]
                    .into_iter()
                    .chain(&self.watch)
                    .chain(&self.grimoire);
                if let Some(input) = inputs.find(|input| Backtest::would_replace(out, input)) {
                    return Err(BadInput(format!(
                        "the results would replace {}; choose another --out",
                        input.display()
                    ))
                    .into());
                }
                bardo_console::on_interrupt(bardo_backtest::discard_unfinished)?;
                backtest.run_into(out, |_, _| {})?
            }
        };
        let model = summary.mind.as_ref().and_then(|mind| mind.model.as_ref());
        if let Some(words) = model.and_then(|model| learning::silence(&model.record)) {
            screen::warn(words);
        } else if summary.used_a_model() {
            screen::warn("a model took part, and it may have been trained on these very prices");
        }
        screen.show(&summary, || {
            summary::render(strategy.title(), &summary, summary::files(self.out.as_deref()))
        })
    }
}
