//! The arguments that several commands share, and the files that they name.

use std::path::{Path, PathBuf};

use bardo_backtest::Options;
use clap::ValueEnum;
use golem_core::Timestamp;
use golem_core::format::count;
use golem_defi::{Override, Strategy};
use golem_market_data::{DateOrder, DecimalMark, ReadOptions, Series};
use golem_runtime::StrategyFile;

use crate::besides::Besides;
use crate::config::Config;
use crate::inference::Thinking;
use crate::screen;

/// A fault in what the user asked for, which no library has a type for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BadInput(pub(crate) String);

/// Where commands keep what must outlast them.
pub(crate) fn state_folder() -> Result<PathBuf, BadInput> {
    let named = std::env::var_os("XDG_STATE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = named.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(folder
        .ok_or_else(|| BadInput("set HOME or XDG_STATE_HOME, so that what is spent can be recorded".into()))?
        .join("bardo"))
}

#[derive(clap::Args)]
pub(crate) struct SetArgs {
    /// Override a setting of the strategy, such as params.fast=12h or costs.fee_bps=30
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<Override>,
}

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

    /// For a command that can ask a model: the settings of that are taken from `config` and the overrides.
    pub(crate) fn load_thinking(&self, config: Option<&Path>) -> anyhow::Result<(Strategy, Thinking)> {
        let (own, others): (Vec<_>, Vec<_>) =
            self.set.overrides.iter().cloned().partition(|set| Thinking::owns(set.key()));
        Ok((StrategyFile::new(self.path.clone(), others).load()?, Config::load_thinking(config, &own)?))
    }
}

/// How many UTC days a history can touch.
pub(crate) fn days(series: &Series) -> u64 {
    let bars = series.bars();
    (bars[bars.len() - 1].time - bars[0].time).over(golem_core::Span::DAY).ceil() as u64 + 1
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    /// 01/02/2024 is 1 February
    Dmy,
    /// 01/02/2024 is 2 January
    Mdy,
    /// 24/02/01 is 1 February 2024
    Ymd,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mark {
    /// 1.234 is a little over one
    Point,
    /// 1,234 is a little over one
    Comma,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For a price file that could mean two things")]
pub(crate) struct ReadArgs {
    /// Whether dates put the day, the month or the year first
    #[arg(long, value_name = "ORDER")]
    date_order: Option<Order>,
    /// The decimal mark
    #[arg(long, value_name = "MARK")]
    decimal: Option<Mark>,
}

impl ReadArgs {
    pub(crate) fn read(&self, path: &Path) -> anyhow::Result<Series> {
        self.read_with(path, self.options())
    }

    /// The same for a strategy's market, with the histories that go with it.
    pub(crate) fn read_for(
        &self,
        strategy: &Strategy,
        path: &Path,
        besides: &Besides,
    ) -> anyhow::Result<Series> {
        let mut options = self.options();
        (options.market, options.token0) = (Some(strategy.market()), strategy.pool().token0);
        let mut series = self.read_with(path, options)?;
        let [own, set] = [series.pool_fee(), Some(strategy.pool().fee.to_f64())]
            .map(|fee| fee.map(|fee| (fee * 1e4).round()));
        if let Some((own, set)) = own.zip(set).filter(|(own, set)| own != set && strategy.provides()) {
            screen::warn(format_args!(
                "the swaps in {} paid {own} basis points, and fees are counted at {set}; give --set pool.fee_bps={own}",
                series.name()
            ));
        }
        besides.add_to(&mut series, strategy, options).map(|()| series)
    }

    pub(crate) fn options(&self) -> ReadOptions {
        let date_order = self.date_order.map(|order| match order {
            Order::Dmy => DateOrder::DayFirst,
            Order::Mdy => DateOrder::MonthFirst,
            Order::Ymd => DateOrder::YearFirst,
        });
        let decimal = self.decimal.map(|mark| match mark {
            Mark::Point => DecimalMark::Point,
            Mark::Comma => DecimalMark::Comma,
        });
        ReadOptions { date_order, decimal, ..ReadOptions::default() }
    }

    pub(crate) fn read_with(&self, path: &Path, options: ReadOptions) -> anyhow::Result<Series> {
        let series = Series::read(path, options)?;
        series.notes().iter().for_each(|note| screen::note(format_args!("{}: {note}", series.name())));
        Ok(series)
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
    besides: Besides,
    #[command(flatten)]
    pub(crate) read: ReadArgs,
}

impl HistoryArgs {
    pub(crate) fn load(&self) -> anyhow::Result<(Strategy, Series)> {
        let strategy = self.strategy.load()?;
        self.prices_for(&strategy).map(|series| (strategy, series))
    }

    /// Reads the prices, and says what looks wrong with them or the strategy.
    pub(crate) fn prices_for(&self, strategy: &Strategy) -> anyhow::Result<Series> {
        let series = self.read.read_for(strategy, &self.data, &self.besides)?;
        strategy.warnings().iter().for_each(screen::warn);
        if let Some(other) = other_market(strategy, &series) {
            screen::note(format_args!(
                "{} looks like prices of {other}, and the strategy's market is {}",
                series.name(),
                strategy.market()
            ));
        }
        if let Some(gaps) = describe_gaps(&series) {
            screen::note(format_args!("{}: {gaps}", series.name()));
        }
        Ok(series)
    }

    pub(crate) fn options<'a>(&self) -> Options<'a> {
        let mut options = Options::default();
        (options.seed, options.rules_only, options.from, options.to) =
            (self.seed, self.rules_only, self.from, self.to);
        options
    }
}

/// A well-known token that the file is named for, if that is not the strategy's.
fn other_market(strategy: &Strategy, series: &Series) -> Option<&'static str> {
    let (name, base) = (series.name().to_string().to_uppercase(), strategy.market().base);
    let is_named_for = |symbol: &&str| {
        name.match_indices(symbol)
            .any(|(at, _)| name[at + symbol.len()..].trim_start_matches(['-', '_']).starts_with("USD"))
    };
    ["BTC", "ETH", "SOL", "BNB", "XRP", "DOGE"]
        .into_iter()
        .find(is_named_for)
        .filter(|symbol| !base.symbol().ends_with(symbol))
}

pub(crate) fn describe_gaps(series: &Series) -> Option<String> {
    let longest = series.gaps().max_by_key(|gap| gap.bars)?;
    let (gaps, missing) =
        (count(series.gaps().count() as u64, "gap"), series.gaps().map(|gap| gap.bars).sum());
    let which = if missing == longest.bars {
        String::new()
    } else {
        format!(", the longest of {}", count(longest.bars, "bar"))
    };
    Some(format!("{gaps} with {} missing{which} from {} UTC", count(missing, "bar"), longest.from.minute()))
}
