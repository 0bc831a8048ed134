//! A strategy, and the files of prices to run it over.

use std::path::{Path, PathBuf};

use bardo_backtest::Options;
use bardo_console::{ReadArgs, SetArgs};
use golem_core::Timestamp;
use golem_defi::Strategy;
use golem_market_data::Series;
use golem_runtime::StrategyFile;
use golem_settings::is_model_key;
use golem_setup::{ExtraData, GolemSetup};

use super::settings::load_models;

#[derive(clap::Args)]
pub(crate) struct StrategyArgs {
    /// The strategy file
    #[arg(value_name = "STRATEGY", default_value = "STRATEGY.md")]
    pub(crate) path: PathBuf,
    #[command(flatten)]
    set: SetArgs,
}

impl StrategyArgs {
    pub(crate) fn load(&self) -> anyhow::Result<Strategy> {
        Ok(StrategyFile::new(self.path.clone(), self.set.overrides.clone()).load()?)
    }

    /// For a command that can ask a model, whose settings are taken from `config` and the overrides.
    pub(crate) fn load_with_models(&self, config: Option<&Path>) -> anyhow::Result<(Strategy, GolemSetup)> {
        let (for_models, for_strategy): (Vec<_>, Vec<_>) =
            self.set.overrides.iter().cloned().partition(|flag| is_model_key(flag.key()));
        Ok((StrategyFile::new(self.path.clone(), for_strategy).load()?, load_models(config, &for_models)?))
    }
}

#[derive(clap::Args)]
pub(crate) struct ExtraDataArgs {
    /// A lender's history of the quote token, for real interest; give TOKEN=FILE for the base token's too
    #[arg(long, value_name = "[TOKEN=]FILE", help_heading = None)]
    rates: Vec<String>,
    /// The prices of another of the strategy's markets, in bars of the same length
    #[arg(long, value_name = "TOKEN=FILE", help_heading = None)]
    also: Vec<String>,
    /// The quote token's price in dollars, as a Chainlink feed's rounds or as candles, for a strategy with a refuge
    #[arg(long, value_name = "FILE", help_heading = None)]
    peg: Option<PathBuf>,
}

impl ExtraDataArgs {
    pub(crate) fn files(&self) -> ExtraData {
        ExtraData { rates: self.rates.clone(), markets: self.also.clone(), peg: self.peg.clone() }
    }
}

/// What a backtest and a sweep both need.
#[derive(clap::Args)]
pub(crate) struct HistoryArgs {
    #[command(flatten)]
    pub(crate) strategy: StrategyArgs,
    /// The candles, as a vendor or a spreadsheet saved them, or a pool's minutes or swaps
    #[arg(long, value_name = "FILE")]
    pub(crate) data: PathBuf,
    /// Fixes when chance takes each Golem
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Run the rules and trading costs alone, without gate, mortality or running costs
    #[arg(long)]
    rules_only: bool,
    /// Start at this time, and use earlier bars only to warm up
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// Stop before this time; a date alone is the start of that day
    #[arg(long, value_name = "TIME")]
    to: Option<Timestamp>,
    #[command(flatten)]
    extra_data: ExtraDataArgs,
    #[command(flatten)]
    pub(crate) read: ReadArgs,
}

impl HistoryArgs {
    /// Reads the prices, and says what looks wrong with them or the strategy.
    pub(crate) fn prices_for(&self, strategy: &Strategy) -> anyhow::Result<Series> {
        Ok(self.read.reader().read_for_backtest(strategy, &self.data, &self.extra_data.files())?)
    }

    /// Reads each of these files as the strategy's market. Among several, one that is named for another token is no mistake.
    pub(crate) fn markets_for(&self, strategy: &Strategy, files: &[PathBuf]) -> anyhow::Result<Vec<Series>> {
        if files.len() == 1 {
            return Ok(vec![self.prices_for(strategy)?]);
        }
        strategy.warnings().iter().for_each(bardo_console::screen::warn);
        let read = |path: &PathBuf| self.read.reader().read_for(strategy, path, &self.extra_data.files());
        Ok(files.iter().map(read).collect::<Result<_, _>>()?)
    }

    pub(crate) fn options<'a>(&self) -> Options<'a> {
        Options {
            seed: self.seed,
            rules_only: self.rules_only,
            from: self.from,
            to: self.to,
            ..Options::default()
        }
    }
}
